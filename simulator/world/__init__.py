"""Playing events: who is where, what they see, and what they hear."""
