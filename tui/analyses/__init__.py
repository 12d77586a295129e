"""The analyses and runs tabs."""
