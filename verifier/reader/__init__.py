"""The learned reader: it reads a text once, and then answers who took in what about any fact."""
