"""Conversations about a story."""
