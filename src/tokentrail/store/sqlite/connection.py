"""Opens the database file, and makes or checks its schema.

APSW brings its own SQLite. Python's is the system's, and up to 3.51.2 a race between a checkpoint and another
process's commit can corrupt the file (the "WAL-reset bug" of sqlite.org/wal.html).
"""

import asyncio
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from tokentrail.model.errors import StoreError
from tokentrail.store.base import FORMAT_VERSION
from tokentrail.store.sqlite.table_layout import layout_of
from tokentrail.store.sqlite.views import create_views
from tokentrail.store.tables import TABLES

APPLICATION_ID = int.from_bytes(b"ttrl")
BUSY_SECONDS = 60
# Without `fullfsync`, macOS reports a flush while the data is still in the drive's cache.
_PRAGMAS = ("cache_size = -24000", "synchronous = FULL", "fullfsync = ON")


def connect(path: Path, *, create: bool = False) -> apsw.Connection:
    flags = apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
    connection = apsw.Connection(str(path), flags, statementcachesize=512)
    connection.set_busy_timeout(BUSY_SECONDS * 1000)
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    return connection


@contextmanager
def shared_with_stdlib(path: Path) -> Iterator[None]:
    """Lets the same process query the file with Python's `sqlite3`, as a notebook would.

    File locks belong to the process, so that copy of SQLite cannot see APSW's. On closing its last connection it
    would delete the write-ahead log and drop our locks. With this one open, no other is its last.
    """
    with closing(
        sqlite3.connect(f"{path.as_uri()}?mode=ro", BUSY_SECONDS, uri=True, check_same_thread=False)
    ) as idle:
        idle.execute("PRAGMA user_version").fetchall()
        yield


async def in_thread(connection: apsw.Connection, sql: str, values: Sequence[Any] = ()) -> list[Any]:
    """Runs a long statement. If the caller is cancelled, the statement has stopped before the caller goes on."""
    running = asyncio.get_running_loop().run_in_executor(
        None, lambda: connection.execute(sql, values).fetchall()
    )
    try:
        return await asyncio.shield(running)
    finally:
        while not running.done():
            connection.interrupt()
            await asyncio.wait([running], timeout=0.05)
        running.exception()


def prepare(path: Path, *, create: bool) -> None:
    if not create and not path.exists():
        raise StoreError(f"there is no store at {path}: record something first, or name one with --db")
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    with closing(connect(path, create=create)) as connection:
        if _is_empty(connection):
            _create(connection)
        if connection.pragma("application_id") != APPLICATION_ID:
            raise StoreError(f"{path} is a database of another program, and was left as it is")
        if (version := connection.pragma("user_version")) > FORMAT_VERSION:
            raise StoreError(f"{path} has format {version}, from a later tokentrail: upgrade to open it")


def _create(connection: apsw.Connection) -> None:
    connection.pragma("auto_vacuum", "INCREMENTAL")
    switch_to_wal(connection)
    connection.execute("BEGIN IMMEDIATE")
    if _is_empty(connection):
        create_tables(connection)
        for table in TABLES:
            for statement in layout_of(table).create_indexes():
                connection.execute(statement)
    connection.execute("COMMIT")


def create_tables(connection: apsw.Connection) -> None:
    for table in TABLES:
        connection.execute(layout_of(table).create_table())
    for view in create_views():
        connection.execute(view)
    connection.pragma("application_id", APPLICATION_ID)
    connection.pragma("user_version", FORMAT_VERSION)


def switch_to_wal(connection: apsw.Connection) -> None:
    # When two processes make the store at once, SQLite reports busy here without using its own time-out.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.pragma("journal_mode", "WAL")
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _is_empty(connection: apsw.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").get is None
