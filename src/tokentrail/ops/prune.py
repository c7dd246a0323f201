"""Removes chosen data, and leaves a store that every read still opens."""

import asyncio
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from tokentrail.model.errors import InputError
from tokentrail.model.history import handle_mark, own_mark
from tokentrail.model.objects import Account, AnyObject, Venue, inferred_key
from tokentrail.model.revision import Revised, amend
from tokentrail.model.route import Route
from tokentrail.model.times import Clock
from tokentrail.model.times import now as wall_clock
from tokentrail.model.tokens import Link
from tokentrail.model.working_state import Read
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.ops.prune_tokens import ARCHIVED
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.platforms.routing import route
from tokentrail.refresh.pruned import remember_pruned
from tokentrail.store.base import Store, until_no_conflict
from tokentrail.store.query import CompareAndSwap, Delete, OneOf, Range, Table, Where
from tokentrail.store.tables import (
    ACCOUNTS,
    CHANGES,
    CONTENTS,
    KEY_VALUES,
    LINKS,
    MARKS,
    METRIC_RANKS,
    OBJECTS,
    READS,
    SCHEDULE,
    SERIES,
    VENUES,
)

R = TypeVar("R", bound=Revised)
Emptied = TypeVar("Emptied", bound=AnyObject)
_KEEP_READS = timedelta(days=2)


async def sweep_working_state(store: Store, now: datetime) -> None:
    await store.write(
        [
            Delete(KEY_VALUES, {"expires_at": Range(lt=now)}),
            Delete(READS, {"recorded_at": Range(lt=now - _KEEP_READS)}),
        ]
    )


async def prune_platform(
    store: Store,
    platform: str,
    before: datetime,
    *,
    texts: bool = False,
    dry_run: bool = True,
    archive: EvidenceArchive | None = None,
) -> dict[str, int]:
    """Every count that was observed before that time. With `texts`, also all of an object not seen since.

    The answer is the rows deleted or rewritten, by collection.
    """
    pruner = _Pruner(store, dry_run)
    await pruner.delete(SERIES, {"platform": platform, "observed_at": Range(lt=before)})
    await pruner.rewrite(LINKS, {"platform": platform}, partial(_link_without_counts, before=before))
    await pruner.forget_reads(
        lambda read: any(each.platform == platform and each.observed_at < before for each in read.sightings)
    )

    def pruned(row: AnyObject) -> AnyObject:
        if texts and _last_seen(row) < before:
            return _emptied(row)
        old = row.metrics_at and row.metrics_at < before
        return amend(row, metrics_latest=None, metrics_at=None) if old else row

    for table in OBJECTS.values():
        await pruner.rewrite(table, {"platform": platform}, pruned)
    if texts:
        edits = OneOf(["edited", "site_changed"])
        await pruner.delete(CHANGES, {"platform": platform, "kind": edits, "observed_at": Range(lt=before)})
    if pruner.rows:
        await pruner.delete(METRIC_RANKS, {"platform": platform})
    # A post's raw reply holds its counts. A site's copy holds only text.
    if archive and (texts or platform != "web"):
        await pruner.forget_copies(archive, partial(archive.forget_platform, platform, before))
    return dict(pruner.rows)


async def find_account(store: Store, name: str, platform: str | None = None) -> Account:
    """By key, URL or @handle. Raises InputError unless exactly one account answers to it."""
    name = name.strip()
    if account := await store.get(ACCOUNTS, name):
        return account
    routed = None if name.startswith("@") else route(name)
    if isinstance(routed, Route) and routed.kind == "account":
        marks = [handle_mark(routed.platform, (routed.id or "").lstrip("@"))]
        linked = await store.values(LINKS, ["object"], {"target": routed.target, "root": True})
        keys = [f"{routed.platform}:{routed.id}", *(key for (key,) in linked)]
    else:
        marks = [handle_mark(each, name.lstrip("@")) for each in PLATFORMS if platform in (None, each)]
        keys = []
    keys += [
        key for (key,) in await store.values(MARKS, ["holder"], {"mark": OneOf(marks), "type": "account"})
    ]
    found = await store.get_many(ACCOUNTS, keys)
    accounts = [account for account in found.values() if account.joined_to not in found]
    if not accounts:
        raise InputError(f"no stored account answers to {name[:200]}")
    if len(accounts) > 1:
        listed = ", ".join(sorted(f"{account.key} (@{account.handle})" for account in accounts))
        raise InputError(f"{name[:200]} has named more than one account. Give one of these keys: {listed}")
    return accounts[0]


