"""Engines write text outside the pool's transformers models: on a server, or in vLLM."""
