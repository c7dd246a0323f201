"""Removes whole tokens, with the objects and archived copies that no other token links."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from tokentrail.index.keys import token_hash
from tokentrail.model.history import SubjectType
from tokentrail.model.objects import ObjectType
from tokentrail.model.page_url import normalise_url
from tokentrail.model.progress import Progress
from tokentrail.model.times import to_ms
from tokentrail.model.uses import NEVER
from tokentrail.model.working_state import KeyValue
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.recording.coverage_writes import record_pruned
from tokentrail.store.base import Store
from tokentrail.store.query import Delete, InsertIfAbsent, OneOf, Range, Table, Upsert, Where, beginning
from tokentrail.store.tables import (
    CHANGES,
    DATA_TABLES,
    ENTRIES,
    KEY_VALUES,
    LINKS,
    OBJECTS,
    PENDING_LOOKUPS,
    READS,
    TOKENS,
    USES,
)

ARCHIVED = "archived copies"
_UNFINISHED = "prune:"
_TOKENS_A_ROUND = 2000
_OWNERS_A_WRITE = 100
"""A delete needs room in the log for each page that it touches, and the disk may be nearly full."""


class _Round(Struct):
    """Stored before the first delete, so that the next prune finishes a round that was cut short."""

    mints: list[str]
    objects: dict[ObjectType, set[str]]
    targets: dict[str, set[str]]
    """With the addresses by which the archive may know each."""


def rows_of(table: Table[Any], type: SubjectType) -> tuple[str, Where] | None:
    """The field that names a row's token or object, and what else such a row must match.

    A row with a `mint` is that token's. A row with a `type` belongs to its subject, holder or object.
    """
    fields = table.row.__struct_fields__
    if "mint" in fields:
        return ("mint", {}) if type == "token" else None
    if type != "token" and table is OBJECTS[type]:
        return "key", {}
    owner = next((name for name in ("subject", "holder", "object") if name in fields), None)
    return (owner, {"type": type}) if owner and "type" in fields else None


async def count_tokens(store: Store, before: datetime) -> int:
    old = sum([await store.count(TOKENS, where) for where in _launched(before)])
    return old - len(await _still_linking(store, before))


async def prune_tokens(
    store: Store,
    archive: EvidenceArchive,
    before: datetime,
    now: datetime,
    progress: Progress = lambda stage, done, total: None,
) -> dict[str, int]:
    """Tokens that launched before that time, or were recorded before it if their launch is unknown.

    A token that has added a link or a redirect since then stays. The answer is the rows deleted, by collection.
    """
    pruner, total = _TokenPruner(store, archive), await count_tokens(store, before)
    for row in await store.find(KEY_VALUES, {"key": beginning(_UNFINISHED)}):
        await pruner.finish(msgspec.convert(row.value, _Round))
    if total:
        # First: without it, the earliest token that is left would be called the first to use its links.
        await record_pruned(store, min(before, now), now)
    async for mints in _rounds(store, before):
        progress("Pruning", pruner.rows[TOKENS.name], total)
        await pruner.finish(await pruner.begin(mints))
    if (space := await store.disk_space()) and not space.usable:
        await store.reclaim()  # Each of the archive's files is copied to be compacted.
    await asyncio.to_thread(archive.compact)
    return dict(+pruner.rows)


def _launched(before: datetime) -> list[Where]:
    return [{"launched_at": Range(lt=before)}, {"launched_at": None, "recorded_at": Range(lt=before)}]


async def _still_linking(store: Store, before: datetime) -> set[str]:
    """They rank after the pruned period, so without them another token would be called a certain first."""
    added = {"kind": "link_added", "observed_at": Range(ge=before)}
    mints = sorted({mint for (mint,) in await store.values(CHANGES, ["subject"], added)})
    kept = set()
    for start in range(0, len(mints), _TOKENS_A_ROUND):
        tokens = await store.get_many(TOKENS, mints[start : start + _TOKENS_A_ROUND])
        kept |= {each.mint for each in tokens.values() if (each.launched_at or each.recorded_at) < before}
    # A link that began to redirect ranks from then as well, and only the index knows that.
    for where in _launched(before):
        async for old in store.scan(TOKENS, where):
            late = {
                "token": OneOf({token_hash(each.mint) for each in old}),
                "ranked_at": Range(ge=to_ms(before), lt=NEVER),
            }
            kept |= {mint for (mint,) in await store.values(USES, ["mint"], late)}
    return kept


async def _rounds(store: Store, before: datetime) -> AsyncIterator[list[str]]:
    kept = await _still_linking(store, before)
    for where in _launched(before):
        while True:
            found = await store.values(TOKENS, ["mint"], where, limit=_TOKENS_A_ROUND + len(kept))
            if not (mints := [mint for (mint,) in found if mint not in kept]):
                break
            yield mints[:_TOKENS_A_ROUND]
    # Mints that no source ever knew have events, and no token.
    async for lookups in store.scan(PENDING_LOOKUPS, {}):
        old = {each.mint for each in lookups if each.recorded_at < before}
        if unknown := old - (await store.get_many(TOKENS, old)).keys():
            yield sorted(unknown)


class _TokenPruner:
    def __init__(self, store: Store, archive: EvidenceArchive) -> None:
        self._store = store
        self._archive = archive
        self.rows: Counter[str] = Counter()

    async def begin(self, mints: list[str]) -> _Round:
        round, theirs = _Round(mints, defaultdict(set), defaultdict(set)), {"mint": OneOf(mints)}
        for type, key, target in await self._store.values(LINKS, ["type", "object", "target"], theirs):
            round.objects[type].add(key)
            round.targets.setdefault(target, set())
        for entry in await self._store.find(ENTRIES, theirs):
            for target in filter(None, (entry.target, entry.origin)):
                round.targets[target].update(filter(None, [normalise_url(entry.url or "")]))
        value = msgspec.json.decode(msgspec.json.encode(round))
        await self._store.write([Upsert(KEY_VALUES, KeyValue(key=_UNFINISHED + mints[0], value=value))])
        return round

    async def finish(self, round: _Round) -> None:
        store = self._store
        await self._delete("token", round.mints)
        # A cached read would link the next token to an object that is no longer stored.
        await store.write([Delete(READS, {"target": OneOf(list(round.targets))})])
        for type, keys in round.objects.items():
            unlinked = keys - await self._used(LINKS, "object", keys, {"type": type})
            deleted = await self._delete(type, unlinked)
            # The recorder may have linked one of them meanwhile.
            linked = await self._used(LINKS, "object", unlinked, {"type": type})
            await store.write([op for key in linked for op in reversed(deleted[key])])
        unused = set(round.targets)
        for table, field in ((ENTRIES, "target"), (ENTRIES, "origin"), (LINKS, "target")):
            unused -= await self._used(table, field, unused, {})
        names = unused.union(*(round.targets[each] for each in unused))
        self.rows[ARCHIVED] += await asyncio.to_thread(self._archive.forget_targets, names)
        await store.write([Delete(KEY_VALUES, {"key": _UNFINISHED + round.mints[0]})])

    async def _used(self, table: Table[Any], field: str, values: set[str], where: Where) -> set[str]:
        return {
            value for value, _ in await self._store.tally(table, [field], {field: OneOf(values), **where})
        }

    async def _delete(self, type: SubjectType, owners: Collection[str]) -> dict[str, list[InsertIfAbsent]]:
        """Against the order of writing, so that what is left at any moment is a state that reads can open.

        The answer would put each owner's rows back.
        """
        undo: dict[str, list[InsertIfAbsent]] = defaultdict(list)
        for table in reversed(DATA_TABLES):
            if not (owned := rows_of(table, type)):
                continue
            (field, where), first = owned, table.key[0]
            by_owner = defaultdict(list)
            for row in await self._store.find(table, {field: OneOf(owners), **where}):
                by_owner[getattr(row, field)].append(row)
                undo[getattr(row, field)].append(InsertIfAbsent(table, row))
                self.rows[table.name] += 1
            found = sorted(by_owner)
            for start in range(0, len(found), _OWNERS_A_WRITE):
                some = found[start : start + _OWNERS_A_WRITE]
                # The key narrows the delete where no index starts with the owner.
                by_key = {first: OneOf({getattr(row, first) for each in some for row in by_owner[each]})}
                await self._store.write([Delete(table, {**by_key, field: OneOf(some), **where})])
        return undo
