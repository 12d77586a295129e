"""An engine runs the language model: on transformers, on vLLM, or on a server."""
