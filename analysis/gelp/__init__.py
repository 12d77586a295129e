"""`doxa gelp`: whether a model reads in the good-enough way that people do."""
