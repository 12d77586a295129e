"""Sentences, words and names, before any reader gives them a meaning."""
