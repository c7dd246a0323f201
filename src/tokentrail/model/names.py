"""Tokens' names and tickers, made comparable: in any case, and through look-alike and invisible characters.

The index's keys are made from this. Raise `INDEX_VERSION` when it changes, or when the pinned data does.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from tokentrail.model.visible import without_invisible

_LATIN = re.compile(r"[A-Za-z]")
_WORD = re.compile(r"[^\W_]+")
_SPLIT_WORD = re.compile(r"[A-Za-z0-9]([^\x20-\x7e\s]+)(?=[A-Za-z0-9])")


class _Lookalikes(NamedTuple):
    """Tables for `str.translate`, from a character outside ASCII to the one in ASCII that it passes for."""

    as_written: dict[int, str]
    any_case: dict[int, str]
    """By the lower case. The capital's look counts first, since most tickers are in capitals."""


@lru_cache(maxsize=8192)
def comparable(text: str) -> str:
    """Empty for a text that shows nothing. ASCII keeps its letters, so `lCE`, `ICE` and `1CE` stay apart."""
    if not (text.isascii() and text.isprintable()):
        text = without_invisible(text)
        if not text.isascii():
            tables = lookalikes()
            # Among Latin letters a Greek nu stands for v. Elsewhere it must equal its capital, which is like N.
            text = text.translate(tables.as_written) if _LATIN.search(text) else text
            text = unicodedata.normalize("NFKC", text).casefold().translate(tables.any_case)
    text = " ".join(text.lower().split())
    return text.lstrip("$ ") or text


def is_respelled(ticker: str) -> bool:
    """Whether it equals a plainer ticker without being spelled so."""
    return not (ticker.isascii() and ticker.isprintable()) and (
        comparable(ticker).isascii() or is_disguised(ticker)
    )


def passes_for(ticker: str) -> str | None:
    """The plain ticker that a respelled one cannot be told from by eye."""
    if not is_respelled(ticker):
        return None
    plain = " ".join(without_invisible(ticker).translate(lookalikes().as_written).split()).lstrip("$ ")
    return plain if (plain.isascii() and _LATIN.search(plain)) or is_disguised(ticker) else None


def is_disguised(ticker: str) -> bool:
    """Whether a word of it hides an invisible character, or mixes Latin letters with another alphabet's doubles.

    No language is written so. A ticker wholly in Cyrillic, or with styled letters, may well be honest.
    """
    if ticker.isascii() and ticker.isprintable():
        return False
    for word in filter(
        _LATIN.search, _WORD.findall(unicodedata.normalize("NFKC", without_invisible(ticker)))
    ):
        foreign = [char for char in word if not unicodedata.name(char, "").startswith(("LATIN", "DIGIT"))]
        if foreign and all(lookalikes().as_written.get(ord(char), "").isalnum() for char in foreign):
            return True
    return any(not without_invisible(between) for between in _SPLIT_WORD.findall(ticker))


@cache
def lookalikes() -> _Lookalikes:
    """From Unicode's confusables (UTS #39), which give one prototype for I, l and 1, and `rn` for m."""
    from confusable_homoglyphs.confusables import confusables_data  # type: ignore[import-untyped]

    written = {}
    for marked, alike in confusables_data.items():
        char = marked.strip("\u200e")  # The data wraps right-to-left letters in this mark.
        plain = next((each["c"].replace("rn", "m") for each in alike if each["c"].isascii()), "")
        if len(char) == len(plain) == 1 and not char.isascii():
            styled = unicodedata.normalize("NFKC", char)
            written[char] = styled if styled.isascii() else "I" if plain == "l" and char.isupper() else plain
    capitals_last = sorted(written, key=str.isupper)
    folded = {char.casefold(): written[char].lower() for char in capitals_last}
    return _Lookalikes(
        str.maketrans(written),
        {ord(char): plain for char, plain in folded.items() if len(char) == 1 and not char.isascii()},
    )
