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

from tokentrail.files.binary_rows import read_parquet, read_workbook
from tokentrail.files.column_roles import Choices
from tokentrail.files.json_rows import read_json, read_json_lines
from tokentrail.files.lines import MAX_ROW_CHARS, NOT_UTF8, Line, Records, is_filler, read_lines
from tokentrail.files.rows import inputs_of
from tokentrail.files.text_rows import read_text
from tokentrail.model.errors import InputError
from tokentrail.model.token_input import BadRow, FileLayout, TokenInput

_GZIP, _PARQUET, _ZIP = b"\x1f\x8b", b"PAR1", b"PK\x03\x04"
_OTHER_KINDS = {
    rb"SQLite format": "a SQLite database: export the table, as with sqlite3 -csv -header FILE 'select * from T'",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook: save the sheet as CSV or xlsx",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc|Rar!": "compressed, and not with gzip: unpack it",
    rb"%PDF|\x89PNG|\xff\xd8\xff|\{\\rtf": "a PDF, an image or rich text: save the tokens as CSV",
    rb"ARROW1|\x80[\x02-\x05]|.{8}DUCK": "an Arrow, pickle or DuckDB file: save the table as Parquet",
    rb"(?i)\s*<(?:!doctype|html|\?xml|table)": "a web page or XML: save the tokens as CSV or JSON",
}
_JSON_START = re.compile(r"\s*(?:\{|\[\s*(?:[\[\]{\"]|//|$))")
_PRINTED_OBJECT = re.compile(r"[\s\[]*\{\s*(?:\w+: |')")
_LIST_START = re.compile(r'(?:^|":)\s*\[')
_HOLDS_OBJECTS = re.compile(r'(?:^\s*\[|":\s*[\[{])')


def read_inputs(
    path: str, choices: Choices | None = None, layout: FileLayout | None = None
) -> Iterator[TokenInput | BadRow]:
    """Streams JSON Lines, JSON, CSV, Parquet, xlsx or a list of mints, gzipped or not. `-` is standard input.

    A row that cannot be understood comes as a `BadRow`. A file that cannot be read raises `InputError`, after
    the rows that could. `layout` is filled in as the columns are met.
    """
    name = "standard input" if path == "-" else path
    try:
        with ExitStack() as opened:
            stream: Any = sys.stdin.buffer if path == "-" else opened.enter_context(open(path, "rb"))
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(stream)
                opened.callback(stream.detach)
            yield from inputs_of(_read(stream, opened, may_be_empty=path == "-"), choices, layout)
    except InputError as error:
        raise InputError(f"cannot read {name}: {error}") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"cannot read {name}: the gzip data is cut short or damaged") from error
    except UnicodeError as error:
        raise InputError(f"cannot read {name}: it is {NOT_UTF8}") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or str(error).splitlines()[0]}") from error


def _read(stream: Any, opened: ExitStack, *, may_be_empty: bool) -> Records:
    in_place = stream.seekable()
    if stream.peek(2).startswith(_GZIP):
        stream, in_place = opened.enter_context(gzip.GzipFile(fileobj=stream)), False
    start = stream.peek(16)[:16]
    if start.startswith((_PARQUET, _ZIP)):
        read = read_parquet if start.startswith(_PARQUET) else read_workbook
        return read(stream if in_place else _spooled(stream, opened))
    for mark, kind in _OTHER_KINDS.items():
        if re.match(mark, start, re.DOTALL):
            raise InputError(f"it is {kind}")
    text = io.TextIOWrapper(stream, encoding=json.detect_encoding(start), errors="surrogateescape")
    opened.callback(text.detach)  # or it would close standard input
    return _read_text(text, may_be_empty=may_be_empty)


def _spooled(stream: IO[bytes], opened: ExitStack) -> IO[bytes]:
    """The index of Parquet and of a workbook is at the end of the file."""
    copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    return copy


def _read_text(text: TextIO, *, may_be_empty: bool) -> Records:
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
    if not _JSON_START.match(first) or _PRINTED_OBJECT.match(first):
        return read_text(chain(head, lines))
    return _read_json(number, first, text, lines)


def _read_json(number: int, first: str, text: TextIO, lines: Iterator[Line]) -> Records:
    """JSON Lines can go on after a broken line and a document cannot, so they are told apart."""
    cut = len(first) > MAX_ROW_CHARS
    opens_list = first.count("[") > first.count("]") and _LIST_START.search(first)
    if opens_list or (cut and _HOLDS_OBJECTS.search(first)):
        return read_json(first, text, number)
    if cut or first.rstrip().endswith(("}", "},", "]")):
        return read_json_lines(chain([(number, first)], lines))
    following = next(lines, (number + 1, ""))
    if _PRINTED_OBJECT.match(first + following[1]):
        return read_text(chain([(number, first), following], lines))
    if following[1].startswith("{"):
        return read_json_lines(chain([(number, first), following], lines))
    return read_json(first + following[1], text, number)
