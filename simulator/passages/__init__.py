"""Labelled passages of every kind, which the learned reader trains on."""
