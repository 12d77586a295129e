"""The analyses and runs tabs, and how a run is shown."""
