"""The SQLite store's reads, as SQL."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Any

import apsw

from tokentrail.disk import DiskSpace, disk_space
from tokentrail.model.errors import StoreError
from tokentrail.store.base import StoreReads
from tokentrail.store.query import Row, Table, Where
from tokentrail.store.sqlite.connection import connect, in_thread
from tokentrail.store.sqlite.scan import scan
from tokentrail.store.sqlite.table_layout import bound, layout_of, quoted, select

_MOST_IDLE = 2


class SqliteReads(StoreReads):
    """But for `tally`, they are index look-ups in a local file, so they run on the caller's thread."""

    def __init__(self, path: Path, connection: apsw.Connection) -> None:
        self.path, self._connection = path, connection
        self._idle: list[apsw.Connection] = []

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
        self, table: Table[Any], fields: Sequence[str], *parts: Where
    ) -> list[tuple[Any, ...]]:
        what, rows = quoted(fields), []
        for where in parts:
            rows += await self._all(*select(what, table, where))
        return rows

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
        return layout_of(table).restored(by, await self._long(sql, [*values, -1 if limit is None else limit]))

    async def disk_space(self) -> DiskSpace:
        return disk_space(self.path.resolve().parent)

    async def size(self) -> int:
        return int(
            (await self._all("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", []))[
                0
            ][0]
        )

    async def _all(self, sql: str, values: list[Any]) -> list[tuple[Any, ...]]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except apsw.Error as fault:
            raise self._unreadable(fault) from None

    async def _long(self, sql: str, values: list[Any]) -> list[tuple[Any, ...]]:
        """On a thread and a connection of its own, so it sees only what is committed."""
        try:
            connection = self._idle.pop() if self._idle else connect(self.path)
            try:
                connection.execute("PRAGMA cache_size = -2000")  # It reads each page once.
                return await in_thread(connection, sql, values)
            finally:
                if len(self._idle) < _MOST_IDLE:
                    self._idle.append(connection)
                else:
                    connection.close()
        except apsw.Error as fault:
            raise self._unreadable(fault) from None

    def _unreadable(self, fault: apsw.Error) -> StoreError:
        return StoreError(f"cannot read the store at {self.path}: {fault}")
