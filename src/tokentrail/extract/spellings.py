"""The ways in which people and sites write an address other than plainly."""

import re

from tokentrail.extract.regex import regex
from tokentrail.model.addresses import is_launched, is_mint

INVISIBLE = "\xad\u034f\u180e\u200b\u200c\u200d\u200e\u200f\u2060\u2061\u2062\u2063\u2064\ufe0f\ufeff"
GLUED = regex(r"(?<![0-9A-Za-z])[1-9A-HJ-NP-Za-km-z]{43}[0-9A-Za-z][A-Za-z]{1,15}(?![0-9A-Za-z])")

_LONGEST_PIECE = 42
_LOWER_CASE = regex(r"(?=[a-z]*[1-9])[1-9a-z]{42,44}")
_INVISIBLES = regex(f"[{INVISIBLE}]+")
_BROKEN_RUN = regex(rf"(?<![0-9A-Za-z])[0-9A-Za-z]++(?:[{INVISIBLE}]++[0-9A-Za-z]++)++")


def is_address(text: str) -> bool:
    """Whether it is an address, or may be one in lower case."""
    return bool(_LOWER_CASE.fullmatch(text)) or is_mint(text)


def glued_mints(run: str) -> list[str]:
    """The mints that may begin a run such as "...pumpWebsite", the likelier first. Only its length ends a mint."""
    if not GLUED.fullmatch(run):
        return []
    mints = [run[:length] for length in (44, 43) if is_mint(run[:length])]
    return sorted(mints, key=lambda mint: (not is_launched(mint), not run[len(mint) :].istitle()))


def address_among(pieces: list[str]) -> tuple[int, int] | None:
    """Which of these pieces make up one address. A label may touch it on one side, and a button on the other."""
    if any(len(piece) > _LONGEST_PIECE for piece in pieces):
        return None
    for begin, end in ((0, len(pieces)), (1, len(pieces)), (0, len(pieces) - 1), (1, len(pieces) - 1)):
        text = "".join(pieces[begin:end])
        if not text.isalpha() and is_address(text):
            return begin, end
    return None


def without_invisibles(text: str) -> str:
    """With each address in one piece. Elsewhere an invisible character may be all that parts two words."""
    return _BROKEN_RUN.sub(_mended, text) if not text.isascii() and _INVISIBLES.search(text) else text


def _mended(run: re.Match[str]) -> str:
    pieces = _INVISIBLES.split(run[0])
    begin, end = (0, len(pieces)) if is_address("".join(pieces)) else address_among(pieces) or (0, 0)
    return " ".join([*pieces[:begin], "".join(pieces[begin:end]), *pieces[end:]]) if end else run[0]
