"""Rows out: JSON Lines, JSON, CSV or Parquet, a batch at a time."""

import os
import re
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec

from tokentrail.model.errors import TokentrailError, UsageError

Batch = Any
"""A list of dicts, or an Arrow record batch or table."""

FORMATS = (".jsonl", ".ndjson", ".json", ".csv", ".parquet")

_ENCODER = msgspec.json.Encoder()
# JSON escapes only the first 32 controls. These others, and the marks that reorder text, act on a terminal.
_CONTROLS = re.compile(rb"\xc2[\x80-\x9f]|\xd8\x9c|\xe2\x80[\x8e\x8f\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


class Header(list[Any]):
    """A batch of no rows that names its columns."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)


def write_rows(batches: Iterable[Batch], path: str | None, schema: Any = None) -> int:
    """Writes in the format of the path's extension, or JSON Lines on standard output. Returns the row count.

    An Arrow `schema` fixes the columns of CSV and Parquet. Without one they are those of all the batches.
    """
    if path is None or path == "-":
        sys.stdout.flush()
        count = _write_json_lines(batches, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return count
    extension = Path(path).suffix.lower()
    if extension not in FORMATS:
        raise UsageError(
            f"cannot tell the format of {path}: end its name with .jsonl, .json, .csv or .parquet"
        )
    with whole_or_nothing(path) as (file, folder):
        if extension in (".csv", ".parquet"):
            from tokentrail.files.columnar import write_columns

            return write_columns(batches, file, schema, folder, as_csv=extension == ".csv")
        return _write_json(batches, file) if extension == ".json" else _write_json_lines(batches, file)


@contextmanager
def whole_or_nothing(path: str) -> Iterator[tuple[IO[bytes], Path]]:
    """A file, and its folder. It takes the path's name only once it is written."""
    final = Path(os.path.realpath(path))
    partial = final.with_name(f".tokentrail-{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(FileNotFoundError):
                partial.chmod(final.stat().st_mode & 0o777)
            yield file, final.parent
            file.flush()
            os.fsync(file.fileno())
        partial.replace(final)
    except OSError as error:
        raise TokentrailError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _records(batches: Iterable[Batch]) -> Iterator[list[Any]]:
    for batch in batches:
        if isinstance(batch, list):
            yield batch
        else:
            from tokentrail.files.columnar import records_of

            yield from records_of(batch)


def _write_json_lines(batches: Iterable[Batch], file: IO[bytes]) -> int:
    count = 0
    for records in _records(batches):
        lines = _ENCODER.encode_lines(records)
        file.write(
            lines if lines.isascii() else _CONTROLS.sub(lambda c: b"\\u%04x" % ord(c[0].decode()), lines)
        )
        count += len(records)
    return count


def _write_json(batches: Iterable[Batch], file: IO[bytes]) -> int:
    count = 0
    file.write(b"[")
    for records in filter(None, _records(batches)):
        file.write((b",\n" if count else b"\n") + b",\n".join(map(_ENCODER.encode, records)))
        count += len(records)
    file.write(b"\n]\n")
    return count
