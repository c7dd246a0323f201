"""Streams rows with no read left open between batches.

An open read keeps SQLite from recycling the write-ahead log, so a paused `export | less` would fill the disk.
"""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw

from tokentrail.store.query import Table, Where
from tokentrail.store.sqlite.connection import connect, in_thread
from tokentrail.store.sqlite.table_layout import layout_of, quoted, select, where_clause

Rows = list[tuple[Any, ...]]


async def scan(
    path: Path, table: Table[Any], where: Where, order: Sequence[str], batch: int
) -> AsyncGenerator[Rows, None]:
    with closing(connect(path)) as connection:
        if not where and tuple(order) == table.key[: len(order)] and not set(table.key) & set(table.unread):
            batches = _in_key_order(connection, table, batch)
        else:
            picked = ", ".join(f"[{name}] AS k{at}" for at, name in enumerate(_address(table)))
            sql, values = select(picked, table, where, order)
            await in_thread(connection, f"CREATE TEMP TABLE picked AS {sql}", values)
            batches = _picked(connection, table, where, batch)
        for rows in batches:
            yield rows
            await asyncio.sleep(0)


def _in_key_order(connection: apsw.Connection, table: Table[Any], batch: int) -> Iterator[Rows]:
    key, size = quoted(table.key), len(table.key)
    after = ""
    last: tuple[Any, ...] = ()
    while rows := connection.execute(
        f"SELECT {layout_of(table).selected} FROM {table.name} {after} ORDER BY {key} LIMIT {batch}", last
    ).fetchall():
        yield rows
        after, last = f"WHERE ({key}) > ({', '.join('?' * size)})", rows[-1][:size]


def _picked(connection: apsw.Connection, table: Table[Any], where: Where, batch: int) -> Iterator[Rows]:
    """The rows that the temporary table points to, if they still match."""
    clause, values = where_clause(where)
    same = " AND ".join(f"row.[{name}] = k{at}" for at, name in enumerate(_address(table)))
    unindexed = "" if table.clustered else "NOT INDEXED"
    sql = (
        f"SELECT {layout_of(table).selected} FROM picked CROSS JOIN {table.name} AS row {unindexed} "
        f"ON picked.rowid > ? AND picked.rowid <= ? AND {same}{clause} ORDER BY picked.rowid"
    )
    for start in range(0, connection.execute("SELECT max(rowid) FROM picked").get or 0, batch):
        if rows := connection.execute(sql, [start, start + batch, *values]).fetchall():
            yield rows


def _address(table: Table[Any]) -> Sequence[str]:
    return table.key if table.clustered else ["rowid"]
