"""Generators propose the steps of a trace."""
