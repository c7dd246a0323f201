"""Group commit: writes that arrive together share one transaction and one flush to disk.

Statements run on the event loop, and only the commit, which waits for the disk, runs on a thread. SQLite
drops the GIL at every statement, so a writer thread would wait out the loop's time slice once per row.
"""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import apsw

from tokentrail.disk import disk_space
from tokentrail.model.errors import ConflictError, StoreError
from tokentrail.store.base import Follower
from tokentrail.store.query import CompareAndSwap, Delete, Insert, Op, Upsert
from tokentrail.store.sqlite.connection import connect
from tokentrail.store.sqlite.reads import SqliteReads
from tokentrail.store.sqlite.table_layout import Layout, layout_of, where_clause

Statement = tuple[str, Sequence[Sequence[Any]], Sequence[Insert | CompareAndSwap]]
"""SQL, the parameters of each run of it, and the operations if it is a conflict for one to change no row."""
Write = tuple[list[Statement], asyncio.Future[None], Sequence[Op]]
_GATHER_STEP_SECONDS = 0.001
_LONGEST_GATHER_SECONDS = 0.1
_FULL_GROUP = 96
_WARNING_SECONDS = 30
_CACHE_SECONDS = 5
"""The page cache is sized for imports. At a live rate it would only fill with pages that are never read again."""
_log = logging.getLogger(__name__)


class SqliteWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection = connect(path)
        # On a disk that is nearly full, `prune` needs the log to stay small.
        log_pages = disk_space(path.parent).free // 8 // self._connection.pragma("page_size")
        for pragma in ("temp_store = MEMORY", f"wal_autocheckpoint = {min(log_pages + 1, 8000)}"):
            self._connection.execute(f"PRAGMA {pragma}")
        self._connection.execute("PRAGMA journal_size_limit = 67108864")
        self._connection.execute("PRAGMA cache_size = -96000")
        self._connection.execute("PRAGMA busy_timeout = 0")
        self._follower: Follower | None = None
        self._queued: list[Write] = []
        self._cache_emptied = time.monotonic()
        self._flusher: asyncio.Task[None] | None = None

    async def write(self, ops: Sequence[Op], follower: Follower | None = None) -> None:
        self._follower = follower
        done = asyncio.get_running_loop().create_future()
        self._queued.append((_statements(ops), done, ops))
        if self._flusher is None or self._flusher.done():
            self._flusher = asyncio.create_task(self._flush())
        await done

    async def close(self) -> None:
        if self._flusher:
            await asyncio.wait([self._flusher])
        self._connection.close()

    async def _flush(self) -> None:
        while self._queued:
            group: list[Write] = []
            faults: list[StoreError | None]
            await self._gather()
            try:
                await self._begin()
                group, self._queued = self._queued, []
                faults = await self._apply_group(group)
                await self._follow(
                    [op for write, fault in zip(group, faults, strict=True) if not fault for op in write[2]]
                )
                await asyncio.to_thread(self._connection.execute, "COMMIT")
            except Exception as fault:  # noqa: BLE001 - each caller raises it
                if not group:
                    group, self._queued = self._queued, []
                faults = [StoreError(f"cannot write to the store at {self._path}: {fault}") for _ in group]
                self._roll_back()
            for (_, done, _), outcome in zip(group, faults, strict=True):
                if done.cancelled():
                    continue
                if outcome:
                    done.set_exception(outcome)
                else:
                    done.set_result(None)
            if time.monotonic() > self._cache_emptied + _CACHE_SECONDS:
                self._connection.release_memory()
                self._cache_emptied = time.monotonic()

    async def _follow(self, ops: list[Op]) -> None:
        if self._follower:
            derived = await self._follower.follow(SqliteReads(self._path, self._connection), ops)
            if fault := self._apply(_statements(derived)):
                raise fault

    async def _gather(self) -> None:
        """A commit costs as much as many writes, so it waits while more keep coming. A lone write never waits."""
        deadline = time.monotonic() + _LONGEST_GATHER_SECONDS
        before = 1
        while before < len(self._queued) < _FULL_GROUP and time.monotonic() < deadline:
            before = len(self._queued)
            # The more have come, the surer it is that a lull is only a lull.
            await asyncio.sleep(_GATHER_STEP_SECONDS * (1 + before // 4))

    async def _begin(self, group: Sequence[Write] = ()) -> None:
        """Outwaits any other writer, for as long as a caller still waits for its write."""
        warn_at = time.monotonic() + _WARNING_SECONDS
        while True:
            try:
                self._connection.execute("BEGIN IMMEDIATE")
            except apsw.BusyError:
                if all(done.cancelled() for _, done, _ in (*group, *self._queued)):
                    raise
                if time.monotonic() > warn_at:
                    _log.warning("another program holds the write lock on %s: waiting for it", self._path)
                    warn_at += _WARNING_SECONDS
                await asyncio.sleep(0.002)
            else:
                return

    def _roll_back(self) -> None:
        # After some faults, such as a full disk, SQLite has done so itself.
        if self._connection.in_transaction:
            self._connection.execute("ROLLBACK")

    async def _apply_group(self, group: list[Write]) -> list[StoreError | None]:
        """A savepoint copies each page that is touched. Conflicts are rare, so the first try has none."""
        if not any(self._apply(statements) for statements, _, _ in group):
            return [None] * len(group)
        self._roll_back()
        await self._begin(group)
        return [self._apply_whole(statements) for statements, _, _ in group]

    def _apply_whole(self, statements: list[Statement]) -> StoreError | None:
        """All of them, or on a conflict none. The rest of the transaction stands."""
        self._connection.execute("SAVEPOINT one")
        if fault := self._apply(statements):
            self._connection.execute("ROLLBACK TO one")
        self._connection.execute("RELEASE one")
        return fault

    def _apply(self, statements: list[Statement]) -> StoreError | None:
        execute = self._connection.cursor().executemany
        try:
            for sql, parameters, strict in statements:
                execute(sql, self._each_changing(parameters, strict) if strict else parameters)
        except ConflictError as conflict:
            return conflict
        except (OverflowError, UnicodeError, TypeError, apsw.TooBigError) as cause:
            return StoreError(f"cannot store a row: {cause}")
        return None

    def _each_changing(
        self, parameters: Sequence[Sequence[Any]], ops: Sequence[Insert | CompareAndSwap]
    ) -> Iterator[Sequence[Any]]:
        """Checks each run as it ends. A total of changes would count those of a user's triggers too."""
        changes = self._connection.changes
        for values, op in zip(parameters, ops, strict=True):
            yield values
            if not changes():
                key = " ".join(map(str, op.table.key_of(op.row).values()))
                raise ConflictError(f"{op.table.name} already holds another version of {key}")


def _statements(ops: Sequence[Op]) -> list[Statement]:
    """Neighbours of one kind and table share a statement."""
    statements: list[Statement] = []
    for (_, table), run in groupby(ops, attrgetter("__class__", "table")):
        try:
            statements += _run_statements(layout_of(table), list(run))
        except (UnicodeError, RecursionError, TypeError) as fault:
            raise StoreError(f"cannot store a row of {table.name}: {fault}") from None
    return statements


def _run_statements(layout: Layout, run: list[Any]) -> Iterator[Statement]:
    first = run[0]
    if isinstance(first, Delete):
        for clause, values in (where_clause(op.where) for op in run):
            yield f"DELETE FROM {layout.table.name}{clause}", [values], ()
    elif isinstance(first, CompareAndSwap):
        yield layout.compare_and_swap, [(*layout.parameters(op.row), op.version) for op in run], run
    else:
        sql = layout.upsert if isinstance(first, Upsert) else layout.insert_if_absent
        yield (
            sql,
            list(map(layout.parameters, map(attrgetter("row"), run))),
            run if isinstance(first, Insert) else (),
        )
