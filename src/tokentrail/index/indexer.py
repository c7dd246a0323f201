"""Keeps the index in step with every write to the graph."""

import asyncio
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import timedelta
from operator import attrgetter
from typing import TypeVar

from tokentrail.concurrency.batcher import Batcher
from tokentrail.index.counts import FEWEST_ROWS, outdated_counts, sum_uses
from tokentrail.index.keys import token_hash
from tokentrail.index.uses import TokenRows, uses_of
from tokentrail.model.errors import StoreError
from tokentrail.model.times import now
from tokentrail.model.uses import IndexTask, Use
from tokentrail.store.base import Store, StoreReads
from tokentrail.store.query import Delete, OneOf, Op, Upsert
from tokentrail.store.tables import ENTRIES, INDEX_TASKS, LINKS, MARKS, TOKENS, USES

T = TypeVar("T")
_SOURCES = {TOKENS: "mint", ENTRIES: "mint", LINKS: "mint", MARKS: "holder"}
"""The tables that the index is made from, and the field that says whose a row is."""
_AT_ONCE = 1000
_ABANDONED_AFTER = timedelta(minutes=10)
_REST_PER_SECOND_SUMMED = 20
_identity = attrgetter("key", "ranked_at", "token", "part")
_log = logging.getLogger(__name__)


