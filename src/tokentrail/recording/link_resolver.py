"""Takes a token's entries that share a target through to a status: follow, read or reuse, store."""

from collections import Counter
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from tokentrail.model.errors import DeferredError, FaultError, ReadError, StoreError, UnsupportedError
from tokentrail.model.retries import settled
from tokentrail.model.route import Route, Unparseable
from tokentrail.model.schedule import Schedule
from tokentrail.model.status import Status
from tokentrail.model.tokens import MAX_ENTRIES, Entry, Token
from tokentrail.model.working_state import Read
from tokentrail.net.priority import RequestPriority, request_priority
from tokentrail.platforms.provider_chain import Reader, read_without_call
from tokentrail.platforms.routing import route as route_value
from tokentrail.recording.context import LOCK_WAIT_SECONDS, Context, target_lock
from tokentrail.recording.identity import join_inferred
from tokentrail.recording.link_writes import ended, link_ops
from tokentrail.recording.object_writes import object_ops
from tokentrail.recording.redirect_chain import RedirectChain
from tokentrail.recording.target_read import ReadResult, failed, is_reusable, outcome_of, read_target
from tokentrail.store.base import until_no_conflict
from tokentrail.store.query import CompareAndSwap, InsertIfAbsent, Op, Upsert
from tokentrail.store.tables import ENTRIES, LINKS, READS, SCHEDULE

MAX_HOPS = 5


