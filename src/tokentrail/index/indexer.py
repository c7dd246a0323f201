"""Keeps the index in step with every write to the graph."""

import asyncio
import logging
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import repeat
from operator import attrgetter
from typing import TypeVar

from tokentrail.concurrency.batcher import Batcher
from tokentrail.index.key_counts import FEWEST_ROWS, outdated_counts, sum_uses
from tokentrail.index.keys import token_hash
from tokentrail.index.token_uses import TokenRows, uses_of
from tokentrail.index.totals import Written, outdated_totals, sum_totals, written_by
from tokentrail.model.errors import StoreError
from tokentrail.model.times import now, to_ms
from tokentrail.model.tokens import Entry, Link, Token
from tokentrail.model.uses import IndexTask, Use
from tokentrail.store.base import Store, StoreReads
from tokentrail.store.query import Delete, Insert, InsertIfAbsent, OneOf, Op, Upsert
from tokentrail.store.tables import ENTRIES, INDEX_TASKS, LINKS, MARKS, TOKENS, USES

T = TypeVar("T")
_SOURCES = {TOKENS: "mint", ENTRIES: "mint", LINKS: "mint", MARKS: "holder"}
"""The tables that the index is made from, and the field that says whose a row is."""
_AT_ONCE = 5000
_IN_A_TRANSACTION = 20_000
"""As many as `record` writes at once, so that all their rows go to the store in one sorted run."""
_ONE_ROW_IN = FEWEST_ROWS // 2
_ABANDONED_AFTER = timedelta(minutes=10)
_REST_PER_SECOND_SUMMED = 20
_SECONDS_BETWEEN_TOTALS = 20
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
        self._totals_due_at: float | None = None
        self._summing: asyncio.Task[None] | None = None

    async def write(self, ops: Sequence[Op]) -> None:
        store = self._store
        ops = [await self._by_owner(op) if isinstance(op, Delete) else op for op in ops]
        task = None if store.atomic else _task(*_touched(ops), written_by(ops))
        if not (task and (task.mints or task.contents or task.written)):
            await store.apply(ops)
            return
        await store.apply([InsertIfAbsent(INDEX_TASKS, task)])
        try:
            await store.apply(ops)
        except StoreError:
            # The operations before a fault or conflict are done.
            with suppress(StoreError):
                await self._tasks.ask((task, {}))
            raise
        await self._tasks.ask((task, _new_tokens(ops)))

    async def follow(self, transaction: StoreReads, ops: Sequence[Op]) -> list[Op]:
        mints, contents = _touched(ops)
        following = await self._outdated_totals(transaction, written_by(ops))
        new = _new_tokens(ops)
        for batch in _batches(mints | await _linking(transaction, contents), _IN_A_TRANSACTION):
            rows = await _unless_others_stored(transaction, {mint: new[mint] for mint in batch & new.keys()})
            rows |= await read_rows(transaction, batch - rows.keys())
            following += (await self._changes(transaction, batch, rows))[0]
        return following

    async def catch_up(self) -> None:
        """Indexes what any process has written and not indexed yet."""
        tasks = [] if self._store.atomic else await self._store.find(INDEX_TASKS, {})
        if tasks:
            await self._outdate_sums(tasks, await self._index(tasks, {}))
            # A younger task's writer may be alive, and not have changed the graph yet.
            if old := [each.id for each in tasks if now() - each.recorded_at > _ABANDONED_AFTER]:
                await self._store.apply([Delete(INDEX_TASKS, {"id": OneOf(old)})])

    async def refresh(self, mints: Collection[str], expected: dict[str, TokenRows] | None = None) -> None:
        """Makes these tokens' rows of the index right, whatever they are now.

        `expected` has the rows that some of the tokens most likely have, which spares the first of two reads.
        """
        store = self._store
        if store.atomic:
            task = _task(mints)
            await store.apply([Upsert(INDEX_TASKS, task), Delete(INDEX_TASKS, {"id": task.id})])
            return
        guessed = {mint: each for mint, each in (expected or {}).items() if mint in mints}
        rows = guessed | await read_rows(store, [mint for mint in mints if mint not in guessed])
        while True:
            ops, touched, gone = await self._changes(store, mints, rows)
            tasks = [_task(removed=gone[at : at + _AT_ONCE]) for at in range(0, len(gone), _AT_ONCE)]
            await store.apply([*(InsertIfAbsent(INDEX_TASKS, each) for each in tasks), *ops])
            # Meanwhile another worker may have summed the old rows, or have changed the graph again.
            outdated, latest = await asyncio.gather(
                outdated_counts(store, touched), read_rows(store, mints if ops or guessed else ())
            )
            await store.apply([*outdated, *(Delete(INDEX_TASKS, {"id": each.id}) for each in tasks)])
            if not (ops or guessed) or latest == rows:
                return
            rows, guessed = latest, {}

    async def close(self) -> None:
        await self._tasks.drained()
        if self._summing:
            self._summing.cancel()
            await asyncio.wait([self._summing])
        await self._sum_due(closing=True)

    async def _sum_due(self, *, closing: bool = False) -> None:
        try:
            if self._totals_due_at and (closing or self._totals_due_at < time.monotonic()):
                self._totals_due_at = time.monotonic() + _SECONDS_BETWEEN_TOTALS  # In case it is cancelled.
                await sum_totals(self._store)
                self._totals_due_at = None
            for keys in _batches(self._to_sum):
                await sum_uses(self._store, keys)
                self._to_sum.difference_update(keys)
        except StoreError as fault:
            _log.debug("uses were not summed, which only slows reads: %s", fault)
            self._to_sum.clear()
            self._totals_due_at = None

    async def _by_owner(self, op: Delete) -> Delete:
        """Names the owners of the rows that go, which cannot be looked up afterwards."""
        field = _SOURCES.get(op.table)
        if field is None or isinstance(op.where.get(field), str | OneOf):
            return op
        owners = {owner for (owner,) in await self._store.values(op.table, [field], op.where)}
        return Delete(op.table, {**op.where, field: OneOf(owners)})

    async def _carry_out(self, writes: list[tuple[IndexTask, dict[str, TokenRows]]]) -> list[None]:
        tasks = [task for task, _ in writes]
        await self._index(tasks, {mint: rows for _, new in writes for mint, rows in new.items()})
        await self._store.apply([Delete(INDEX_TASKS, {"id": OneOf([each.id for each in tasks])})])
        return [None] * len(tasks)

    async def _index(self, tasks: list[IndexTask], expected: dict[str, TokenRows]) -> set[str]:
        """Gives the mints that the tasks concern."""
        linking, outdated = await asyncio.gather(
            _linking(self._store, {key for task in tasks for key in task.contents}),
            self._outdated_totals(self._store, {each for task in tasks for each in task.written}),
        )
        await self._store.apply(outdated)
        mints = linking.union(*(task.mints for task in tasks))
        for batch in _batches(mints):
            await self.refresh(batch, expected)
        return mints

    async def _outdate_sums(self, tasks: list[IndexTask], mints: Collection[str]) -> None:
        """A killed writer may have changed the index, and left a sum that another worker made just before."""
        store = self._store
        for batch in _batches(mints):
            await store.apply(await outdated_counts(store, await _stored_uses(store, batch)))
        for task in tasks:
            await store.apply(await outdated_counts(store, task.removed))

    async def _outdated_totals(self, store: StoreReads, written: Collection[Written]) -> list[Op]:
        if written and self._totals_due_at is None:
            self._totals_due_at = time.monotonic() + _SECONDS_BETWEEN_TOTALS
            self._sum_soon()
        return await outdated_totals(store, written)

    async def _changes(
        self, store: StoreReads, mints: Collection[str], rows: dict[str, TokenRows]
    ) -> tuple[list[Op], list[Use], list[Use]]:
        """The writes that make the index agree with the rows, the uses that they touch, and those that go."""
        new = [use for each in rows.values() for use in uses_of(each)]
        changed: list[Use] = []
        gone: list[Use] = []
        outdated = []
        if stored := await _stored_uses(store, mints):
            wanted = dict(zip(map(_identity, new), new, strict=True))
            for use in stored:
                if (latest := wanted.pop(_identity(use), None)) != use and use.mint in mints:
                    outdated.append(use)
                    (changed if latest else gone).append(latest or use)
            new = list(wanted.values())
        # In the order of their keys, neighbours share pages of the database.
        new.sort(key=attrgetter("key"))
        touched = [*outdated, *changed, *new]
        ops = await outdated_counts(store, touched)
        ops += map(InsertIfAbsent, repeat(USES), new)
        ops += [Upsert(USES, use) for use in changed]
        ops += [Delete(USES, USES.key_of(use)) for use in gone]
        # A sample of the rows finds the much-used keys, without a count of every key.
        self._to_sum.update([use.key for use in touched if not (use.key ^ use.token) % _ONE_ROW_IN])
        if self._to_sum:
            self._sum_soon()
        return ops, touched, gone

    def _sum_soon(self) -> None:
        if self._summing is None or self._summing.done():
            self._summing = asyncio.create_task(self._sum_now_and_then())

    async def _sum_now_and_then(self) -> None:
        """An import in random order outdates most sums with each batch, so summing gets a fixed share of time."""
        rest = 1.0
        while self._to_sum or self._totals_due_at:
            await asyncio.sleep(rest)
            began = time.monotonic()
            await self._sum_due()
            rest = 1 + _REST_PER_SECOND_SUMMED * (time.monotonic() - began)


