"""How a table lies in SQLite: its schema and statements, with a column for each field of its rows."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import Any

import msgspec

from tokentrail.model.times import to_ms
from tokentrail.store.query import Like, OneOf, Range, Table, Where
from tokentrail.store.sqlite.row_codec import SqlColumn, column_of, row_decoder, row_encoder, values_decoder

_encode = msgspec.json.Encoder().encode
_COMPARISONS = (("gt", ">"), ("ge", ">="), ("lt", "<"), ("le", "<="))


def quoted(names: Sequence[str]) -> str:
    return ", ".join(f"[{name}]" for name in names)


class Layout:
    def __init__(self, table: Table[Any]) -> None:
        self.table = table
        fields = {
            each.name: each for each in msgspec.structs.fields(table.row) if each.name not in table.unread
        }
        self.fields = list(dict.fromkeys([*(name for name in table.key if name in fields), *fields]))
        """What `decode` takes, in order."""
        self.columns = {name: column_of(table.row, fields[name]) for name in self.fields}
        for name in (name for index in table.indexes for name in index.fields if "." in name):
            outer, _, inner = name.partition(".")
            self.columns[name] = SqlColumn(outer, "", store=f"{{0}}.get({inner!r})")
        self._decoders: dict[tuple[str, ...], Callable[[Sequence[Any]], tuple[Any, ...]]] = {}

        numbers = {name: f"?{at}" for at, name in enumerate(self.columns, 1)}
        self._bases = dict(table.offsets)
        stored = {
            self._stored(name): f"{number} - {numbers[base]}" if (base := self._bases.get(name)) else number
            for name, number in numbers.items()
            if self._bases.get(name, name) in numbers
        }
        self.selected = quoted(self.fields)
        self.stored = quoted(list(stored))
        self.values = f"VALUES ({', '.join(stored.values())})"
        """The `stored` columns, from what `parameters` gives."""
        self.insert = f"INSERT INTO {table.name} ({self.stored}) {self.values}"
        # By number, so that an update takes the same parameters as an insert and the key is not rewritten.
        numbered = [f"[{name}] = {value}" for name, value in stored.items()]
        keyed, others = " AND ".join(numbered[: len(table.key)]), ", ".join(numbered[len(table.key) :])
        self.by_key = f"SELECT {self.selected} FROM {table.name} WHERE {keyed}"
        self.insert_if_absent = f"{self.insert} ON CONFLICT DO NOTHING"
        self.upsert = f"{self.insert} ON CONFLICT DO UPDATE SET {others}" if others else self.insert_if_absent
        self.compare_and_swap = (
            f"UPDATE {table.name} SET {others} WHERE {keyed} AND version = ?{len(numbers) + 1}"
        )

    @cached_property
    def parameters(self) -> Callable[[Any], tuple[Any, ...]]:
        return row_encoder(self.table.row, list(self.columns.values()))

    @cached_property
    def decode(self) -> Callable[[Sequence[Any]], Any]:
        return row_decoder(self.table.row, [self.columns[name] for name in self.fields])

    def restored(self, fields: Sequence[str], rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """Column values as the rows hold them. Values past the fields, such as a count, stay as they are."""
        if not rows or all(self.columns[name].load == "{0}" for name in fields):
            return rows
        names = (*fields, *[""] * (len(rows[0]) - len(fields)))
        if names not in self._decoders:
            self._decoders[names] = values_decoder(
                [self.columns.get(name, SqlColumn("", "")) for name in names]
            )
        return list(map(self._decoders[names], rows))

    def create_table(self) -> str:
        columns = [f"[{self._stored(name)}] {each.sql_type}".strip() for name, each in self.columns.items()]
        columns += [
            f"[{name}] INTEGER AS ([{base}] + [{self._stored(name)}])" for name, base in self._bases.items()
        ]
        key = quoted(self.table.key)
        ending = f"PRIMARY KEY ({key})) WITHOUT ROWID" if self.table.clustered else f"UNIQUE ({key}))"
        return f"CREATE TABLE {self.table.name} ({', '.join(columns)}, {ending}"

    def create_indexes(self) -> list[str]:
        name, statements = self.table.name, []
        for number, index in enumerate(self.table.indexes):
            only = f" WHERE [{index.only_with}] IS NOT NULL" if index.only_with else ""
            statements.append(f"CREATE INDEX {name}_{number} ON {name} ({quoted(index.fields)}){only}")
        return statements

    def _stored(self, name: str) -> str:
        return f"{name}_offset" if name in self._bases else name


@cache
def layout_of(table: Table[Any]) -> Layout:
    return Layout(table)


def select(
    what: str,
    table: Table[Any],
    where: Where,
    order: Sequence[str] = (),
    limit: int | None = None,
    offset: int = 0,
) -> tuple[str, list[Any]]:
    clause, values = where_clause(where)
    sql = f"SELECT {what} FROM {table.name}{clause}{order_clause(order)}"
    if limit is None and not offset:
        return sql, values
    return f"{sql} LIMIT ? OFFSET ?", [*values, -1 if limit is None else limit, offset]


def where_clause(where: Where) -> tuple[str, list[Any]]:
    terms: list[str] = []
    values: list[Any] = []
    for name, wanted in where.items():
        if wanted is None:
            terms.append(f"[{name}] IS NULL")
        elif isinstance(wanted, OneOf):
            value = "unhex(value)" if bytes in map(type, wanted.values) else "value"
            terms.append(f"[{name}] IN (SELECT {value} FROM json_each(?))")
            values.append(json_list(wanted.values))
        elif isinstance(wanted, Like):
            terms.append(f"[{name}] IS NOT NULL AND [{name}] GLOB ?")
            values.append(wanted.pattern)
        elif isinstance(wanted, Range):
            bounds = [
                (sign, edge) for key, sign in _COMPARISONS if (edge := getattr(wanted, key)) is not None
            ]
            term = " AND ".join(f"[{name}] {sign} ?" for sign, _ in bounds) or f"[{name}] IS NOT NULL"
            terms.append(f"([{name}] IS NULL OR {term})" if wanted.or_null else term)
            values += [bound(edge) for _, edge in bounds]
        else:
            terms.append(f"[{name}] = ?")
            values.append(bound(wanted))
    return (" WHERE " + " AND ".join(terms) if terms else ""), values


def json_list(values: Collection[Any]) -> str:
    """Bytes are written in hexadecimal."""
    if not {datetime, bytes}.isdisjoint(map(type, values)):
        values = [value.hex() if type(value) is bytes else bound(value) for value in values]
    return _encode(list(values)).decode()


def order_clause(order: Sequence[str]) -> str:
    terms = [f"[{name[1:]}] DESC" if name.startswith("-") else f"[{name}]" for name in order]
    return " ORDER BY " + ", ".join(terms) if terms else ""


def bound(value: Any) -> Any:
    return to_ms(value) if isinstance(value, datetime) else value