class Indexer:
    """On SQLite the index changes in the graph's own transaction.

    MongoDB may have none. There a task is stored first, and whoever finds it after a crash carries it out.
    """

    def __init__(self, store: Store) -> None:
        store.follower = self
        self._store = store.batched()
        self._tasks = Batcher(self._carry_out)
        self._to_sum: set[int] = set()
        self._summing: asyncio.Task[None] | None = None

    async def write(self, ops: Sequence[Op]) -> None:
        store = self._store
        ops = [await self._by_owner(op) if isinstance(op, Delete) else op for op in ops]
        mints, contents = ((), ()) if store.atomic else _touched(ops)
        if not (mints or contents):
            await store.apply(ops)
            return
        task = _task(mints, contents)
        await store.apply([Upsert(INDEX_TASKS, task)])
        try:
            await store.apply(ops)
        except StoreError:
            # The operations before a fault or conflict are done.
            with suppress(StoreError):
                await self._tasks.ask(task)
            raise
        await self._tasks.ask(task)

    async def follow(self, transaction: StoreReads, ops: Sequence[Op]) -> list[Op]:
        mints, contents = _touched(ops)
        following: list[Op] = []
        for batch in _batches(mints | await _linking(transaction, contents)):
            changes, _ = await self._changes(transaction, batch, await read_rows(transaction, batch))
            following += changes
        return following

    async def catch_up(self) -> None:
        """Indexes what any process has written and not indexed yet."""
        tasks = [] if self._store.atomic else await self._store.find(INDEX_TASKS, {})
        if tasks:
            await self._index(tasks)
            # A younger task's writer may be alive, and not have changed the graph yet.
            if old := [each.id for each in tasks if now() - each.recorded_at > _ABANDONED_AFTER]:
                await self._store.apply([Delete(INDEX_TASKS, {"id": OneOf(old)})])

    async def refresh(self, mints: Collection[str]) -> None:
        """Makes these tokens' rows of the index right, whatever they are now."""
        store = self._store
        if store.atomic:
            task = _task(mints, ())
            await store.apply([Upsert(INDEX_TASKS, task), Delete(INDEX_TASKS, {"id": task.id})])
            return
        rows = await read_rows(store, mints)
        while True:
            ops, touched = await self._changes(store, mints, rows)
            await store.apply(ops)
            # Meanwhile another worker may have summed the old rows, or have changed the graph again.
            outdated, latest = await asyncio.gather(
                outdated_counts(store, touched), read_rows(store, mints if ops else ())
            )
            await store.apply(outdated)
            if not ops or latest == rows:
                return
            rows = latest

    async def close(self) -> None:
        await self._tasks.drained()
        if self._summing:
            self._summing.cancel()
            await asyncio.wait([self._summing])
        await self.sum_due()

    async def sum_due(self) -> None:
        try:
            for keys in _batches(self._to_sum):
                await sum_uses(self._store, keys)
                self._to_sum.difference_update(keys)
        except StoreError as fault:
            _log.debug("uses were not summed, which only slows reads: %s", fault)
            self._to_sum.clear()

    async def _by_owner(self, op: Delete) -> Delete:
        """Names the owners of the rows that go, which cannot be looked up afterwards."""
        field = _SOURCES.get(op.table)
        if field is None or isinstance(op.where.get(field), str | OneOf):
            return op
        owners = {owner for (owner,) in await self._store.values(op.table, [field], op.where)}
        return Delete(op.table, {**op.where, field: OneOf(owners)})

    async def _carry_out(self, tasks: list[IndexTask]) -> list[None]:
        await self._index(tasks)
        await self._store.apply([Delete(INDEX_TASKS, {"id": OneOf([each.id for each in tasks])})])
        return [None] * len(tasks)

    async def _index(self, tasks: list[IndexTask]) -> None:
        mints = {mint for task in tasks for mint in task.mints}
        mints |= await _linking(self._store, {key for task in tasks for key in task.contents})
        for batch in _batches(mints):
            await self.refresh(batch)

    async def _changes(
        self, store: StoreReads, mints: Collection[str], rows: dict[str, TokenRows]
    ) -> tuple[list[Op], list[Use]]:
        """The writes that make the index agree with the rows, and the uses that they add or remove."""
        wanted = {_identity(use): use for each in rows.values() for use in uses_of(each)}
        stale = []
        for use in await store.find(USES, {"token": OneOf([token_hash(mint) for mint in mints])}):
            if wanted.get(_identity(use)) == use:
                del wanted[_identity(use)]
            elif use.mint in mints:
                stale.append(use)
        touched = [*stale, *wanted.values()]
        ops = await outdated_counts(store, touched)
        # In the order of their keys, neighbours share pages of the database.
        ops += [Upsert(USES, wanted[identity]) for identity in sorted(wanted)]
        ops += [Delete(USES, USES.key_of(use)) for use in stale if _identity(use) not in wanted]
        # A sample of the rows finds the much-used keys, without a count of every key.
        self._to_sum.update(use.key for use in touched if not (use.key ^ use.token) % (FEWEST_ROWS // 2))
        if self._to_sum and (self._summing is None or self._summing.done()):
            self._summing = asyncio.create_task(self._sum_now_and_then())
        return ops, touched

    async def _sum_now_and_then(self) -> None:
        """An import in random order outdates most sums with each batch, so summing gets a fixed share of time."""
        rest = 1.0
        while self._to_sum:
            await asyncio.sleep(rest)
            began = time.monotonic()
            await self.sum_due()
            rest = 1 + _REST_PER_SECOND_SUMMED * (time.monotonic() - began)


async def read_rows(store: StoreReads, mints: Collection[str]) -> dict[str, TokenRows]:
    if not mints:
        return {}
    where = {"mint": OneOf(mints)}
    tokens, entries, links = await asyncio.gather(
        store.find(TOKENS, where), store.find(ENTRIES, where), store.find(LINKS, where)
    )
    rows = {token.mint: TokenRows(token) for token in tokens}
    linking = defaultdict(list)
    for entry in sorted(entries, key=attrgetter("id")):
        if entry.mint in rows:
            rows[entry.mint].entries.append(entry)
    for link in sorted(links, key=attrgetter(*LINKS.key)):
        if link.mint in rows:
            rows[link.mint].links.append(link)
            if link.type == "content":
                linking[link.object].append(rows[link.mint])
    marks = await store.find(MARKS, {"holder": OneOf(linking), "type": "content"}) if linking else []
    for mark in sorted(marks, key=attrgetter("holder", "mark")):
        for each in linking[mark.holder]:
            each.marks.append(mark)
    return rows


def _task(mints: Collection[str], contents: Collection[str]) -> IndexTask:
    return IndexTask(id=secrets.token_hex(12), mints=[*mints], contents=[*contents], recorded_at=now())


def _touched(ops: Sequence[Op]) -> tuple[set[str], set[str]]:
    """The mints whose rows the operations change, and the contents whose marks they change."""
    mints: set[str] = set()
    contents: set[str] = set()
    for op in ops:
        if op.table is INDEX_TASKS and isinstance(op, Upsert):
            mints.update(op.row.mints)
        elif field := _SOURCES.get(op.table):
            owners = contents if op.table is MARKS else mints
            if isinstance(op, Delete):
                named = op.where[field]
                owners.update(named.values if isinstance(named, OneOf) else [named])
            elif op.table is not MARKS or op.row.type == "content":
                owners.add(getattr(op.row, field))
    return mints, contents


async def _linking(store: StoreReads, contents: Collection[str]) -> set[str]:
    where = {"object": OneOf(contents), "type": "content"}
    return {mint for (mint,) in await store.values(LINKS, ["mint"], where)} if contents else set()


def _batches(items: Collection[T]) -> list[set[T]]:
    listed = list(items)
    return [set(listed[start : start + _AT_ONCE]) for start in range(0, len(listed), _AT_ONCE)]
