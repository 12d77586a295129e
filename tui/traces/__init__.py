"""Stepping through a trace."""
