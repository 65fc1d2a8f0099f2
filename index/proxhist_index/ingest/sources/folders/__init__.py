"""Keep a collection in step with files. `indexing` is the place to start."""
