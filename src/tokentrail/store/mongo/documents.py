"""How a table lies in MongoDB: one document for each row, under the row's own field names."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, get_args

import bson
import msgspec
from bson import Binary, CodecOptions, DBRef, Int64
from bson.errors import BSONError
from bson.raw_bson import RawBSONDocument
from pymongo import IndexModel

from tokentrail.model.errors import StoreError
from tokentrail.store.query import Like, OneOf, Range, Table, Where

Document = dict[str, Any]
CODEC: CodecOptions[Document] = CodecOptions(tz_aware=True, tzinfo=UTC)
_JSON_SUBTYPE = 128
_LARGEST_BYTES = 16_000_000
_COMPARISONS = (("gt", "$gt"), ("ge", "$gte"), ("lt", "$lt"), ("le", "$lte"))
_OPPOSITE = {"$gt": "$lte", "$gte": "$lt", "$lt": "$gte", "$lte": "$gt"}


def _from_bson(value: object) -> object:
    if isinstance(value, Int64):
        return int(value)
    if isinstance(value, Binary):
        return msgspec.Raw(bytes(value))
    if isinstance(value, DBRef):
        return dict(value.as_doc())
    return str(value)


_to_json = msgspec.json.Encoder(enc_hook=_from_bson).encode


class DocumentLayout:
    NATIVE = (datetime, bytes)

    def __init__(self, table: Table[Any]) -> None:
        self.table = table
        self._decode: Callable[[bytes], Any] = msgspec.json.Decoder(table.row).decode
        # A partial index can leave out a missing field, but not a null one.
        only = {index.only_with for index in table.indexes if index.only_with and "." not in index.only_with}
        self._omitted_when_null = sorted(only)
        self._nulls = dict.fromkeys(only)
        self.times = {
            each.name
            for each in msgspec.structs.fields(table.row)
            if datetime in (each.type, *get_args(each.type))
        }
        """The fields that hold a time."""

    def document(self, row: Any) -> RawBSONDocument:
        try:
            fields = msgspec.to_builtins(row, builtin_types=(*self.NATIVE, Int64), str_keys=True)
            for name in self.omitted(row):
                del fields[name]
            try:
                encoded = bson.encode(fields)
            except (OverflowError, BSONError):
                encoded = bson.encode(_storable(fields))
        except (UnicodeError, RecursionError, TypeError, BSONError) as fault:
            raise StoreError(f"cannot store a row of {self.table.name}: {fault}") from None
        if len(encoded) > _LARGEST_BYTES:
            raise StoreError(f"cannot store a row of {self.table.name}: it is over MongoDB's 16 MB")
        return RawBSONDocument(encoded)

    def omits(self, name: str, value: Any) -> bool:
        return value is None and name in self._nulls

    def omitted(self, row: Any) -> list[str]:
        return [name for name in self._omitted_when_null if getattr(row, name) is None]

    def row(self, document: Document) -> Any:
        # By way of JSON, so that a field of any type comes back exactly as it does from SQLite.
        return self._decode(_to_json(self._nulls | document))

    def indexes(self) -> list[IndexModel]:
        models = [IndexModel(list(self.table.key), unique=True, name="key")]
        for index in self.table.indexes:
            fields = [*index.fields, *index.carries]
            name = "+".join(fields)
            options: Document = {"name": name}
            if only := index.only_with:
                partial = {only: {"$exists": True}}
                options = {"name": f"{name} with {only}", "partialFilterExpression": partial}
            models.append(IndexModel(fields, **options))
        return models


@cache
def shape_of(table: Table[Any]) -> DocumentLayout:
    return DocumentLayout(table)


def _storable(value: Any) -> Any:
    """BSON has no integer beyond 64 bits and no NUL in a name. Such a value is kept as JSON, in a binary."""
    if isinstance(value, list | tuple):
        return [_storable(each) for each in value]
    if isinstance(value, dict) and not any("\0" in name for name in value):
        return {name: _storable(each) for name, each in value.items()}
    if isinstance(value, dict) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
        return Binary(_to_json(value), _JSON_SUBTYPE)
    return value


def filter_of(where: Where) -> Document:
    """MongoDB reads each row to match a null, but answers "not in this range" from an index."""
    terms: Document = {}
    for name, wanted in where.items():
        if isinstance(wanted, OneOf):
            terms[name] = {"$in": [value for value in wanted.values if value is not None]}
        elif isinstance(wanted, Like):
            terms[name] = {"$regex": "^" + ".*".join(map(re.escape, wanted.pattern.split("*"))) + "$"}
        elif isinstance(wanted, Range):
            bounds = {sign: edge for key, sign in _COMPARISONS if (edge := getattr(wanted, key)) is not None}
            if not wanted.or_null:
                terms[name] = bounds or {"$exists": True, "$ne": None}
            elif bounds:
                outside = [{name: {"$not": {_OPPOSITE[sign]: edge}}} for sign, edge in bounds.items()]
                terms.setdefault("$and", []).extend(outside)
        else:
            terms[name] = wanted
    return terms


def sort_of(order: Sequence[str]) -> list[tuple[str, int]] | None:
    return [(name.removeprefix("-"), -1 if name.startswith("-") else 1) for name in order] or None


def value_at(document: Mapping[str, Any], field: str) -> Any:
    """`field` may be `data.NAME`."""
    outer, _, inner = field.partition(".")
    value = document.get(outer)
    if inner and value is not None:
        value = value.get(inner)
    return int(value) if type(value) is Int64 else value
