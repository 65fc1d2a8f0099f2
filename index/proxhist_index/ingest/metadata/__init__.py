"""Tables of metadata, and merging them into rows."""
