"""Finds what looks like an address in a page's bytes, even where tags or escapes hide its ends."""

import re
from collections.abc import Iterator
from itertools import islice

from stringzilla import contains, find, translate

from tokentrail.extract.literal_search import Scan
from tokentrail.extract.spellings import INVISIBLE, address_among, glued_mints

_SHORTEST = 42
"""All but one address in a million have 42 to 44 characters."""
_LONGEST = 44
_MOST_RUNS = 20_000
_MOST_JOINS = 2000
_QUERY_REACH = 400
# Turns each base58 digit (and `l`, which is `L` in lower case) into `a`, so
# that one substring search finds the candidates in a whole page.
_SHAPES = bytes(
    ord("x" if chr(byte) in "0OI" else "a" if bytes([byte]).isalnum() else " ") for byte in range(256)
)
_SHAPES_AND_TAGS = _SHAPES[: ord("<")] + b"<" + _SHAPES[ord("<") + 1 :]
_RUN = b"a" * _SHORTEST + b" "
"""With its end, a rarer byte, at which the search turns most places away."""
_HALF_BEFORE_TAG = b"a" * (_SHORTEST // 2) + b"<"
_ESCAPE = re.compile(rb"%(?:25)?[0-9A-Fa-f]{2}|\\(?:u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|[nrt])")
_QUERY = re.compile(rb"""[?&;]\w+=[^\s"'<>]*+$""")
_DIGIT = rb"[1-9A-HJ-NP-Za-km-z]"
_INLINE_TAG = rb"/?(?:span|b|strong|i|em|u|w?br|mark|font|small|code)(?:[\s/][^<>]{0,300}+)?>"
_INLINE_TAGS = re.compile(rb"(?:<%s)++" % _INLINE_TAG)
_LATER_PIECES = re.compile(
    rb"<(?<=%(digit)s<)%(tag)s(?:<%(tag)s){0,5}+%(digit)s++(?:(?:<%(tag)s){1,6}+%(digit)s++){0,60}+"
    % {b"digit": _DIGIT, b"tag": _INLINE_TAG}
)
_FIRST_PIECE = re.compile(rb"(?<![0-9A-Za-z])%s++$" % _DIGIT)
_LABELLED_RUN = Scan(
    r"(?:CA|ontract|ddress):(?:\s|<[^<>]{1,200}+>){0,6}+([0-9A-Za-z]{45,60}+)", "CA:", "ontract:", "ddress:"
)
_MARKS = "|".join([*INVISIBLE, "&(?:shy|zwn?j|ZeroWidthSpace|#820[345]|#8288|#x200[b-dB-D]|#x2060);"])
_INVISIBLE_INSIDE = re.compile(rf"(?<=[0-9A-Za-z])(?:{_MARKS})++(?=[0-9A-Za-z])".encode())
# Soft hyphens fill some languages' prose, so it takes half an address on one side to look further.
_INVISIBLE_IN_RUN = Scan(
    rf"(?<=[0-9A-Za-z]{{21}})|(?:(?:{_MARKS})*+[0-9A-Za-z]){{21}}",
    *("\u200b", "\u200c", "\u200d", "\u2060", "\ufeff", "\xad", "&shy;", "&zw", "&Zero", "&#820", "&#x200"),
)
_ZERO_WIDTH_IN_RUN = Scan(_INVISIBLE_IN_RUN.pattern.pattern.decode(), "\u200b")


def candidates(source: bytes) -> list[str]:
    return _addresses(source, translate(source, _SHAPES))


def candidates_in_story(markup: bytes) -> list[str]:
    """Stories are many and long, and seldom cut an address up, so only the commonest way is looked for."""
    return candidates_in_markup(markup)[1] if _ZERO_WIDTH_IN_RUN.first(markup) else candidates(markup)


def candidates_in_markup(markup: bytes) -> tuple[bytes, list[str]]:
    """The markup with each address in one piece, and those. Sites colour an address's ends, or let it wrap."""
    if _INVISIBLE_IN_RUN.first(markup):
        markup = _INVISIBLE_INSIDE.sub(b"<wbr>", markup)
    shapes = translate(markup, _SHAPES_AND_TAGS)
    # Joining costs too much for every page. One with any address gets it, since it could accuse.
    if not (_addresses(markup, shapes) or contains(shapes, _HALF_BEFORE_TAG) or contains(markup, b"<wbr")):
        return markup, []
    markup = b"".join(_joined(markup))
    return markup, candidates(markup)


def glued_candidates(markup: bytes) -> list[list[str]]:
    """For each labelled address that runs into the next word, the ways to read it."""
    return [mints for found in _LABELLED_RUN.all(markup) if (mints := glued_mints(found[1].decode()))]


def _addresses(source: bytes, shapes: bytes) -> list[str]:
    runs = _runs(source, shapes + b" " if shapes.endswith(b"a") else shapes)
    return list(dict.fromkeys(runs))


def _runs(source: bytes, shapes: bytes) -> Iterator[str]:
    end = 0
    for _ in range(_MOST_RUNS):
        at = find(shapes, _RUN, end)
        if at < 0:
            return
        start = shapes.rfind(b" ", end, at) + 1
        end = at + _SHORTEST
        if start and (escape := _ESCAPE.match(source, start - 1)):
            start = escape.end()
        if end - start > _LONGEST and source.startswith(b"CA", start):
            start += 2
        if end - start <= _LONGEST and b"x" not in shapes[start:end] and not _is_base64(source, start, end):
            yield source[start:end].decode()


def _is_base64(source: bytes, start: int, end: int) -> bool:
    """A plus on either side makes it a stretch of base64, except in a query, where a plus is a space."""
    return b"+" in source[max(0, start - 1) : end + 1] and not _QUERY.search(
        source, max(0, start - _QUERY_REACH), start
    )


def _joined(markup: bytes) -> Iterator[bytes]:
    done = 0
    for later in islice(_LATER_PIECES.finditer(markup), _MOST_JOINS):
        first = _FIRST_PIECE.search(markup, max(done, later.start() - _LONGEST), later.start())
        pieces = _INLINE_TAGS.split((first[0] if first else b"") + later[0])
        if span := address_among([piece.decode() for piece in pieces]):
            begin, end = span
            yield markup[done : first.start() if first else later.start()]
            yield b" ".join([*pieces[:begin], b"".join(pieces[begin:end]), *pieces[end:]])
            done = later.end()
    yield markup[done:]
