"""A row's fields as SQLite columns, and the functions that turn a row into column values and back.

A scalar has a typed column, with a time as Unix milliseconds. Anything else is JSON, or NULL at its default.
The functions are compiled for each table, as `dataclasses` does, which spares a call for every field.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from functools import lru_cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec import NODEFAULT, UNSET, Struct
from msgspec.structs import FieldInfo

from tokentrail.model.revision import Revision
from tokentrail.model.times import EPOCH, MILLISECOND, to_ms

_SQL_TYPES = {datetime: "INTEGER", int: "INTEGER", float: "REAL", str: "TEXT", bytes: "BLOB"}
_encode = msgspec.json.Encoder().encode


@lru_cache(maxsize=1024)
def _time(unix_ms: int) -> datetime:
    """Cached, since a token's rows repeat a few times again and again."""
    return EPOCH + MILLISECOND * unix_ms


_unix_ms = lru_cache(maxsize=1024)(to_ms)


@dataclass(frozen=True)
class SqlColumn:
    name: str
    sql_type: str
    scalar: type | None = None
    """None for JSON."""
    store: str = "{0}"
    """An expression that gives the column's value. {0} is the field's value, and {1} this column."""
    load: str = "{0}"
    """The reverse."""
    convert: Any = None
    default: Any = None


def column_of(row_type: type[Struct], field: FieldInfo) -> SqlColumn:
    if field.type == list[Revision]:
        store, load = "{1}.convert.encode({0}) if {0} else None", "{1}.convert.decode({0}) if {0} else []"
        return SqlColumn(field.name, "TEXT", None, store, load, RevisionsCodec(row_type))
    scalar = _scalar_type(field.type)
    if scalar is None:
        return _json_column(field)
    sql_type = next(name for base, name in _SQL_TYPES.items() if issubclass(scalar, base))
    if scalar is datetime:
        store = "None if {0} is None else unix_ms({0})"
        return SqlColumn(field.name, sql_type, scalar, store, "None if {0} is None else time({0})")
    if scalar is bool or issubclass(scalar, Enum):
        members: list[Any] = [False, True] if scalar is bool else list(scalar)
        convert = {each: each for each in (None, *members)}.__getitem__
        return SqlColumn(field.name, sql_type, scalar, load="{1}.convert({0})", convert=convert)
    return SqlColumn(field.name, sql_type, scalar)


def default_of(field: FieldInfo) -> Any:
    return field.default if field.default_factory is NODEFAULT else field.default_factory()


def _scalar_type(annotation: Any) -> type | None:
    origin = get_origin(annotation)
    if origin is Literal:
        types = {type(value) for value in get_args(annotation)}
    elif origin in (Union, UnionType):
        return _one({_scalar_type(each) for each in get_args(annotation) if each is not NoneType})
    else:
        types = {annotation}
    return _one(
        {each if isinstance(each, type) and issubclass(each, (*_SQL_TYPES,)) else None for each in types}
    )


def _one(types: set[type | None]) -> type | None:
    return types.pop() if len(types) == 1 else None


def _json_column(field: FieldInfo) -> SqlColumn:
    decode = msgspec.json.Decoder(field.type).decode
    store = "None if {0} == {1}.default else encode({0}).decode()"
    fresh = "{1}.default" if field.default_factory is NODEFAULT else "{1}.default.copy()"
    load = fresh + " if {0} is None else {1}.convert({0})"
    return SqlColumn(field.name, "TEXT", None, store, load, decode, default_of(field))


class RevisionsCodec:
    """A revision is `[at, observed_at - at, defaults, was]`, with times in milliseconds.

    Most revisions say only that some fields had their defaults, as when an entry was pending. Those are the bits of
    `defaults`, by the field's place in the row, and `was` has the other fields.
    """

    _decode = msgspec.json.Decoder(list[tuple[int, int | None, int, dict[str, Any]]]).decode

    def __init__(self, row_type: type[Struct]) -> None:
        self._defaults = {
            field.name: (1 << at, msgspec.json.decode(_encode(default_of(field))))
            for at, field in enumerate(msgspec.structs.fields(row_type))
            if not field.required and default_of(field) is not UNSET
        }
        self._values = lru_cache(maxsize=1024)(self._values_of)

    def encode(self, revisions: list[Revision]) -> str:
        packed = []
        for revision in revisions:
            bits, others, at = 0, {}, to_ms(revision.at)
            for name, value in revision.was.items():
                if (known := self._defaults.get(name)) and value == known[1]:
                    bits |= known[0]
                else:
                    others[name] = value
            packed.append((at, revision.observed_at and to_ms(revision.observed_at) - at, bits, others))
        return _encode(packed).decode()

    def decode(self, text: str) -> list[Revision]:
        return [
            Revision(_time(at), self._values(bits) | others, None if lag is None else _time(at + lag))
            for at, lag, bits, others in self._decode(text)
        ]

    def _values_of(self, bits: int) -> dict[str, Any]:
        return {name: value for name, (bit, value) in self._defaults.items() if bits & bit}


def row_encoder(row_type: type[Struct], columns: Sequence[SqlColumn]) -> Callable[[Any], tuple[Any, ...]]:
    if [(each.name, each.store) for each in columns] == [
        (name, "{0}") for name in row_type.__struct_fields__
    ]:
        return msgspec.structs.astuple
    values = [each.store.format(f"row.{each.name}", f"c{at}") for at, each in enumerate(columns)]
    return _compile(columns, "row", f"return ({', '.join(values)},)")


def row_decoder(row_type: type[Struct], columns: Sequence[SqlColumn]) -> Callable[[Sequence[Any]], Any]:
    fields = [f"{each.name}={each.load.format(f'v{at}', f'c{at}')}" for at, each in enumerate(columns)]
    return _compile(columns, "values", _unpacking(columns), f"return Row({', '.join(fields)})", Row=row_type)


def values_decoder(columns: Sequence[SqlColumn]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    fields = [each.load.format(f"v{at}", f"c{at}") for at, each in enumerate(columns)]
    return _compile(columns, "values", _unpacking(columns), f"return ({', '.join(fields)},)")


def _unpacking(columns: Sequence[SqlColumn]) -> str:
    return "".join(f"v{at}, " for at in range(len(columns))) + "= values"


def _compile(columns: Sequence[SqlColumn], argument: str, *lines: str, **names: Any) -> Callable[[Any], Any]:
    names |= {"unix_ms": _unix_ms, "time": _time, "encode": _encode}
    names |= {f"c{at}": column for at, column in enumerate(columns)}
    exec(f"def function({argument}): {'; '.join(lines)}", names)
    function: Callable[[Any], Any] = names["function"]
    return function
