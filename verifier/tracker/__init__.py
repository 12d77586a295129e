"""The part of the PBM that scores plainly worded stories."""
