"""Texts with questions and answers, and no marks: what the entailment network learns from."""
