"""Searches of a whole page. `re` reads a byte at a time, so it is tried only where a SIMD search finds a literal."""

import re
from collections.abc import Iterable, Iterator
from itertools import repeat

from stringzilla import contains, find

from tokentrail.extract.regex import regex

_MOST_PLACES = 2000


def decoded(piece: bytes) -> str:
    return piece.decode(errors="replace")


def holds_any(source: bytes, literals: Iterable[bytes]) -> bool:
    return any(map(contains, repeat(source), literals))


def places(source: bytes, literal: bytes, start: int = 0, most: int = _MOST_PLACES) -> list[int]:
    """Where the literal stands, up to a number that only a hostile page reaches."""
    found: list[int] = []
    while len(found) < most and (at := find(source, literal, start)) >= 0:
        found.append(at)
        start = at + len(literal)
    return found


class Scan:
    """A pattern, and the literals with which its matches begin."""

    def __init__(self, pattern: str, *literals: str) -> None:
        self.pattern = regex(pattern.encode())
        self._literals = [literal.encode() for literal in literals]

    def all(self, source: bytes, start: int = 0) -> Iterator[re.Match[bytes]]:
        """As `finditer`: in order, and without overlap."""
        candidates: list[int] = []
        for literal in self._literals:
            if (first := find(source, literal, start)) >= 0:
                candidates += (first, *places(source, literal, first + len(literal)))
        for at in sorted(candidates):
            if at >= start and (found := self.pattern.match(source, at)):
                start = found.end()
                yield found

    def first(self, source: bytes, start: int = 0) -> re.Match[bytes] | None:
        return next(self.all(source, start), None)