class LinkResolver:
    def __init__(self, context: Context, reader: Reader | None) -> None:
        """Without a reader it is offline, and settles only what needs no call."""
        self._context = context
        self._reader = reader
        self._under_way: Counter[str] = Counter()
        self._schedule = Schedule(context.settings.refresh_schedule)

    async def settle(self, token: Token, entries: list[Entry], route: Route) -> list[Entry]:
        """The entries as they now stand. The caller holds the token's lock."""
        chain = RedirectChain(token, entries, route)
        self._under_way[route.platform] += 1
        try:
            return await self._follow(chain)
        except StoreError as fault:
            reason = FaultError(f"could not be stored: {fault}")
            return await self._store(chain, self._failed(chain, reason))
        finally:
            self._under_way[route.platform] -= 1

    def room(self, platform: str, pressing: RequestPriority) -> int:
        """How many more reads of a platform may start. So a slow one cannot take up every task."""
        concurrency = self._context.settings.concurrency
        most = 4 * concurrency if pressing.rate_share == 1 else max(concurrency // 2, 1)
        return max(most, MAX_ENTRIES) - self._under_way[platform]

    async def _follow(self, chain: RedirectChain) -> list[Entry]:
        for _ in range(MAX_HOPS + 1):
            outcome = self._without_call(chain) or await self._reused(chain)
            if outcome is None and self._is_crowded(chain.route.platform):
                crowded = DeferredError(f"waiting behind other {chain.route.platform} reads", retry_after=1)
                outcome = self._failed(chain, crowded)
            if outcome is None:
                async with self._context.locks.hold(
                    target_lock(chain.route.target), LOCK_WAIT_SECONDS
                ) as won:
                    busy = (
                        None if won else self._failed(chain, DeferredError("another worker is reading this"))
                    )
                    outcome = busy or await self._reused(chain)
                    if outcome is None:
                        outcome = await self._read(chain)
                        chain.attempted |= outcome.attempted
                        # Stored inside the lock, so that whoever waits for it finds the read.
                        if not outcome.read.moved_to:
                            return await self._store(chain, outcome)
                        await self._context.store.write([Upsert(READS, outcome.read)])
            if not outcome.read.moved_to:
                return await self._store(chain, outcome)
            destination = route_value(outcome.read.moved_to)
            if isinstance(destination, Unparseable):
                reason = UnsupportedError(f"leads to something that is no link: {destination.reason}")
                return await self._store(chain, self._failed(chain, reason))
            chain.move(destination, outcome.read.moved_to)
        chain.turn_back()
        return await self._store(chain, self._failed(chain, FaultError(f"more than {MAX_HOPS} redirects")))

    def _is_crowded(self, platform: str) -> bool:
        return self.room(platform, request_priority.get()) < 0

    def _time_without_call(self, chain: RedirectChain) -> datetime:
        return self._context.clock()

    def _is_reusable(self, chain: RedirectChain, read: Read) -> bool:
        return is_reusable(self._context, read, chain.token, chain.last_tried_at, self._held_since(chain))

    def _held_since(self, chain: RedirectChain) -> datetime | None:
        """The oldest sighting of a handle that tells who held it for this token."""
        return chain.public_since and chain.public_since - self._context.reuse_window

    def _without_call(self, chain: RedirectChain) -> ReadResult | None:
        now = self._time_without_call(chain)
        known = read_without_call(chain.route, now)
        if isinstance(known, UnsupportedError):
            return failed(chain.route, known, now)
        return outcome_of(chain.route, known, now, attempted=False) if known else None

    async def _reused(self, chain: RedirectChain) -> ReadResult | None:
        read = chain.earlier = await self._context.store.get(READS, chain.route.target)
        if read is None or chain.route.target in chain.passed:
            return None
        return ReadResult(read) if self._is_reusable(chain, read) else None

    async def _read(self, chain: RedirectChain) -> ReadResult:
        return await read_target(self._context, self._reader, chain.route, held_since=self._held_since(chain))

    def _failed(self, chain: RedirectChain, failure: ReadError) -> ReadResult:
        return replace(failed(chain.route, failure, self._context.clock()), attempted=False)

    async def _store(self, chain: RedirectChain, outcome: ReadResult) -> list[Entry]:
        entries = await until_no_conflict(partial(self._write, chain, outcome))
        await join_inferred(self._context, outcome.read.sightings)
        return entries

    async def _write(self, chain: RedirectChain, outcome: ReadResult) -> list[Entry]:
        store, read = self._context.store, outcome.read
        before = await chain.entries_to_write(store)
        links = (
            await store.find(LINKS, {"mint": chain.token.mint, "target": chain.route.target})
            if read.sightings
            else []
        )
        now = self._context.clock()
        ops = await object_ops(store, outcome.objects, now)
        after = [
            settled(
                chain.rerouted(entry, now, read.observed_at),
                read,
                now,
                attempted=outcome.attempted or (chain.attempted and not outcome.excused),
                retry_after=outcome.retry_after,
            )
            for entry in before
        ]
        if after:
            ops += self._schedule_ops(chain, outcome, now)
            ops += link_ops(chain.token, after, read.sightings, links, now)
            if chain.last_tried_at and before[0].target not in (None, chain.route.target):
                ops += await self._left_behind(before[0], now)
        if outcome.attempted:
            ops.append(Upsert(READS, replace(read, recorded_at=now)))
        # The status goes last: an entry that says `ok` has its objects and links.
        await store.write(
            [
                *ops,
                *(CompareAndSwap(ENTRIES, new, old.version) for new, old in zip(after, before, strict=True)),
            ]
        )
        return after

    async def _left_behind(self, entry: Entry, now: datetime) -> list[Op]:
        """Ends what a failed attempt linked, now that the link leads elsewhere."""
        where = {"mint": entry.mint, "target": entry.target, "ended_at": None}
        links = await self._context.store.find(LINKS, where)
        finished = any(link.root and link.status is Status.OK for link in links)
        return [] if finished else [ended(link, now) for link in links]

    def _schedule_ops(self, chain: RedirectChain, outcome: ReadResult, now: datetime) -> list[Op]:
        if not chain.token.live or not self._schedule or outcome.read.provider is None:
            return []
        return [
            InsertIfAbsent(SCHEDULE, self._schedule.first_row(each.object, each.type, each.platform, now))
            for each in outcome.read.sightings
        ]
