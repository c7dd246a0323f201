"""The store for many workers. It needs no transactions, so a standalone server will do."""

import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, Self

from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import OperationFailure, PyMongoError

from tokentrail.concurrency.batcher import Batcher
from tokentrail.model.errors import StoreError
from tokentrail.model.progress import Progress
from tokentrail.model.uses import IndexState, Use
from tokentrail.store.base import Store
from tokentrail.store.mongo.connection import connect, prepare, reason_of
from tokentrail.store.mongo.documents import Document
from tokentrail.store.mongo.index_load import load_index
from tokentrail.store.mongo.pipelines import batching
from tokentrail.store.mongo.reads import MongoReads
from tokentrail.store.mongo.writer import MongoWriter
from tokentrail.store.query import OneOf, Op, Row, Table, Where
from tokentrail.store.servers import public_name
from tokentrail.store.tables import TABLES

_log = logging.getLogger(__name__)


class MongoStore(MongoReads, Store):
    atomic = False

    def __init__(self, database: AsyncDatabase[Document], name: str) -> None:
        super().__init__(database, name)
        self._writer = MongoWriter(database, name)
        self._lookups: dict[tuple[str, ...], Batcher[tuple[str, ...], list[Any]]] = {}

    @classmethod
    async def open(cls, url: str, *, create: bool = True) -> Self:
        name = public_name(url, "db")
        store = cls(connect(url, name), name)
        try:
            await prepare(store.database, name, create=create)
        except BaseException as fault:
            await store.close()
            if isinstance(fault, PyMongoError):
                raise StoreError(f"cannot open the store at {name}: {reason_of(fault)}") from None
            raise
        return store

    def batched(self) -> Self:
        store = copy(self)
        store._pipelines = batching(self._aggregate)
        return store

    async def apply(self, ops: Sequence[Op]) -> None:
        await self._writer.write(ops)

    async def find(
        self,
        table: Table[Row],
        where: Where,
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Row]:
        """Look-ups by a key, or by its first fields, share one query: the driver's cost is for each query."""
        fields = table.key[: len(where)]
        key = tuple([value for name in fields if type(value := where.get(name)) is str and value.isascii()])
        if (
            not key
            or len(key) != len(where)
            or order
            or limit is not None
            or offset
            or table.unread
            or self._pipelines
        ):
            return await super().find(table, where, order, limit, offset)
        if (batch_key := (table.name, *fields)) not in self._lookups:
            self._lookups[batch_key] = Batcher(partial(self._look_up, table, fields))
        return await self._lookups[batch_key].ask(key)

    async def load_index(self, uses: AsyncIterator[list[Use]], state: IndexState, progress: Progress) -> None:
        try:
            await load_index(self.database, uses, state, progress)
        except PyMongoError as fault:
            raise StoreError(f"cannot index the store at {self.name}: {reason_of(fault)}") from None

    async def backup(self, path: Path) -> None:
        from tokentrail.store.mongo.backup import backup

        await backup(self, path)

    async def reclaim(self) -> None:
        try:
            existing = await self.database.list_collection_names()
            for table in TABLES:
                if table.name in existing:
                    await self.database.command("compact", table.name, force=True)
        except OperationFailure as fault:  # The usual `readWrite` role may not compact.
            _log.warning(
                "MongoDB did not compact, and keeps the freed space for new rows: %s", reason_of(fault)
            )
        except PyMongoError as fault:
            raise StoreError(f"cannot compact the store at {self.name}: {reason_of(fault)}") from None

    async def close(self) -> None:
        await self._writer.close()
        for lookups in list(self._lookups.values()):
            await lookups.drained()
        await self.database.client.close()

    async def _look_up(
        self, table: Table[Row], fields: tuple[str, ...], keys: list[tuple[str, ...]]
    ) -> list[list[Row]]:
        where = {name: OneOf({key[at] for key in keys}) for at, name in enumerate(fields)}
        found: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        for row in await super().find(table, where, table.key):
            found[tuple([getattr(row, name) for name in fields])].append(row)
        # Two callers may ask for one row, and either may change what it gets.
        return [[copy(row) for row in found.get(key, ())] for key in keys]
