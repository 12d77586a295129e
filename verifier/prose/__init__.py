"""The part of the PBM that reads free prose."""
