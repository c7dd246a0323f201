"""How far the chain's feed has got. A watermark passes only what is audited and durable, so a crash leaves a gap."""

import asyncio
import logging
import time
from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec.structs import replace

from tokentrail.model.coverage import NOT_RUNNING, Watermark
from tokentrail.model.errors import StoreError
from tokentrail.model.times import EPOCH
from tokentrail.model.token_input import TokenInput
from tokentrail.recording import coverage_writes
from tokentrail.recording.context import Context
from tokentrail.sources.chain.feed import Logged
from tokentrail.sources.chain.launchpad import Stream
from tokentrail.sources.chain.rpc_history import PAGE, ListedSignature, NoHistoryError, RpcNode

SAVE_SECONDS = 2
_LIVE_FOR = timedelta(seconds=3 * SAVE_SECONDS)
_KEEPING_UP_SECONDS = 3
_QUIET = timedelta(seconds=45)
"""pump.fun launches every few seconds. A feed whose last launch is older than this may be dead or behind."""
_MARGIN = timedelta(seconds=2)
"""Subscriptions are not in order among themselves."""
_SETTLED = timedelta(seconds=5)
_LONGEST_AUDIT, _MOST_AUDIT_PAGES = timedelta(minutes=10), 20
_AUDIT_OVERDUE_SECONDS = 90
_MOST_SKIPPED = 20
"""Of one stream in one audit. More become a gap, which is filled after the live launches."""
_SKIPPED = "the node's socket skipped transactions"
_UNCHECKED = "the node's socket could not be checked against its lists"
log = logging.getLogger(__name__)


@dataclass(eq=False)
class InFlight:
    """A transaction that was heard and is not stored yet. It happened from `earliest` to `latest`."""

    stream: Stream
    signature: str
    earliest: datetime
    latest: datetime
    heard: float
    listed: ListedSignature | None = None
    """Set if the socket skipped it."""


@dataclass(slots=True)
class _Heard:
    when: float
    launches: list[TokenInput]
    stored: bool = False


@dataclass
class _Subscription:
    since: datetime | None = None
    """The first launch after it was made."""
    audited_until: datetime = EPOCH
    audited: float = field(default_factory=time.monotonic)
    last_listed: int = 0


@dataclass
class Audit:
    skipped: int = 0
    to_fetch: list[InFlight] = field(default_factory=list)
    placed: list[TokenInput] = field(default_factory=list)
    """The launches that share a slot, now with their positions."""


