"""Versions: crops and other edits of a picture."""
