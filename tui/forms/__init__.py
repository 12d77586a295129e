"""Forms made from settings classes."""
