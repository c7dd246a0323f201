"""Copies one store into another by writing whatever differs, so a second run carries on from the first."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime
from operator import attrgetter
from typing import Any

import msgspec

from tokentrail.coordination.leases import LEASE_KEY
from tokentrail.coordination.shared_limits import LIMIT_KEY
from tokentrail.model.errors import StoreError
from tokentrail.model.progress import Progress
from tokentrail.model.times import utc
from tokentrail.model.working_state import KeyValue
from tokentrail.store.base import Store
from tokentrail.store.query import Delete, Insert, Op, Table, Upsert
from tokentrail.store.tables import DATA_TABLES, KEY_VALUES

_UNFINISHED = "copy:unfinished"
_BATCH = 2000
_PASSES = 3


async def refuse_if_half_copied(store: Store) -> None:
    if note := await store.get(KEY_VALUES, _UNFINISHED):
        raise StoreError(f"this store is an unfinished copy of {note.value}: run `tokentrail copy` again")


async def copy_store(source: Store, source_name: str, to: Store, progress: Progress) -> dict[str, int]:
    """The rows of each table, once a whole pass over both stores has found them equal."""
    await refuse_if_half_copied(source)
    begun = await to.get(KEY_VALUES, _UNFINISHED)
    if begun and begun.value != source_name:
        raise StoreError(f"the destination is an unfinished copy of another store, {begun.value}")
    if not begun and any([await to.find(table, {}, limit=1) for table in DATA_TABLES]):
        same = _Pass(source, to, progress, "Comparing")
        if await same.finds_a_difference():
            raise StoreError("the destination holds other data, and was left as it is: copy to a new one")
        return same.rows
    if not begun:
        await to.write([Insert(KEY_VALUES, KeyValue(key=_UNFINISHED, value=source_name))])
    for number in range(_PASSES):
        current = _Pass(source, to, progress, "Checking" if number else "Copying")
        if not await current.write_differences():
            await to.write([Delete(KEY_VALUES, {"key": _UNFINISHED})])
            return current.rows
    raise StoreError(f"{source_name} keeps changing: stop its workers, and run this again to finish the copy")


class _Pass:
    def __init__(self, source: Store, to: Store, progress: Progress, stage: str) -> None:
        self._source = source
        self._to = to
        self._progress = progress
        self._stage = stage
        self.rows = {table.name: 0 for table in DATA_TABLES}

    async def finds_a_difference(self) -> bool:
        for table in DATA_TABLES:
            async with aclosing(self._differences(table)) as ops:
                if await anext(ops, None):
                    return True
        return False

    async def write_differences(self) -> int:
        written = 0
        for table in DATA_TABLES:
            batch: list[Op] = []
            async with aclosing(self._differences(table)) as ops:
                async for op in ops:
                    batch.append(op)
                    written += 1
                    if len(batch) == _BATCH:
                        await self._to.write(batch)
                        batch = []
            await self._to.write(batch)
        return written

    async def _differences(self, table: Table[Any]) -> AsyncGenerator[Op, None]:
        """Walks both stores side by side. Each orders text by code point, as Python does."""
        key, total = attrgetter(*table.key), await self._source.count(table, {})
        async with aclosing(_rows(self._source, table)) as wanted, aclosing(_rows(self._to, table)) as stored:
            theirs = await anext(stored, None)
            async for row in wanted:
                if not self.rows[table.name] % _BATCH:
                    self._progress(f"{self._stage} {table.name}", self.rows[table.name], total)
                self.rows[table.name] += 1
                while theirs and key(theirs) < key(row):
                    yield Delete(table, table.key_of(theirs))
                    theirs = await anext(stored, None)
                if theirs is None or key(theirs) != key(row):
                    yield Insert(table, row)
                    continue
                if theirs != row and _to_the_millisecond(theirs) != _to_the_millisecond(row):
                    yield Upsert(table, row)
                theirs = await anext(stored, None)
            while theirs:
                yield Delete(table, table.key_of(theirs))
                theirs = await anext(stored, None)


async def _rows(store: Store, table: Table[Any]) -> AsyncGenerator[Any, None]:
    async for batch in store.scan(table, {}, table.key, _BATCH):
        for row in batch:
            if table is not KEY_VALUES or not row.key.startswith((_UNFINISHED, LEASE_KEY, LIMIT_KEY)):
                yield row


def _to_the_millisecond(value: Any) -> Any:
    """As MongoDB keeps it."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    if isinstance(value, list | tuple):
        return [_to_the_millisecond(each) for each in value]
    return utc(value) if isinstance(value, datetime) else value
