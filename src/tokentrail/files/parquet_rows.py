"""Parquet files."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from tokentrail.files.columns import layout_of
from tokentrail.files.moments import shown
from tokentrail.files.rows import input_of_row
from tokentrail.model.errors import InputError
from tokentrail.model.token_input import BadRow, TokenInput


def read_parquet(source: IO[bytes]) -> Iterator[TokenInput | BadRow]:
    try:
        file = pq.ParquetFile(source)
        names = file.schema_arrow.names
        whole = layout_of(tuple(names))
        if whole.mint is None and not whole.nested:
            raise InputError(f"no column is named mint (or token_address, address) in {shown(names)}")
        number = 0
        # One unused column is enough to show that the rows hold more than a mint.
        for batch in file.iter_batches(
            4096, columns=[names[at] for at in sorted({*whole.used, *whole.others[:1]})]
        ):
            layout = layout_of(tuple(batch.schema.names))
            for values in zip(*map(_values, batch.columns), strict=True):
                number += 1
                yield input_of_row(layout, values, "row", number)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(f"not a readable Parquet file: {str(error).splitlines()[0]}") from error


def _values(column: Any) -> list[Any]:
    if pa.types.is_timestamp(column.type):  # Python's times hold no nanoseconds; Arrow's are UTC underneath
        column = column.cast(pa.timestamp("ms"), safe=False)
    values: list[Any] = column.to_pylist(maps_as_pydicts="lossy")
    return values
