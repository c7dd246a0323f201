"""The store on one machine."""

import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

import apsw

from tokentrail.disk import advice_if_full
from tokentrail.model.errors import StoreError
from tokentrail.model.progress import Progress
from tokentrail.model.uses import IndexState, Use
from tokentrail.store.base import Store
from tokentrail.store.query import Op
from tokentrail.store.sqlite.connection import connect, prepare, shared_with_stdlib
from tokentrail.store.sqlite.index_load import load_index
from tokentrail.store.sqlite.maintenance import backup, reclaim
from tokentrail.store.sqlite.migration import migrate_if_old
from tokentrail.store.sqlite.reads import SqliteReads
from tokentrail.store.sqlite.writer import SqliteWriter


class SqliteStore(SqliteReads, Store):
    atomic = True

    def __init__(self, path: Path) -> None:
        with ExitStack() as stack:
            stack.enter_context(shared_with_stdlib(path))
            super().__init__(path, stack.enter_context(closing(connect(path))))
            self._writer = SqliteWriter(path)
            self._opened = stack.pop_all()

    @classmethod
    async def open(cls, path: str | Path, *, create: bool = True) -> Self:
        path = Path(path).expanduser().resolve()  # noqa: ASYNC240
        try:
            await migrate_if_old(path)
            prepare(path, create=create)
            return cls(path)
        except (apsw.Error, sqlite3.Error, OSError) as fault:
            raise StoreError(f"cannot open the store at {path}: {fault}{advice_if_full(path)}") from None

    async def apply(self, ops: Sequence[Op]) -> None:
        if ops:
            await self._writer.write(ops, self.follower)

    async def load_index(self, uses: AsyncIterator[list[Use]], state: IndexState, progress: Progress) -> None:
        await load_index(self.path, uses, state, progress)

    async def backup(self, path: Path) -> None:
        await backup(self.path, path)

    def empty_cache(self) -> None:
        self._connection.release_memory()

    async def reclaim(self) -> None:
        await reclaim(self.path)

    async def close(self) -> None:
        await self._writer.close()
        while self._idle:
            self._idle.pop().close()
        self._opened.close()
