"""Writes simulated stories with their beliefs, to train and test the PBM on."""
