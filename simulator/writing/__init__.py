"""The seeded story writer."""
