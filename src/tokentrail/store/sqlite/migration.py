"""Migrates a file of format 1, which kept each row as JSON in a `doc` column.

The new store is built beside the old, then copied over it in one transaction. A kill or a full disk therefore
leaves the old store as it was. Renaming would be cheaper, but is unsafe under a process that is opening the file.
"""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import apsw
import msgspec

from tokentrail.model.errors import StoreError
from tokentrail.model.progress import DISPLAY, Progress
from tokentrail.model.revision import Revised
from tokentrail.store.migration import FORMAT_1_TABLES, UNUSED_MARKS, WAITING, announce, in_use
from tokentrail.store.query import Table
from tokentrail.store.sqlite.connection import APPLICATION_ID, BUSY_SECONDS, connect, create_tables, in_thread
from tokentrail.store.sqlite.table_layout import layout_of, quoted
from tokentrail.store.tables import KEY_VALUES, MARKS, TABLES
from tokentrail.store.unproven_gone import UNCHECKED

_BATCH_ROWS = 5000
_BATCH_PAGES = 5000
_CLOSING_SECONDS = 3
"""For a process that has the file open only to look at its format."""


async def migrate_if_old(path: Path) -> None:
    """Returns once the file is not of format 1, whether this process migrated it or another did."""
    scratch = path.with_name(f"{path.name}-migration")
    if _is_old(path) is False:
        _remove_leftover(scratch)
        return
    with DISPLAY.get()() as progress:
        since = time.monotonic()
        while (old := _is_old(path)) is not False:
            if old and await _migrate(path, scratch, progress):
                return
            if old is None and scratch.exists():
                progress(WAITING, 0, None)
                since = time.monotonic()
            elif time.monotonic() - since > (_CLOSING_SECONDS if old else BUSY_SECONDS):
                raise (
                    in_use(path, "another program has it open")
                    if old
                    else apsw.BusyError("database is locked")
                )
            await asyncio.sleep(random.uniform(0.02, 0.2))


def _is_old(path: Path) -> bool | None:
    """None while another process has the file to itself."""
    if not path.exists():
        return False
    with closing(apsw.Connection(str(path), apsw.SQLITE_OPEN_READWRITE)) as connection:
        connection.set_busy_timeout(200)
        try:
            return _has_format_1(connection)
        except apsw.BusyError:
            return None


def _has_format_1(connection: apsw.Connection) -> bool:
    return (connection.pragma("user_version"), connection.pragma("application_id")) == (1, APPLICATION_ID)


def _remove_leftover(scratch: Path) -> None:
    if scratch.exists():
        scratch.unlink(missing_ok=True)


async def _migrate(path: Path, scratch: Path, progress: Progress) -> bool:
    """False if another process has the file open: in WAL mode even an idle one holds a lock that bars ours."""
    with closing(apsw.Connection(str(path), apsw.SQLITE_OPEN_READWRITE)) as old:
        try:
            old.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT").fetchall()
        except apsw.BusyError:
            return False
        if not _has_format_1(old):
            return True
        announce(path)
        size = old.pragma("page_count") * old.pragma("page_size")
        old.execute("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        try:
            _remove_leftover(scratch)
            with closing(connect(scratch, create=True)) as new:
                await _build(old, new, progress)
                await _copy_over(old, new, progress)
        except (apsw.Error, OSError, msgspec.MsgspecError, OverflowError) as fault:
            room = f". It may need {size / 1e6:,.0f} MB of free disk"
            advice = room if isinstance(fault, (apsw.FullError, apsw.IOError, OSError)) else ""
            raise StoreError(
                f"cannot migrate the store at {path}, which was left as it is: {fault}{advice}"
            ) from None
        finally:
            _remove_leftover(scratch)
    return True


async def _build(old: apsw.Connection, new: apsw.Connection, progress: Progress) -> None:
    new.execute(
        f"PRAGMA page_size = {old.pragma('page_size')}; PRAGMA auto_vacuum = INCREMENTAL; "
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -100000; BEGIN"
    ).fetchall()
    create_tables(new)
    tables = [table for table in TABLES if table.name in FORMAT_1_TABLES]
    done, total = 0, sum(old.execute(f"SELECT count(*) FROM {_kept(table)}").get for table in tables)
    for table in tables:
        layout, upgraded = layout_of(table), _upgrader(table)
        order = quoted(table.key) if table.clustered else "rowid"
        with closing(old.execute(f"SELECT CAST(doc AS BLOB) FROM {_kept(table)} ORDER BY {order}")) as docs:
            while rows := [layout.parameters(upgraded(doc)) for (doc,) in islice(docs, _BATCH_ROWS)]:
                new.executemany(layout.insert, rows)
                progress(f"Migrating {table.name}", done := done + len(rows), total)
                await asyncio.sleep(0)
    new.execute(layout_of(KEY_VALUES).insert, layout_of(KEY_VALUES).parameters(UNCHECKED))
    for done, table in enumerate(TABLES):
        progress(f"Indexing {table.name}", done, len(TABLES))
        for statement in layout_of(table).create_indexes():
            await in_thread(new, statement)
    _keep_users_tables(old, new)
    new.execute("COMMIT")


def _kept(table: Table[Any]) -> str:
    return f"marks WHERE mark NOT GLOB '{UNUSED_MARKS}*'" if table is MARKS else table.name


def _upgrader(table: Table[Any]) -> Callable[[bytes], Any]:
    decode = msgspec.json.Decoder(table.row).decode
    if not issubclass(table.row, Revised):
        return decode
    fields = set(table.row.__struct_fields__)

    def upgraded(doc: bytes) -> Any:
        row = decode(doc)
        for revision in row.revisions:
            for name in revision.was.keys() - fields:
                del revision.was[name]
        return row

    return upgraded


def _keep_users_tables(old: apsw.Connection, new: apsw.Connection) -> None:
    """Tables and views that users made in the file, with their indexes and triggers."""
    shadows = {name for _, name, kind, *_ in old.execute("PRAGMA table_list") if kind == "shadow"}
    schema: list[Any] = old.execute(
        "SELECT type, name, tbl_name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid"
    ).fetchall()
    for kind, name, owner, sql in schema:
        if owner in FORMAT_1_TABLES or owner in shadows:
            continue
        new.execute(sql)
        if kind == "table":
            table = '"{}"'.format(name.replace('"', '""'))
            marks = ", ".join("?" for _ in old.execute(f"PRAGMA table_info({table})"))
            new.executemany(f"INSERT INTO {table} VALUES ({marks})", old.execute(f"SELECT * FROM {table}"))


async def _copy_over(old: apsw.Connection, new: apsw.Connection, progress: Progress) -> None:
    with old.backup("main", new, "main") as copy:
        while not copy.step(_BATCH_PAGES):
            progress("Writing the store", copy.page_count - copy.remaining, copy.page_count)
            await asyncio.sleep(0)
