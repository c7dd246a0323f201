"""A text file's numbered lines, each of bounded size."""

import re
from collections.abc import Iterator
from typing import Any, TextIO

from tokentrail.model.token_input import BadRow

MAX_ROW_CHARS = 1_000_000
"""Limit: the characters in one line or JSON record. A longer row is rejected with its line number, and a
JSON document is read no further.
"""
TOO_LONG = f"longer than {MAX_ROW_CHARS:,} characters"
NOT_UTF8 = "not UTF-8 text: save the file as UTF-8 (Excel: CSV UTF-8; PowerShell: -Encoding utf8)"

Line = tuple[int, str]
Records = Iterator[tuple[str, Any] | BadRow]
"""What each format is read into: a place such as `line 7`, and an object or a mint."""

_UNDECODED = re.compile("[\udc80-\udcff]")


def read_lines(text: TextIO) -> Iterator[Line]:
    """A line past the limit is cut just after it, and its rest is skipped."""
    for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_CHARS + 1), ""), 1):
        yield number, line
        rest = line if len(line) > MAX_ROW_CHARS else ""
        while rest and not rest.endswith("\n"):
            rest = text.readline(MAX_ROW_CHARS)


def fault_of(row: str) -> str | None:
    if len(row) > MAX_ROW_CHARS:
        return TOO_LONG
    return NOT_UTF8 if not row.isascii() and _UNDECODED.search(row) else None


def is_filler(line: str) -> bool:
    """A blank line, a comment, or the fence of a Markdown code block."""
    line = line.strip()
    return not line or line == "#" or line.startswith(("# ", "//", "```"))
