"""The entailment network: it judges whether an answer follows from a text, with no reading in between."""
