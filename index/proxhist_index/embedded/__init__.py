"""The embedded store: a folder in which SQLite holds the rows, and all else is a cache.

docs/embedded-store.md describes its behavior and its files. `store` is the contract, and `folder`
gives it snapshots. `tables`, `ledger` and `columns` say what is in SQLite, and `changes` writes all
three. `caches` holds a `space` for each kind of search: two `slot_files` and an `ivf` index.

How a shortlist is made:

- Under 8,192 rows, all 8-bit vectors are scored.
- Past that, FAISS scans the nearest of 2√n inverted lists of 4-bit codes (`RR,IVF,PQx4fsr`), and
  the 8-bit vectors pick from its answer. A longer shortlist, or a query unlike any row, scans more.
- If a filter keeps a sixth or more, FAISS is asked for more, and its answer is filtered.
- Under a narrower filter, the lists are walked from the nearest until enough rows match. Up to some
  16,000 matches are all scored.

Rows newer than the index are scored directly. The writer extends the index when they are an eighth
of all after a load (or every two minutes of one), or 1 in 256 once it searches or closes. It trains
a new one when the collection has doubled, or grown by a quarter in rows of a new kind. It compacts
the caches when a fifth of their slots belong to deleted rows.
"""
