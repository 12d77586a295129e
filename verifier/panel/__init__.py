"""The panel: it pools the networks that read prose, and checks their answer."""