async def prune_account(
    store: Store,
    account: Account,
    *,
    dry_run: bool = True,
    clock: Clock = wall_clock,
    archive: EvidenceArchive | None = None,
) -> dict[str, int]:
    """Its posts stay as empty rows, so that the tokens which link them are still counted."""
    pruner = _Pruner(store, dry_run)
    spellings = [inferred_key(account.platform, each.value) for each in account.handles]
    twins = (await store.get_many(ACCOUNTS, spellings)).values()
    keys = {account.key, *(twin.key for twin in twins if twin.joined_to == account.key)}
    posts: set[str] = set()
    async for rows in store.scan(CONTENTS, {"platform": account.platform}):
        posts.update(row.key for row in rows if row.creator in keys)

    if not dry_run:
        # First, since the refresh may be running. A provider that gives no id names it by a handle.
        await remember_pruned(store, "account", {*keys, *spellings}, clock())
        await remember_pruned(store, "content", posts, clock())
    await pruner.forget_reads(
        lambda read: any(each.object in keys or each.object in posts for each in read.sightings)
    )
    if archive:
        await pruner.forget_copies(archive, partial(archive.forget_objects, {*keys, *spellings, *posts}))
    for type, named in (("content", OneOf(posts)), ("account", OneOf(keys))):
        await pruner.delete(SCHEDULE, {"object": named, "type": type})
        await pruner.delete(SERIES, {"object": named, "type": type})
        await pruner.delete(CHANGES, {"subject": named, "type": type})
        await pruner.delete(MARKS, {"holder": named, "type": type})
    await pruner.delete(CHANGES, {"field": OneOf(keys), "kind": "ownership"})
    await pruner.delete(MARKS, {"mark": OneOf([own_mark("account", key) for key in keys])})
    await pruner.rewrite(LINKS, {"object": OneOf(posts), "type": "content"}, _link_without_counts)
    await pruner.delete(LINKS, {"object": OneOf(keys), "type": "account"})
    # What leads to the rest goes last, so that a run that was cut short can be run again with the key.
    await pruner.rewrite(
        CONTENTS, {"key": OneOf(posts)}, lambda post: _without_creator(_emptied(post), url=None)
    )
    await pruner.rewrite(
        VENUES,
        {"platform": account.platform},
        lambda row: _without_creator(row) if row.creator in keys else row,
    )
    await pruner.delete(ACCOUNTS, {"key": OneOf(keys)})
    return dict(pruner.rows)


class _Pruner:
    def __init__(self, store: Store, dry_run: bool) -> None:
        self._store = store
        self._dry_run = dry_run
        self.rows: Counter[str] = Counter()

    async def delete(self, table: Table[Any], where: Where) -> None:
        if count := await self._store.count(table, where):
            self.rows[table.name] += count
            if not self._dry_run:
                await self._store.write([Delete(table, where)])

    async def forget_reads(self, holds_some: Callable[[Read], bool]) -> None:
        async for reads in self._store.scan(READS, {}):
            await self.delete(READS, {"target": OneOf([read.target for read in reads if holds_some(read)])})

    async def forget_copies(self, archive: EvidenceArchive, forget: Callable[..., int]) -> None:
        if count := await asyncio.to_thread(forget, dry_run=self._dry_run):
            self.rows[ARCHIVED] += count
            if not self._dry_run:
                await asyncio.to_thread(archive.compact)

    async def rewrite(self, table: Table[R], where: Where, change: Callable[[R], R]) -> None:
        """`change` gives the row itself when it has nothing to lose."""
        async for rows in self._store.scan(table, where):
            if touched := [row for row in rows if change(row) is not row]:
                self.rows[table.name] += len(touched)
                if not self._dry_run:
                    await until_no_conflict(partial(self._swap, table, touched, change))

    async def _swap(self, table: Table[R], rows: list[R], change: Callable[[R], R]) -> None:
        """From the rows as they stand now, since the service may be running."""
        keys = {tuple(table.key_of(row).values()) for row in rows}
        first = table.key[0]
        ops = []
        for row in await self._store.find(table, {first: OneOf({key[0] for key in keys})}):
            if tuple(table.key_of(row).values()) in keys and (after := change(row)) is not row:
                ops.append(CompareAndSwap(table, replace(after, version=row.version + 1), row.version))
        await self._store.write(ops)


def _link_without_counts(link: Link, before: datetime | None = None) -> Link:
    old = before is None or link.observed_at < before
    # A revision holds the counts of an earlier attempt, which are older still.
    revisions = [
        replace(each, was=each.was | {"metrics": None})
        if each.was.get("metrics") and _is_old(each.was, before)
        else each
        for each in link.revisions
    ]
    if revisions == link.revisions and not (old and link.metrics):
        return link
    return replace(link, metrics=None if old else link.metrics, revisions=revisions)


def _is_old(was: dict[str, Any], before: datetime | None) -> bool:
    return before is None or "observed_at" not in was or datetime.fromisoformat(was["observed_at"]) < before


def _last_seen(row: AnyObject) -> datetime:
    dated = [each.observed_at or each.at for each in row.revisions]
    return max(row.observed_at, row.metrics_at or row.observed_at, *dated)


def _emptied(row: Emptied) -> Emptied:
    """A stub: which object it is, whose, and whether it is gone."""
    kept = [
        "key",
        "platform",
        "url",
        "identity",
        "status",
        "observed_at",
        "source_ref",
        "recorded_at",
        "version",
    ]
    if isinstance(row, Account):
        kept += ["handle", "handles", "created_at", "unavailable", "joined_to"]
    elif isinstance(row, Venue):
        kept += ["subtype", "handle", "created_at", "creator"]
    else:
        kept += ["subtype", "published_at", "creator", "venue", "parent"]
    revisions = [
        replace(each, was=was)
        for each in row.revisions
        if (was := {name: old for name, old in each.was.items() if name in kept})
    ]
    emptied: Any = type(row)(stub=True, revisions=revisions, **{name: getattr(row, name) for name in kept})
    return row if emptied == row else emptied


def _without_creator(row: Any, **cleared: None) -> Any:
    """A post's address may spell its author's handle."""
    gone = {"creator", *cleared}
    revisions = [
        replace(each, was={name: old for name, old in each.was.items() if name not in gone})
        for each in row.revisions
    ]
    return replace(row, creator=None, revisions=revisions, **cleared)
