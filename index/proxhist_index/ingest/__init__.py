"""The one way into a collection: source, describe, batch, write. See `pipeline`."""