async def read_rows(store: StoreReads, mints: Collection[str]) -> dict[str, TokenRows]:
    if not mints:
        return {}
    where = {"mint": OneOf(mints)}
    found = await asyncio.gather(
        store.find(TOKENS, where), store.find(ENTRIES, where), store.find(LINKS, where)
    )
    return await by_token(store, *found)


async def by_token(
    store: StoreReads, tokens: Iterable[Token], entries: Iterable[Entry], links: Iterable[Link]
) -> dict[str, TokenRows]:
    """Groups the rows, and reads the marks that the tokens inherit."""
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


async def _stored_uses(store: StoreReads, mints: Collection[str]) -> list[Use]:
    return await store.find(USES, {"token": OneOf([*map(token_hash, mints)])})


def _task(
    mints: Collection[str] = (),
    contents: Collection[str] = (),
    written: Collection[Written] = (),
    removed: Collection[Use] = (),
) -> IndexTask:
    return IndexTask(
        id=secrets.token_hex(12),
        mints=[*mints],
        contents=[*contents],
        written=[*written],
        removed=[*removed],
        recorded_at=now(),
    )


def _new_tokens(ops: Sequence[Op]) -> dict[str, TokenRows]:
    """The tokens that the operations only insert, with their entries in the order of `read_rows`."""
    new, entries, others = {}, [], []
    for op in ops:
        if op.table is TOKENS and type(op) is Insert:
            new[op.row.mint] = TokenRows(op.row)
        elif op.table is ENTRIES and type(op) is InsertIfAbsent:
            entries.append(op.row)
        else:
            others.append(op)
    for mint in _touched(others)[0]:
        new.pop(mint, None)
    for entry in sorted(entries, key=attrgetter("id")):
        if entry.mint in new:
            new[entry.mint].entries.append(entry)
    return new


async def _unless_others_stored(store: StoreReads, new: dict[str, TokenRows]) -> dict[str, TokenRows]:
    """A write that raced with `prune` may have left entries or links of a token that now comes back."""
    if not new:
        return {}
    where = {"mint": OneOf(new)}
    stored = await store.plain_values(ENTRIES, ["recorded_at"], where)
    given = Counter(entry.recorded_at for rows in new.values() for entry in rows.entries)
    is_same = Counter(stored) == {(to_ms(at),): count for at, count in given.items()}
    return new if is_same and not await store.count(LINKS, where) else {}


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


def _batches(items: Collection[T], size: int = _AT_ONCE) -> list[set[T]]:
    listed = list(items)
    return [set(listed[start : start + size]) for start in range(0, len(listed), size)]
