"""The belief engine: who believes what in a story, and why."""
