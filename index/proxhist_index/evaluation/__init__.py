"""Compare extractors on labelled pictures."""
