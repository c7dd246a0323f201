"""The SQLite store's reads, as SQL."""

from abc import abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Any

import apsw

from tokentrail.disk import DiskSpace, disk_space
from tokentrail.model.errors import StoreError
from tokentrail.store.base import Store
from tokentrail.store.query import Row, Selection, Table, Where
from tokentrail.store.sqlite.layout import bound, json_list, layout_of, quoted, select, where_clause
from tokentrail.store.sqlite.scan import scan


class SqliteReads(Store):
    atomic = True
    path: Path

    async def get(self, table: Table[Row], *key: Any) -> Row | None:
        layout = layout_of(table)
        rows = await self._all(layout.by_key, list(map(bound, key)))
        return layout.decode(rows[0]) if rows else None

    async def find(
        self,
        table: Table[Row],
        where: Where,
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Row]:
        layout = layout_of(table)
        rows = await self._all(*select(layout.selected, table, where, order, limit, offset))
        return list(map(layout.decode, rows))

    async def scan(
        self, table: Table[Row], where: Where, order: Sequence[str] = (), batch: int = 1000
    ) -> AsyncIterator[list[Row]]:
        decode = layout_of(table).decode
        try:
            async with aclosing(scan(self.path, table, where, order, batch)) as batches:
                async for rows in batches:
                    yield list(map(decode, rows))
        except apsw.Error as fault:
            raise self._unreadable(fault) from None

    async def values(
        self,
        table: Table[Any],
        fields: Sequence[str],
        where: Where,
        order: Sequence[str] = (),
        limit: int | None = None,
    ) -> list[tuple[Any, ...]]:
        rows = await self._all(*select(quoted(fields), table, where, order, limit))
        return layout_of(table).restored(fields, rows)

    async def plain_values(
        self, table: Table[Any], fields: Sequence[str], where: Where
    ) -> list[tuple[Any, ...]]:
        return await self._all(*select(quoted(fields), table, where))

    async def union(
        self, selections: Sequence[Selection], fields: Sequence[str], limit: int | None, offset: int = 0
    ) -> list[tuple[Any, ...]]:
        rows = await self._all(*_union(selections, fields, limit, offset))
        return layout_of(selections[0][0]).restored(fields, rows)

    async def count_union(
        self, selections: Sequence[Selection], fields: Sequence[str], without: Sequence[Selection] = ()
    ) -> int:
        sql, values = _union(selections, fields, None, 0, without)
        return int((await self._all(f"SELECT count(*) FROM ({sql})", values))[0][0])

    async def crowded(self, table: Table[Any], field: str, where: Where, least: int) -> list[Any]:
        others = {name: wanted for name, wanted in where.items() if name != field}
        clause, values = where_clause(others)
        rows = f"SELECT 1 FROM {table.name}{clause} {'AND' if clause else 'WHERE'} [{field}] = listed.value"
        sql = f"SELECT value FROM json_each(?) AS listed WHERE ({rows} LIMIT 1 OFFSET ?)"
        return [
            value for (value,) in await self._all(sql, [json_list(where[field].values), *values, least - 1])
        ]

    async def count(self, table: Table[Any], where: Where, distinct: Sequence[str] = ()) -> int:
        sql, values = select("1" if distinct else "count(*)", table, where)
        if distinct:
            sql = f"SELECT count(*) FROM ({sql} GROUP BY {quoted(distinct)})"
        return int((await self._all(sql, values))[0][0])

    async def tally(
        self,
        table: Table[Any],
        by: Sequence[str],
        where: Where,
        distinct: str | None = None,
        limit: int | None = None,
    ) -> list[tuple[Any, ...]]:
        counted = f"count(DISTINCT [{distinct}])" if distinct else "count(*)"
        sql, values = select(f"{quoted(by)}, {counted} AS n", table, where)
        sql += f" GROUP BY {quoted(by)} ORDER BY n DESC, {quoted(by)} LIMIT ?"
        return layout_of(table).restored(by, await self._all(sql, [*values, -1 if limit is None else limit]))

    async def disk_space(self) -> DiskSpace:
        return disk_space(self.path.resolve().parent)

    async def size(self) -> int:
        return int(
            (await self._all("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", []))[
                0
            ][0]
        )

    @abstractmethod
    async def _all(self, sql: str, values: list[Any]) -> list[tuple[Any, ...]]: ...

    def _unreadable(self, fault: apsw.Error) -> StoreError:
        return StoreError(f"cannot read the store at {self.path}: {fault}")


def _union(
    selections: Sequence[Selection],
    fields: Sequence[str],
    limit: int | None,
    offset: int,
    without: Sequence[Selection] = (),
) -> tuple[str, list[Any]]:
    """With ORDER BY and LIMIT, SQLite merges the indexes as it reads them, and builds no table on the way."""
    what = quoted(fields) if len(selections) > 1 or without else f"DISTINCT {quoted(fields)}"
    selects = [select(what, table, where) for table, where in (*selections, *without)]
    parts = [sql for sql, _ in selects]
    sql = " EXCEPT ".join([" UNION ".join(parts[: len(selections)]), *parts[len(selections) :]])
    sql = f"{sql} ORDER BY {quoted(fields)} LIMIT ? OFFSET ?"
    return sql, [
        *(value for _, values in selects for value in values),
        -1 if limit is None else limit,
        offset,
    ]
