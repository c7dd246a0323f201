"""Whether a stranger's text shows anything."""

import unicodedata

_BLANK_LETTERS = frozenset("\u115f\u1160\u3164\uffa0\u2800\U0001d159")
"""Hangul fillers, the empty Braille cell and the null notehead count as letters or symbols, and draw nothing."""


def visible(text: str | None) -> str | None:
    """The text, or None if it shows nothing: only spaces, controls, lone marks or blank letters."""
    shows = (unicodedata.category(char)[0] in "LNPS" and char not in _BLANK_LETTERS for char in text or "")
    return text if any(shows) else None