class LiveCoverage:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._subscriptions: dict[Stream, _Subscription] = {}
        self._chain_time, self._chain_time_heard = EPOCH, time.monotonic()
        self._in_flight: set[InFlight] = set()
        self._heard: OrderedDict[str, _Heard] = OrderedDict()
        self._saving = asyncio.Lock()

    @property
    def streams(self) -> list[Stream]:
        return [stream for stream, each in self._subscriptions.items() if each.since]

    def subscribed(self, stream: Stream) -> None:
        self._subscriptions[stream] = _Subscription()

    def heard(self, logged: Logged) -> InFlight | None:
        """Unless it gives None, the watermark waits for `stored` or `lost`."""
        if logged.failed:
            return None
        earliest, now = self._chain_time - _MARGIN, time.monotonic()
        launches = [each for each in logged.decoded.events if isinstance(each, TokenInput)]
        if at := max((each.created_at for each in launches if each.created_at), default=None):
            self._chain_time, self._chain_time_heard = max(at, self._chain_time), now
            for subscription in self._subscriptions.values():
                subscription.since = subscription.since or self._chain_time
        is_empty = logged.decoded.whole and not logged.decoded.events
        self._remember(logged.signature, _Heard(now, launches, stored=is_empty))
        if is_empty:
            return None
        latest = self._chain_time + timedelta(seconds=round(now - self._chain_time_heard)) + _MARGIN
        item = InFlight(logged.stream, logged.signature, earliest, latest, now)
        self._in_flight.add(item)
        return item

    def is_stored(self, signature: str) -> bool:
        """Whether the feed has lately stored all that this transaction holds."""
        return signature in self._heard and self._heard[signature].stored

    def stored(self, item: InFlight) -> None:
        if heard := self._heard.get(item.signature):
            heard.stored = True
        self._in_flight.discard(item)

    async def lost(self, item: InFlight, reason: str) -> None:
        # With no launch heard before it, it lies before the feed's coverage.
        if item.earliest > EPOCH:
            await coverage_writes.record_gap(
                self._context, item.stream.scopes, item.earliest, item.latest, reason
            )
        self._in_flight.discard(item)

    async def save(self, down: str | None = None) -> None:
        """`down` says why the connection has ended. A save that fails only leaves a longer gap."""
        async with self._saving:
            marks: dict[datetime, list[Watermark]] = {}
            for stream, subscription in self._subscriptions.items():
                if since := subscription.since:
                    marks.setdefault(since, []).extend(self._watermarks(stream, subscription))
            if down:
                self._subscriptions = {}
            try:
                for since, each in marks.items():
                    await coverage_writes.advance(self._context, since, each)
                if down:
                    await coverage_writes.interrupt(self._context, down)
            except StoreError as fault:
                log.error("the feed's progress could not be saved: %s", fault)

    async def audit(self, node: RpcNode, stream: Stream, node_time: datetime) -> Audit:
        """Compares what the socket gave with the node's list, since a socket can skip frames and stay open."""
        subscription = self._subscriptions.get(stream)
        if not (subscription and subscription.since):
            return Audit()
        if node_time < self._chain_time - _QUIET:
            raise NoHistoryError("the node's lists are behind its socket")
        start = max(subscription.since, subscription.audited_until)
        end = max(min(self._chain_time, node_time) - _SETTLED, start)
        rows, reached = await _listed(node, stream, subscription, max(start, end - _LONGEST_AUDIT), end)
        if reached > start:
            await coverage_writes.record_gap(self._context, stream.scopes, start, reached, _UNCHECKED)
        now = time.monotonic()
        skipped = [
            InFlight(stream, row.signature, (row.at or start) - _MARGIN, (row.at or end) + _MARGIN, now, row)
            for row in rows
            if row.signature not in self._heard
        ]
        audit = Audit(len(skipped), placed=self._placed(rows))
        if len(skipped) > _MOST_SKIPPED:
            first, last = min(each.earliest for each in skipped), max(each.latest for each in skipped)
            await coverage_writes.record_gap(self._context, stream.scopes, first, last, _SKIPPED)
        else:
            audit.to_fetch = skipped
            self._in_flight.update(skipped)
            for each in skipped:
                self._remember(each.signature, _Heard(now, []))
        subscription.audited_until, subscription.audited = end, now
        return audit

    def _remember(self, signature: str, heard: _Heard) -> None:
        self._heard.setdefault(signature, heard)
        oldest = heard.when - (_LONGEST_AUDIT + _QUIET).total_seconds()
        while next(iter(self._heard.values())).when < oldest:
            self._heard.popitem(last=False)

    def _placed(self, rows: list[ListedSignature]) -> list[TokenInput]:
        launches = [
            (row, launch)
            for row in rows
            if row.signature in self._heard
            for launch in self._heard[row.signature].launches
        ]
        in_slot = Counter(row.slot for row in rows)
        return [
            replace(launch, position=row.transaction_index)
            for row, launch in launches
            if in_slot[row.slot] > 1 and row.transaction_index is not None
        ]

    def _watermarks(self, stream: Stream, subscription: _Subscription) -> list[Watermark]:
        now, at = self._context.clock(), time.monotonic()
        waiting = [item for item in self._in_flight if item.stream == stream]
        # Only an audit shows that no frame was skipped, and none follows a drop or a crash.
        until = min([subscription.audited_until, *(item.earliest for item in waiting)])
        live_until = None
        if any(item.heard < at - _KEEPING_UP_SECONDS for item in waiting):
            reason = "launches are waiting to be stored"
        elif now - self._chain_time > _QUIET:
            reason = "the node is silent or behind"
        elif subscription.audited < at - _AUDIT_OVERDUE_SECONDS:
            reason = _UNCHECKED
        else:
            live_until, reason = now + _LIVE_FOR, NOT_RUNNING
        return [
            Watermark(launchpad=launchpad, kind=kind, until=until, live_until=live_until, reason=reason)
            for launchpad, kind in stream.scopes
        ]


async def _listed(
    node: RpcNode, stream: Stream, subscription: _Subscription, start: datetime, end: datetime
) -> tuple[list[ListedSignature], datetime]:
    """The transactions after `start` that succeeded, and how far back the node's list reached."""
    rows: list[ListedSignature] = []
    reached = end
    # A full page is 200 kB, and a quiet stream adds a few rows between audits.
    limit = min(2 * subscription.last_listed + 50, PAGE)
    for _ in range(_MOST_AUDIT_PAGES):
        before = rows[-1].signature if rows else None
        if reached <= start or not (page := await node.signatures(stream.address, before, limit)):
            break
        old = next((n for n, row in enumerate(page) if row.at and row.at <= start), len(page))
        rows += page[:old]
        reached, limit = min([reached, *(row.at for row in page if row.at)]), PAGE
    subscription.last_listed = len(rows)
    return [row for row in rows if row.err is None and (row.at or end) <= end], max(reached, start)
