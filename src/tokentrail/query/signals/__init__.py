"""Sets a token against the rest of the store, and words the findings."""
