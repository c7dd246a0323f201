"""Whether a stranger's text shows anything."""

import re
import unicodedata

_BLANK_LETTERS = frozenset("\u115f\u1160\u3164\uffa0\u2800\U0001d159")
"""Hangul fillers, the empty Braille cell and the null notehead count as letters or symbols, and draw nothing."""
_SELECTORS = re.compile("[\u034f\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
"""The marks that draw nothing, most of them variation selectors."""


def visible(text: str | None) -> str | None:
    """The text, or None if it shows nothing: only spaces, controls, lone marks or blank letters."""
    shows = (unicodedata.category(char)[0] in "LNPS" and char not in _BLANK_LETTERS for char in text or "")
    return text if any(shows) else None


def without_invisible(text: str) -> str:
    """Without the characters that take no room or draw nothing. Spaces stay."""
    return "".join(
        char
        for char in _SELECTORS.sub("", text)
        if char.isspace() or not (unicodedata.category(char) in ("Cc", "Cf", "Cs") or char in _BLANK_LETTERS)
    )
