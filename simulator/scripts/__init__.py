"""Model-written stories in free prose, marked with who learns what. The format is in docs/scripts.md."""
