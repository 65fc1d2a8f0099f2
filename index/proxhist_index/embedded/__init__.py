"""The embedded store: a folder in which SQLite holds the truth, and all else is a cache.

docs/embedded-store.md describes its behavior and its files.
"""
