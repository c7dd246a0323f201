"""Reads a page from its bytes, with no network. The entry point is `reader.read_page`."""
