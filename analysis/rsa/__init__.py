"""`doxa rsa`: whether a model draws projection inferences as people do, beside the mixture RSA model."""
