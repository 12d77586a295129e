"""Errors, limits, files, options and progress, which all of Doxa uses."""
