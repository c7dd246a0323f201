"""Reads tokens, subjects, coverage and outcomes from the store, as of a time."""
