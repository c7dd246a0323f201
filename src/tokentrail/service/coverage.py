"""How far the chain's feed has got. A watermark passes only what is durable, so a crash leaves a gap too."""

import asyncio
import logging
import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from tokentrail.model.coverage import NOT_RUNNING, Watermark
from tokentrail.model.errors import StoreError
from tokentrail.model.times import EPOCH
from tokentrail.model.token_input import TokenInput
from tokentrail.recording import coverage
from tokentrail.recording.context import Context
from tokentrail.sources.chain import pump
from tokentrail.sources.chain.feed import Logged
from tokentrail.sources.chain.launchpad import Stream
from tokentrail.sources.chain.node import ListedSignature, RpcNode

SAVE_SECONDS = 2
_LIVE_FOR = timedelta(seconds=3 * SAVE_SECONDS)
_KEEPING_UP_SECONDS = 3
_QUIET = timedelta(seconds=45)
"""pump.fun launches every few seconds. A feed whose last launch is older than this may be dead or behind."""
_MARGIN = timedelta(seconds=2)
"""Subscriptions are not in order among themselves."""
_SETTLED = timedelta(seconds=5)
_LONGEST_AUDIT = timedelta(minutes=10)
log = logging.getLogger(__name__)


@dataclass(eq=False)
class InFlight:
    """A transaction that was heard and is not stored yet. It happened from `earliest` to `latest`."""

    stream: Stream
    earliest: datetime
    latest: datetime
    heard: float


class LiveCoverage:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._since: dict[Stream, datetime | None] = {}
        """This connection's subscriptions, each from the first launch after it was made."""
        self._chain_time, self._chain_time_heard = EPOCH, time.monotonic()
        self._in_flight: set[InFlight] = set()
        self._unaudited: dict[str, tuple[datetime, list[TokenInput]]] = {}
        self._audited_until = self._skipped_until = EPOCH
        self._saving = asyncio.Lock()

    def subscribed(self, stream: Stream) -> None:
        self._since[stream] = None

    def heard(self, logged: Logged) -> InFlight | None:
        """Unless it gives None, the watermark waits for `stored` or `lost`."""
        earliest, now = self._chain_time - _MARGIN, time.monotonic()
        launches = [each for each in logged.decoded.events if isinstance(each, TokenInput)]
        if at := max((each.created_at for each in launches if each.created_at), default=None):
            self._chain_time, self._chain_time_heard = max(at, self._chain_time), now
            self._since = {stream: since or self._chain_time for stream, since in self._since.items()}
        if logged.stream == pump.LAUNCHES:
            self._unaudited[logged.signature] = self._chain_time, launches
        if logged.decoded.whole and not logged.decoded.events:
            return None
        latest = self._chain_time + timedelta(seconds=round(now - self._chain_time_heard)) + _MARGIN
        item = InFlight(logged.stream, earliest, latest, now)
        self._in_flight.add(item)
        return item

    def stored(self, item: InFlight) -> None:
        self._in_flight.discard(item)

    async def lost(self, item: InFlight, reason: str) -> None:
        # With no launch heard before it, it lies before the feed's coverage.
        if item.earliest > EPOCH:
            await coverage.record_gap(self._context, item.stream.scopes, item.earliest, item.latest, reason)
        self._in_flight.discard(item)

    async def save(self, down: str | None = None) -> None:
        """`down` says why the connection has ended. A save that fails only leaves a longer gap."""
        async with self._saving:
            marks: dict[datetime, list[Watermark]] = {}
            for stream, since in self._since.items():
                if since:
                    marks.setdefault(since, []).extend(self._watermarks(stream))
            if down:
                self._since = {}
            try:
                for since, each in marks.items():
                    await coverage.advance(self._context, since, each)
                if down:
                    await coverage.interrupt(self._context, down)
            except StoreError as fault:
                log.error("the feed's progress could not be saved: %s", fault)

    async def audit(self, node: RpcNode) -> tuple[int, list[TokenInput]]:
        """Compares what the socket gave with the node's list, since a socket can skip frames and stay open.

        Gives how many it skipped, and the launches that share a slot, now with their positions.
        """
        since, end = self._since.get(pump.LAUNCHES), self._chain_time - _SETTLED
        start = max(since or end, self._audited_until, end - _LONGEST_AUDIT)
        heard = self._unaudited = {
            key: each for key, each in self._unaudited.items() if each[0] > start - _QUIET
        }
        subscribed = dict(self._since)
        rows: list[ListedSignature] = []
        before = None
        while start < end and (page := await node.signatures(pump.LAUNCHES.address, before)):
            rows += [row for row in page if row.err is None and row.at and start < row.at <= end]
            if (page[-1].at or start) <= start:
                break
            before = page[-1].signature
        if skipped := [row.at for row in rows if row.at and row.signature not in heard]:
            reason = "the node's socket skipped launches"
            first, last = min(skipped) - _MARGIN, max(skipped) + _MARGIN
            for stream, began in subscribed.items():
                # Only pump.fun's launches can be compared, so the others may have skipped earlier, unseen.
                doubted = max(began or first, self._skipped_until, first - _LONGEST_AUDIT)
                opens = first if stream == pump.LAUNCHES else min(first, doubted)
                await coverage.record_gap(self._context, stream.scopes, opens, last, reason)
            self._skipped_until = last
        self._audited_until = end
        in_slot = Counter(row.slot for row in rows)
        return len(skipped), [
            replace(launch, position=row.transaction_index)
            for row in rows
            if in_slot[row.slot] > 1 and row.transaction_index is not None and row.signature in heard
            for launch in heard[row.signature][1]
        ]

    def _watermarks(self, stream: Stream) -> list[Watermark]:
        now, overdue = self._context.clock(), time.monotonic() - _KEEPING_UP_SECONDS
        waiting = [item for item in self._in_flight if item.stream == stream]
        until = min([self._chain_time - _MARGIN, *(item.earliest for item in waiting)])
        if stream == pump.LAUNCHES:
            # Only an audit shows that no frame was skipped, and none follows a drop or a crash.
            since = self._since[stream] or until
            until = min(until, max(self._audited_until, since - _MARGIN, until - _LONGEST_AUDIT))
        live_until, reason = None, "launches are waiting to be stored"
        if not any(item.heard < overdue for item in waiting):
            quiet = now - self._chain_time > _QUIET
            live_until, reason = (
                (None, "the node is silent or behind") if quiet else (now + _LIVE_FOR, NOT_RUNNING)
            )
        return [
            Watermark(launchpad=launchpad, kind=kind, until=until, live_until=live_until, reason=reason)
            for launchpad, kind in stream.scopes
        ]
