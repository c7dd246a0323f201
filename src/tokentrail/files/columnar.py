"""CSV and Parquet, which need their columns and types before the first row."""

import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

_TIME = pa.timestamp("ms", "UTC")
_TYPES: dict[frozenset[type], Any] = {
    frozenset(): pa.null(),
    frozenset({str}): pa.string(),
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({datetime}): _TIME,
}
_ROW_GROUP_BYTES = 16 << 20
_ROWS_AT_ONCE = 4096
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"


def write_columns(batches: Iterable[Any], file: IO[bytes], schema: Any, folder: Path, *, as_csv: bool) -> int:
    tables: Iterable[Any] = (_flat_table(batch) for batch in batches if len(batch) or type(batch) is not list)
    with tempfile.TemporaryFile(dir=folder) as spool:
        if schema is None:
            schema, tables = _survey(tables, spool)
        schema = pa.schema(
            [field.with_type(pa.string()) if _is_kept_as_text(field.type) else field for field in schema],
            schema.metadata,
        )
        fitted = (_fit(table, schema) for table in tables)
        return _write_csv(fitted, file, schema) if as_csv else _write_parquet(fitted, file, schema)


def records_of(batch: Any) -> Iterator[list[Any]]:
    """An Arrow batch's rows, ready for the JSON encoder. Structs are built far faster than dicts."""
    names = {f"c{at}": name for at, name in enumerate(batch.schema.names)}
    record = msgspec.defstruct("Record", list(names), rename=names, gc=False)
    for start in range(0, len(batch), _ROWS_AT_ONCE):
        columns = batch.slice(start, _ROWS_AT_ONCE).columns
        yield list(map(record, *(_times_as_text(column).to_pylist() for column in columns)))


def _is_kept_as_text(arrow_type: Any) -> bool:
    return bool(pa.types.is_nested(arrow_type) or pa.types.is_null(arrow_type))


def _flat_table(batch: Any) -> Any:
    if isinstance(batch, list):
        names = dict.fromkeys(getattr(batch, "names", None) or chain.from_iterable(batch))
        return pa.table({name: _array([row.get(name) for row in batch]) for name in names})
    return pa.table(
        [
            _array(column.to_pylist()) if pa.types.is_nested(column.type) else column
            for column in batch.columns
        ],
        names=batch.schema.names,
    )


def _array(values: list[Any]) -> Any:
    arrow_type = _TYPES.get(frozenset(map(type, values)) - {type(None)})
    if arrow_type is not None:
        try:
            return pa.array(values, arrow_type)
        except (OverflowError, pa.ArrowInvalid):
            pass  # a number that the type cannot hold exactly is kept as text
    return pa.array([None if value is None else _json_text(value) for value in values], pa.string())


def _json_text(value: Any) -> str:
    encoded = msgspec.json.encode(value)
    return msgspec.json.decode(encoded, type=str) if encoded.startswith(b'"') else encoded.decode()


def _survey(tables: Iterable[Any], spool: IO[bytes]) -> tuple[Any, Iterator[Any]]:
    """Sets the tables aside on disk, to learn every column and a type that holds all its values."""
    types: dict[str, Any] = {}
    sizes = []
    for table in tables:
        for field in table.schema:
            types[field.name] = _wider(types.get(field.name, field.type), field.type)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        sizes.append(spool.write(sink.getvalue()))
    spool.seek(0)
    return pa.schema(types.items()), (pa.ipc.open_stream(spool.read(size)).read_all() for size in sizes)


def _wider(one: Any, other: Any) -> Any:
    if one == other:
        return one
    try:
        schemas = [pa.schema([("column", one)]), pa.schema([("column", other)])]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return pa.string()


def _fit(table: Any, schema: Any) -> Any:
    if table.schema == schema:
        return table
    present = set(table.schema.names)
    columns = []
    for field in schema:
        column = table[field.name] if field.name in present else pa.nulls(len(table), field.type)
        if field.type == pa.string():
            column = _times_as_text(column)
        columns.append(column.cast(field.type, safe=not pa.types.is_floating(field.type)))
    return pa.table(columns, schema=schema)


def _times_as_text(column: Any) -> Any:
    """Spelled as the JSON encoder spells them."""
    if not pa.types.is_timestamp(column.type):
        return column
    text = column.cast(pa.timestamp("us"), safe=False).cast(pa.string())
    text = pc.replace_substring(pc.binary_replace_slice(text, 10, 11, "T"), ".000000", "")
    return pc.binary_join_element_wise(text, "Z", "")


def _write_parquet(tables: Iterable[Any], file: IO[bytes], schema: Any) -> int:
    import pyarrow.parquet as pq

    count = size = 0
    group = []
    # Compressing needs no interpreter, so it runs beside the making of the next rows.
    with pq.ParquetWriter(file, schema, compression="zstd") as writer, ThreadPoolExecutor(1) as aside:
        written = aside.submit(lambda: None)
        for table in tables:
            group.append(table)
            count, size = count + len(table), size + table.nbytes
            if size >= _ROW_GROUP_BYTES:
                written.result()
                written = aside.submit(writer.write_table, pa.concat_tables(group))
                group, size = [], 0
        written.result()
        if group:
            writer.write_table(pa.concat_tables(group))
    return count


def _write_csv(tables: Iterable[Any], file: IO[bytes], schema: Any) -> int:
    from pyarrow import csv

    names = _inert(pa.array(schema.names, pa.string())).to_pylist()
    count = 0
    for number, table in enumerate(chain([schema.empty_table()], tables)):
        cells = pa.table([_times_as_text(_inert(column)) for column in table.columns], names=names)
        csv.write_csv(cells, file, csv.WriteOptions(include_header=number == 0))
        count += len(table)
    return count


def _inert(column: Any) -> Any:
    """An apostrophe in front keeps a spreadsheet from running text as a formula."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type not in (pa.string(), pa.large_string()):
        return column
    return pc.replace_substring_regex(column, _FORMULA, r"'\1", max_replacements=1)
