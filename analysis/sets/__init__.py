"""The named sets of questions: where each comes from, and how its files are read."""
