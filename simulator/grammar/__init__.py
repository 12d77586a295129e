"""The strict reader. It gives a story that it is sure of, or names the first sentence that it cannot read."""
