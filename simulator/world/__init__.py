"""A physical world of rooms and containers. It plays actions under a convention, and gives a story's events."""
