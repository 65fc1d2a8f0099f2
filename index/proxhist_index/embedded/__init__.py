"""The embedded store: a folder in which SQLite holds the rows, and all else is a cache.

docs/embedded-store.md describes its behavior and its files. `store` is the contract, and `folder`
gives it snapshots. `tables`, `ledger` and `columns` say what is in SQLite, and `changes` writes all
three. `caches` holds a `space` for each kind of search: two `slot_files` and an `ivf` index.
"""
