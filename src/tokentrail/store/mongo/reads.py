"""The MongoDB store's reads."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from pymongo.asynchronous.collection import AsyncCollection
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import PyMongoError

from tokentrail.disk import DiskSpace
from tokentrail.model.errors import StoreError
from tokentrail.store.base import Store
from tokentrail.store.mongo.connection import reason_of
from tokentrail.store.mongo.documents import Document, filter_of, shape_of, sort_of, value_at
from tokentrail.store.query import Row, Selection, Table, Where

_WITHOUT_ID = {"_id": False}
_ONE_TRIP_ROWS = 100_000
"""MongoDB's first batch is otherwise 101 rows, and a second trip fetches the rest."""
_PLAIN_ROWS = 10_000


class MongoReads(Store):
    def __init__(self, database: AsyncDatabase[Document], name: str) -> None:
        self.database = database
        self.name = name
        """The URL without its password."""
        self._collections: dict[str, AsyncCollection[Document]] = {}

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
        documents = await self._documents(table, _index_filter(table, where, order), wanted, order, limit)
        return [tuple([value_at(document, field) for field in fields]) for document in documents]

    async def plain_values(
        self, table: Table[Any], fields: Sequence[str], where: Where
    ) -> list[tuple[Any, ...]]:
        """The server makes each row a list, which takes a fraction of a document's time and memory."""
        times = shape_of(table).times
        row = [{"$toLong": f"${field}"} if field in times else f"${field}" for field in fields]
        stages = [_match(table, where), {"$project": _WITHOUT_ID | {"row": row}}]
        rows: list[tuple[Any, ...]] = []
        with self._reading():
            async with await self._collection(table).aggregate(stages, batchSize=_PLAIN_ROWS) as cursor:
                while documents := await cursor.to_list(_PLAIN_ROWS):
                    rows += [tuple(document["row"]) for document in documents]
        return rows

    async def count(self, table: Table[Any], where: Where, distinct: Sequence[str] = ()) -> int:
        grouping = [{"$group": {"_id": _group_key(distinct)}}] if distinct else []
        counted = await self._aggregate(table, [_match(table, where), *grouping, {"$count": "n"}])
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
        stages: list[Document] = [_match(table, where)]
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
        groups = await self._aggregate(table, stages)
        return [(*(value_at(group["_id"], name) for name in names), int(group["n"])) for group in groups]

    async def union(
        self, selections: Sequence[Selection], fields: Sequence[str], limit: int | None, offset: int = 0
    ) -> list[tuple[Any, ...]]:
        parts: Sequence[Iterable[tuple[Any, ...]]]
        if limit is None:
            parts = await asyncio.gather(*(self.values(table, fields, where) for table, where in selections))
        else:
            parts = await asyncio.gather(*(self._first(*each, fields, offset + limit) for each in selections))
        return sorted({row for part in parts for row in part})[offset:][:limit]

    async def count_union(
        self, selections: Sequence[Selection], fields: Sequence[str], without: Sequence[Selection] = ()
    ) -> int:
        wanted: Document = _WITHOUT_ID | {fields[-1]: True}
        parts = [
            (table, [_match(table, where), {"$project": projection}])
            for each, projection in ((selections, wanted), (without, wanted | {"out": {"$literal": True}}))
            for table, where in each
        ]
        (table, stages), *others = parts
        stages += [{"$unionWith": {"coll": other.name, "pipeline": pipeline}} for other, pipeline in others]
        group = {"_id": f"${fields[-1]}"}
        if without:
            stages += [{"$group": group | {"out": {"$max": "$out"}}}, {"$match": {"out": None}}]
        else:
            stages.append({"$group": group})
        stages.append({"$count": "n"})
        counted = await self._aggregate(table, stages)
        return int(counted[0]["n"]) if counted else 0

    async def disk_space(self) -> DiskSpace | None:
        with self._reading():
            stats = await self.database.command("dbStats")
        total = int(stats.get("fsTotalSize", 0))
        return DiskSpace(total, total - int(stats["fsUsedSize"])) if total > 0 else None

    async def size(self) -> int:
        with self._reading():
            stats = await self.database.command("dbStats")
        return int(stats["storageSize"] + stats["indexSize"])

    async def _first(
        self, table: Table[Any], where: Where, fields: Sequence[str], count: int
    ) -> set[tuple[Any, ...]]:
        """At least the first so many distinct values. An index gives them in order, repeats and all."""
        limit = 3 * count
        while True:
            rows = await self.values(table, fields, where, fields, limit)
            if len(distinct := set(rows)) >= count or len(rows) < limit:
                return distinct
            limit *= 4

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

    async def _aggregate(self, table: Table[Any], stages: list[Document]) -> list[Document]:
        with self._reading():
            cursor = await self._collection(table).aggregate(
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


def _match(table: Table[Any], where: Where) -> Document:
    return {"$match": _index_filter(table, where)}


def _index_filter(table: Table[Any], where: Where, order: Sequence[str] = ()) -> Document:
    """An index keeps its order only past a plain null, so one that comes before the order's fields stays plain."""
    ordered = {name.removeprefix("-") for name in order}
    leading = {
        name for index in table.indexes for name, following in pairwise(index.fields) if following in ordered
    }
    return filter_of(where, shape_of(table).times - leading)


def _group_key(fields: Sequence[str]) -> Document:
    return {f"f{at}": {"$ifNull": [f"${field}", None]} for at, field in enumerate(fields)}
