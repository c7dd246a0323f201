"""Reads a page from its bytes, with no network. The entry point is `page_reader.read_page`."""
