"""The MongoDB store's reads."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pymongo.asynchronous.collection import AsyncCollection
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import PyMongoError

from tokentrail.disk import DiskSpace
from tokentrail.model.errors import StoreError
from tokentrail.store.base import StoreReads
from tokentrail.store.mongo.connection import reason_of
from tokentrail.store.mongo.documents import Document, filter_of, shape_of, sort_of, value_at
from tokentrail.store.mongo.pipelines import Pipelines, batching
from tokentrail.store.query import Range, Row, Table, Where

_WITHOUT_ID = {"_id": False}
_MOST_RANGES = 20
_ONE_TRIP_ROWS = 100_000
"""MongoDB's first batch is otherwise 101 rows, and a second trip fetches the rest."""


class MongoReads(StoreReads):
    def __init__(self, database: AsyncDatabase[Document], name: str) -> None:
        self.database = database
        self.name = name
        """The URL without its password."""
        self._collections: dict[str, AsyncCollection[Document]] = {}
        self._pipelines: Pipelines | None = None

    async def find(
        self,
        table: Table[Row],
        where: Where,
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Row]:
        documents = await self._documents(table, filter_of(where), _whole_rows(table), order, limit, offset)
        return list(map(shape_of(table).row, documents))

    async def scan(
        self, table: Table[Row], where: Where, order: Sequence[str] = (), batch: int = 1000
    ) -> AsyncIterator[list[Row]]:
        cursor = self._collection(table).find(
            filter_of(where), _whole_rows(table), sort=sort_of(order), batch_size=batch, allow_disk_use=True
        )
        with self._reading():
            async with cursor:
                while documents := await cursor.to_list(batch):
                    yield list(map(shape_of(table).row, documents))

    async def values(
        self,
        table: Table[Any],
        fields: Sequence[str],
        where: Where,
        order: Sequence[str] = (),
        limit: int | None = None,
    ) -> list[tuple[Any, ...]]:
        wanted = _WITHOUT_ID | dict.fromkeys(fields, True)
        documents = await self._documents(table, filter_of(where), wanted, order, limit)
        return [tuple([value_at(document, field) for field in fields]) for document in documents]

    async def plain_values(
        self, table: Table[Any], fields: Sequence[str], *parts: Where
    ) -> list[tuple[Any, ...]]:
        """The server makes each row a list, which takes a fraction of a document's time and memory."""
        times = shape_of(table).times
        row = [{"$toLong": f"${field}"} if field in times else f"${field}" for field in fields]
        reads = self._pipelines or batching(self._aggregate)
        stages = (
            [{"$match": each}, {"$project": _WITHOUT_ID | {"row": row}}] for each in _joined(table, parts)
        )
        found = await asyncio.gather(*(reads.ask((table.name, each)) for each in stages))
        return [tuple(document["row"]) for documents in found for document in documents]

    async def count(self, table: Table[Any], where: Where, distinct: Sequence[str] = ()) -> int:
        grouping = [{"$group": {"_id": _group_key(distinct)}}] if distinct else []
        counted = await self._aggregate(table.name, [_match(where), *grouping, {"$count": "n"}])
        return int(counted[0]["n"]) if counted else 0

    async def tally(
        self,
        table: Table[Any],
        by: Sequence[str],
        where: Where,
        distinct: str | None = None,
        limit: int | None = None,
    ) -> list[tuple[Any, ...]]:
        if limit == 0:
            return []
        names = list(_group_key(by))
        stages: list[Document] = [_match(where)]
        if distinct:
            known = {"$cond": [{"$eq": [f"$_id.f{len(by)}", None]}, 0, 1]}
            stages += [
                {"$group": {"_id": _group_key([*by, distinct])}},
                {"$group": {"_id": {name: f"$_id.{name}" for name in names}, "n": {"$sum": known}}},
            ]
        else:
            stages.append({"$group": {"_id": _group_key(by), "n": {"$sum": 1}}})
        stages.append({"$sort": {"n": -1} | {f"_id.{name}": 1 for name in names}})
        if limit is not None:
            stages.append({"$limit": limit})
        groups = await self._aggregate(table.name, stages)
        return [(*(value_at(group["_id"], name) for name in names), int(group["n"])) for group in groups]

    async def disk_space(self) -> DiskSpace | None:
        with self._reading():
            stats = await self.database.command("dbStats")
        total = int(stats.get("fsTotalSize", 0))
        return DiskSpace(total, total - int(stats["fsUsedSize"])) if total > 0 else None

    async def size(self) -> int:
        with self._reading():
            stats = await self.database.command("dbStats")
        return int(stats["storageSize"] + stats["indexSize"])

    async def _documents(
        self,
        table: Table[Any],
        terms: Document,
        wanted: dict[str, bool],
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Document]:
        if limit == 0:  # To MongoDB, 0 means no limit.
            return []
        if self._pipelines:
            steps = {"$match": terms, "$sort": dict(sort_of(order) or ()), "$skip": offset, "$limit": limit}
            stages = [{name: step} for name, step in steps.items() if step]
            return await self._pipelines.ask((table.name, [*stages, {"$project": wanted}]))
        with self._reading():
            return (
                await self._collection(table)
                .find(
                    terms,
                    wanted,
                    skip=offset,
                    limit=limit or 0,
                    sort=sort_of(order),
                    batch_size=_ONE_TRIP_ROWS,
                )
                .to_list()
            )

    async def _aggregate(self, collection: str, stages: list[Document]) -> list[Document]:
        with self._reading():
            cursor = await self.database[collection].aggregate(
                stages, allowDiskUse=True, batchSize=_ONE_TRIP_ROWS
            )
            return await cursor.to_list()

    def _collection(self, table: Table[Any]) -> AsyncCollection[Document]:
        if table.name not in self._collections:
            self._collections[table.name] = self.database[table.name]
        return self._collections[table.name]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except PyMongoError as fault:
            raise StoreError(f"cannot read the store at {self.name}: {reason_of(fault)}") from None


def _whole_rows(table: Table[Any]) -> dict[str, bool]:
    return _WITHOUT_ID | dict.fromkeys(table.unread, False)


def _joined(table: Table[Any], parts: Sequence[Where]) -> Iterator[Document]:
    """Parts that differ only in a range of the table's key become one filter, which costs the server less.

    Others stay apart, since under $or the planner would try every combination of their indexes.
    """
    leading = table.key[:2]
    ranges: list[Document] = []
    shared: Where = {}
    for where in parts:
        rest = {name: wanted for name, wanted in where.items() if name not in leading}
        is_range = isinstance(where.get(leading[0]), int) and isinstance(where.get(leading[-1]), Range)
        if is_range and (not ranges or rest == shared):
            ranges.append(filter_of({name: where[name] for name in leading}))
            shared = rest
        else:
            yield filter_of(where)
    for start in range(0, len(ranges), _MOST_RANGES):
        yield {"$or": ranges[start : start + _MOST_RANGES], **filter_of(shared)}


def _match(where: Where) -> Document:
    return {"$match": filter_of(where)}


def _group_key(fields: Sequence[str]) -> Document:
    return {f"f{at}": {"$ifNull": [f"${field}", None]} for at, field in enumerate(fields)}
