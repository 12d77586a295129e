"""The transformers models that this process has loaded, and the fast ways to run them."""
