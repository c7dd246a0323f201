"""Parquet files and Excel workbooks. Their libraries are slow to load, so each is imported on use."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, Any

from tokentrail.files.cells import BEHIND, addresses_in, linked_in
from tokentrail.files.column_names import name_of
from tokentrail.files.lines import Line, Records
from tokentrail.files.text_rows import HEADER_WITHIN, read_text
from tokentrail.model.errors import InputError

_MAX_WORKBOOK_BYTES = 2 << 30
"""Limit: the unpacked bytes of an Excel workbook. A larger file is refused."""
_MAX_LINKED_BYTES = 100 << 20
"""Limit: the unpacked bytes of an Excel workbook that has hyperlinks. A larger file is refused.

The library gives hyperlinks only with the whole workbook in memory.
"""


def read_parquet(source: IO[bytes]) -> Records:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(source)
        schema = file.schema_arrow
        # One unused column of numbers is enough to show that the rows hold more than a mint.
        unused = [
            each.name for each in schema if pa.types.is_primitive(each.type) and not name_of(each.name).field
        ]
        unused = [name for name in unused if not pa.types.is_temporal(schema.field(name).type)][1:]
        number = 0
        for batch in file.iter_batches(4096, columns=[name for name in schema.names if name not in unused]):
            # Python's times hold no nanoseconds. Arrow's are UTC underneath.
            columns = (
                each.cast(pa.timestamp("ms"), safe=False) if pa.types.is_timestamp(each.type) else each
                for each in batch.columns
            )
            names = batch.schema.names
            for values in zip(*(each.to_pylist(maps_as_pydicts="lossy") for each in columns), strict=True):
                number += 1
                yield f"row {number}", dict(zip(names, values, strict=True))
    except (pa.ArrowException, OverflowError, UnicodeError, KeyError) as error:
        raise InputError(f"not a readable Parquet file: {str(error).splitlines()[0]}") from error


def read_workbook(source: IO[bytes]) -> Records:
    """The first sheet that holds an address, read as the CSV that Excel would save."""
    import openpyxl

    try:
        archive = zipfile.ZipFile(source)
        size = sum(each.file_size for each in archive.infolist())
        has_links = size <= _MAX_WORKBOOK_BYTES and _has_hyperlinks(archive)
        if size > (most := _MAX_LINKED_BYTES if has_links else _MAX_WORKBOOK_BYTES):
            raise InputError(f"it unpacks to more than {most >> 20:,} MB: split it, or save the sheet as CSV")
        with warnings.catch_warnings(action="ignore"):  # of styles, which do not matter here
            sheets = openpyxl.load_workbook(source, read_only=True, data_only=True).worksheets
            written = openpyxl.load_workbook(source) if has_links else None
        for sheet in sheets:
            sheet.reset_dimensions()  # many programs state a wrong size
            lines = _as_csv(sheet, written and written[sheet.title])
            head = list(islice(lines, HEADER_WITHIN + 1))
            if any(addresses_in(line) for _, line in head):
                yield from read_text(chain(head, lines))
                return
    except InputError:
        raise
    except Exception as error:  # the library passes on whatever its parsers raise
        raise InputError(
            "it is a ZIP archive or a damaged workbook: unpack it, or save the sheet as CSV"
        ) from error
    raise InputError("no sheet has a mint in its first 50 rows")


def _has_hyperlinks(archive: zipfile.ZipFile) -> bool:
    for name in archive.namelist():
        with archive.open(name) as part:
            end = b""
            while "worksheets/" in name and (piece := part.read(1 << 20)):
                if b"hyperlink" in (end + piece).lower():
                    return True
                end = piece[-8:]
    return False


def _as_csv(sheet: Any, written: Any) -> Iterator[Line]:
    """`written` is the same sheet with its formulas and hyperlinks."""
    width = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        width = max(width, len(row))  # a sheet leaves out the empty cells at a row's end
        cells = [cell.date() if type(cell) is datetime and cell.time() == time() else cell for cell in row]
        for at, value in enumerate(cells if written else ()):
            cell = written.cell(number, at + 1)
            text, url = (
                linked_in(cell.value) if cell.data_type == "f" and type(cell.value) is str else ("", "")
            )
            if url := url or (cell.hyperlink and cell.hyperlink.target):
                cells[at] = f"{text if value is None else value}{BEHIND}{url}"
        csv.writer(line := io.StringIO()).writerow(cells + [None] * (width - len(row)))
        yield number, line.getvalue()
