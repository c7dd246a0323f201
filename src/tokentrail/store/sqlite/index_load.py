"""Fills the index in one transaction. The rows are sorted first, so that each page is written once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path

import apsw

from tokentrail.model.errors import StoreError
from tokentrail.model.progress import Progress
from tokentrail.model.times import now, to_ms
from tokentrail.model.uses import IndexState, Use
from tokentrail.store.migration import WAITING, index_in_use, worker_at_work
from tokentrail.store.sqlite.connection import connect, in_thread
from tokentrail.store.sqlite.table_layout import layout_of, quoted
from tokentrail.store.tables import INDEX_STATE, INDEX_TABLES, KEY_VALUES, USES

_LIVE_WORKER = f"SELECT min(key) FROM {KEY_VALUES.name} WHERE key GLOB 'worker:*' AND expires_at > ?"


async def load_index(
    path: Path, uses: AsyncIterator[list[Use]], state: IndexState, progress: Progress
) -> None:
    """The write lock is held throughout, so the graph does not change while `uses` reads it."""
    states = layout_of(INDEX_STATE)
    try:
        with closing(connect(path)) as connection:
            await _begin(connection, progress)
            versions = connection.execute(f"SELECT version FROM {INDEX_STATE.name}").fetchall()
            if versions == [(state.version,)]:
                return
            # A worker that keeps an older index could not write to the new one, and would stop recording.
            if versions and (worker := connection.execute(_LIVE_WORKER, [to_ms(now())]).get):
                raise index_in_use(worker_at_work(worker))
            await _replace_tables(connection, uses, progress)
            connection.execute(states.insert, states.parameters(state))
            await in_thread(connection, "COMMIT")
    except apsw.Error as fault:
        raise StoreError(f"cannot index the store at {path}, which was left as it is: {fault}") from None


async def _begin(connection: apsw.Connection, progress: Progress) -> None:
    connection.set_busy_timeout(0)
    while True:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except apsw.BusyError:
            progress(WAITING, 0, None)
            await asyncio.sleep(0.02)
        else:
            return


async def _replace_tables(
    connection: apsw.Connection, uses: AsyncIterator[list[Use]], progress: Progress
) -> None:
    layout = layout_of(USES)
    connection.execute(f"CREATE TEMP TABLE unsorted ({layout.stored})")
    async for batch in uses:
        connection.executemany(f"INSERT INTO unsorted {layout.values}", map(layout.parameters, batch))
    progress("Sorting the index", 0, None)
    for table in INDEX_TABLES:
        await in_thread(connection, f"DROP TABLE IF EXISTS {table.name}; {layout_of(table).create_table()}")
    in_order = f"SELECT * FROM unsorted ORDER BY {quoted(USES.key)}"
    await in_thread(connection, f"INSERT INTO {USES.name} ({layout.stored}) {in_order}")
    for table in INDEX_TABLES:
        for statement in layout_of(table).create_indexes():
            await in_thread(connection, statement)
