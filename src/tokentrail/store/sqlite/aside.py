"""Long reads, on a thread of their own, so that SQLite works on another core while Python goes on.

A thread must win the interpreter back for each row that it fetches, so SQLite joins the rows into one JSON list.
One thread is enough: SQLite's threads share a lock on memory, and two busy ones are slower than one.
"""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import apsw
import msgspec

from tokentrail.store.base import Store
from tokentrail.store.query import Op, Row, Table, Where
from tokentrail.store.sqlite.connection import connect
from tokentrail.store.sqlite.layout import layout_of, quoted, select
from tokentrail.store.sqlite.reads import SqliteReads

_decode_rows = msgspec.json.Decoder(list[tuple[Any, ...]]).decode


class Aside(SqliteReads):
    def __init__(self, path: Path, store: Store) -> None:
        self.path, self._store = path, store
        self._thread = ThreadPoolExecutor(1, "tokentrail-read")
        self._connection: apsw.Connection | None = None

    async def write(self, ops: Sequence[Op]) -> None:
        await self._store.write(ops)

    async def backup(self, path: Path) -> None:
        await self._store.backup(path)

    async def reclaim(self) -> None:
        await self._store.reclaim()

    async def find(
        self,
        table: Table[Row],
        where: Where,
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Row]:
        if order or limit is not None or offset:
            return await self._store.find(table, where, order, limit, offset)
        layout = layout_of(table)
        return list(map(layout.decode, await self.plain_values(table, layout.fields, where)))

    async def plain_values(
        self, table: Table[Any], fields: Sequence[str], where: Where
    ) -> list[tuple[Any, ...]]:
        if not layout_of(table).fits_json(fields):
            return await self._store.plain_values(table, fields, where)
        joined = f"CAST(json_group_array(json_array({quoted(fields)})) AS BLOB)"
        ((rows,),) = await self._all(*select(joined, table, where))
        return _decode_rows(rows)

    async def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        if self._connection:
            self._connection.close()

    async def _all(self, sql: str, values: list[Any]) -> list[tuple[Any, ...]]:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._fetch, sql, values)
        except apsw.Error as fault:
            raise self._unreadable(fault) from None

    def _fetch(self, sql: str, values: list[Any]) -> list[tuple[Any, ...]]:
        self._connection = self._connection or connect(self.path)
        return self._connection.execute(sql, values).fetchall()
