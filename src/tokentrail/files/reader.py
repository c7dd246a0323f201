"""Tokens from a user's file. The format is told from the content, so a pipe works as well as a name."""

import gzip
import io
import json
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any, TextIO

from tokentrail.files.json_rows import read_json, read_json_lines
from tokentrail.files.lines import MAX_ROW_CHARS, NOT_UTF8, Line, is_filler, read_lines
from tokentrail.files.text_rows import read_text
from tokentrail.model.errors import InputError
from tokentrail.model.token_input import BadRow, TokenInput

_GZIP, _PARQUET, _ZIP, _OLD_WORKBOOK = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r"\s*(?:\{|\[\s*(?:[\[\]{\"]|//|$))")
_LIST_START = re.compile(r'(?:^|":)\s*\[')
_HOLDS_OBJECTS = re.compile(r'(?:^\s*\[|":\s*[\[{])')


def read_inputs(path: str) -> Iterator[TokenInput | BadRow]:
    """Streams JSON Lines, JSON, CSV, Parquet or a list of mints, gzipped or not. `-` is standard input.

    A row that cannot be understood comes as a `BadRow`. A file that cannot be read raises `InputError`, after
    the rows that could.
    """
    name = "standard input" if path == "-" else path
    try:
        with ExitStack() as opened:
            stream: Any = sys.stdin.buffer if path == "-" else opened.enter_context(open(path, "rb"))
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(stream)
                opened.callback(stream.detach)
            yield from _unless_a_watchlist(_read(stream, opened, may_be_empty=path == "-"))
    except InputError as error:
        raise InputError(f"cannot read {name}: {error}") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"cannot read {name}: the gzip data is cut short or damaged") from error
    except UnicodeError as error:
        raise InputError(f"cannot read {name}: it is {NOT_UTF8}") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or str(error).splitlines()[0]}") from error


def _unless_a_watchlist(rows: Iterator[TokenInput | BadRow]) -> Iterator[TokenInput | BadRow]:
    """Mints beside prices or labels say nothing of links, so they are looked up.

    Once a row has described a token, the file is a table of tokens, in which a row without links has none.
    """
    for row in rows:
        if isinstance(row, TokenInput) and row.complete:
            if row != TokenInput(mint=row.mint, source=row.source, complete=True):
                yield row
                yield from rows
                return
            row.complete = False
        yield row


def _read(stream: Any, opened: ExitStack, *, may_be_empty: bool) -> Iterator[TokenInput | BadRow]:
    in_place = stream.seekable()
    if stream.peek(2).startswith(_GZIP):
        stream, in_place = opened.enter_context(gzip.GzipFile(fileobj=stream)), False
    start = stream.peek(8)[:8]
    if start.startswith(_PARQUET):
        from tokentrail.files.parquet_rows import read_parquet

        return read_parquet(stream if in_place else _spooled(stream, opened))
    if start.startswith((_ZIP, _OLD_WORKBOOK)):
        raise InputError("it is a ZIP archive or a workbook: unpack it, or save the sheet as CSV")
    text = io.TextIOWrapper(stream, encoding=json.detect_encoding(start), errors="surrogateescape")
    opened.callback(text.detach)  # or it would close standard input
    return _read_text(text, may_be_empty=may_be_empty)


def _spooled(stream: IO[bytes], opened: ExitStack) -> IO[bytes]:
    """Parquet's index is at the end of the file."""
    copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    return copy


def _read_text(text: TextIO, *, may_be_empty: bool) -> Iterator[TokenInput | BadRow]:
    lines = read_lines(text)
    head = []
    for number, first in lines:
        if first.strip():
            head.append((number, first))
        if not is_filler(first):
            break
        del head[:-1]  # the comment just above a table may be its header
    else:
        if may_be_empty:
            return iter(())
        raise InputError("it is empty")
    if not _JSON_START.match(first):
        return read_text(chain(head, lines))
    return _read_json(number, first, text, lines)


def _read_json(number: int, first: str, text: TextIO, lines: Iterator[Line]) -> Iterator[TokenInput | BadRow]:
    """JSON Lines can go on after a broken line and a document cannot, so they are told apart."""
    cut = len(first) > MAX_ROW_CHARS
    opens_list = first.count("[") > first.count("]") and _LIST_START.search(first)
    if opens_list or (cut and _HOLDS_OBJECTS.search(first)):
        return read_json(first, text, number)
    if cut or first.rstrip().endswith(("}", "},", "]")):
        return read_json_lines(chain([(number, first)], lines))
    following = next(lines, (number + 1, ""))
    if following[1].startswith("{"):
        return read_json_lines(chain([(number, first), following], lines))
    return read_json(first + following[1], text, number)
