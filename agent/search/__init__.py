"""Best-of-N and beam search over belief traces."""
