"""Exports, Parquet and other collections: rows that arrive described already."""
