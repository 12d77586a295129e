"""The transformers models that this process has loaded."""
