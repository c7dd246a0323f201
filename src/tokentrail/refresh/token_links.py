"""Looks a token's own links up again: additions become entries, and removals are dated."""

from __future__ import annotations

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from tokentrail.model.errors import ReadError
from tokentrail.model.history import Change
from tokentrail.model.retries import Scope
from tokentrail.model.revision import revise
from tokentrail.model.status import Status
from tokentrail.model.times import utc
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Entry, Priority
from tokentrail.platforms.link_fields import link_values
from tokentrail.recording.context import token_lock
from tokentrail.recording.ingest import ingest_locked
from tokentrail.recording.recorder import Recorder
from tokentrail.refresh.task import RefreshTask, TaskResult
from tokentrail.store.base import until_no_conflict
from tokentrail.store.query import CompareAndSwap, InsertIfAbsent, Op
from tokentrail.store.tables import CHANGES, ENTRIES

if TYPE_CHECKING:
    from tokentrail.sources.token_sources import TokenSources

_LOCK_WAIT_SECONDS = 2
_UNREAD = Scope(statuses=frozenset({Status.PENDING}), only_due=True)


class Listings:
    def __init__(self, recorder: Recorder, sources: TokenSources) -> None:
        self._recorder = recorder
        self._context = recorder.context
        self._sources = sources

    async def look_up(self, task: RefreshTask) -> TaskResult:
        try:
            profile = await self._sources.current_links(task.key)
        except ReadError as failure:
            return TaskResult("failed" if failure.attempted else "excused", str(failure), failure.retry_after)
        # No profile is no removal, and neither is one that holds only a picture.
        if profile is None or not profile.links:
            return TaskResult("sampled", served=[task])
        async with self._context.locks.hold(token_lock(task.key), _LOCK_WAIT_SECONDS) as won:
            if not won:
                return TaskResult("excused", "another worker holds the token")
            added, dated = await self._compare(profile)
        if added:
            await self._recorder.pending(task.key, _UNREAD)
        return TaskResult("sampled", served=[task], changes=added + dated)

    async def _compare(self, profile: TokenInput) -> tuple[int, int]:
        context, mint = self._context, profile.mint
        listed: dict[str, tuple[str, str]] = {}
        for field, raw, routed in link_values(profile.links, None):
            if routed.target:
                listed.setdefault(routed.target, (field, raw))
        if not listed:
            return 0, 0
        entries = await context.store.find(ENTRIES, {"mint": mint})
        # A link that the token already has, under any field, is not new.
        known = {target for entry in entries for target in (entry.target, entry.origin)}
        added = 0
        if links := [link for target, link in listed.items() if target not in known]:
            token_input = TokenInput(mint=mint, source=profile.source, links=links, complete=True)
            added = len((await ingest_locked(context, [token_input], Priority.RETRY)).entries) - len(entries)
        seen_at = utc(profile.seen_at or context.clock())
        return added, await until_no_conflict(partial(self._date_removals, mint, set(listed), seen_at))

    async def _date_removals(self, mint: str, listed: set[str], seen_at: datetime) -> int:
        now = self._context.clock()
        changes: dict[str, Change] = {}
        swaps: list[Op] = []
        for entry in await self._context.store.find(ENTRIES, {"mint": mint}):
            # A profile has no description, so it says nothing of the links in one.
            if entry.target is None or entry.field == "description":
                continue
            missing = listed.isdisjoint((entry.target, entry.origin))
            if missing != bool(entry.removed_at):
                after = revise(entry, now, {"removed_at": seen_at if missing else None}, seen_at)
                changes[entry.target] = _change(after, entry.target, seen_at, now)
                swaps.append(CompareAndSwap(ENTRIES, after, entry.version))
        await self._context.store.write(
            [*(InsertIfAbsent(CHANGES, each) for each in changes.values()), *swaps]
        )
        return len(changes)


def _change(entry: Entry, target: str, seen_at: datetime, now: datetime) -> Change:
    return Change(
        subject=entry.mint,
        type="token",
        observed_at=seen_at,
        kind="link_removed" if entry.removed_at else "link_added",
        field=target,
        old=entry.url if entry.removed_at else None,
        new=None if entry.removed_at else entry.url,
        platform=entry.platform,
        recorded_at=now,
    )
