"""The recording service: one token at a time under its lock, fresh or pending."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.errors import DeferredError, ReadError
from tokentrail.model.retries import Result, Scope, settled
from tokentrail.model.route import Route, Unparseable
from tokentrail.model.status import Status
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Entry, Priority, Token
from tokentrail.model.working import PendingLookup
from tokentrail.net.priority import RequestPriority
from tokentrail.platforms.reader import Reader, needs_call
from tokentrail.record.context import Context, token_lock
from tokentrail.record.entries import route_of
from tokentrail.record.ingest import has_unread_metadata, ingest_locked
from tokentrail.record.link_resolver import LinkResolver
from tokentrail.store.query import CompareAndSwap, Delete, Upsert
from tokentrail.store.tables import ENTRIES, PENDING_LOOKUPS, TOKENS

if TYPE_CHECKING:
    from tokentrail.sources.lookup import TokenSources

# Sources index within seconds, and a mint that none knows after a day is most likely no token.
_LOOKUP_BACKOFF_SECONDS = (5, 15, 45, 120, 300, 900, 3600, 6 * 3600, 24 * 3600)
_NEVER = datetime(9000, 1, 1, tzinfo=UTC)
"""After the last timer, only another event or `record` asks again."""


class Pass(Struct, frozen=True):
    """What one pass over a token came to."""

    state: Literal["processed", "idle", "locked_out", "waiting", "missing"]
    entries: list[Entry] = []
    """All of the token's entries, as they now stand."""
    tried: list[Entry] = []
    new: bool = False
    failure: ReadError | None = None
    """For a token that waits: why it could not be looked up, unless the sources simply do not know it."""

    @property
    def untried(self) -> list[Entry]:
        tried = {entry.id for entry in self.tried}
        return [entry for entry in self.entries if entry.id not in tried]


class Recorder:
    def __init__(self, context: Context, reader: Reader | None, sources: TokenSources | None) -> None:
        """Without a reader and sources it is offline."""
        self.context = context
        self.reader = reader
        self._sources = sources
        self._link_resolver = LinkResolver(context, reader)

    async def fresh(self, hint: TokenInput, priority: Priority, scope: Scope, wait: float = 0) -> Pass:
        """Looks the token up unless it is recorded, stores it, and reads its entries."""
        context = self.context
        async with context.locks.hold(token_lock(hint.mint), wait) as won:
            if not won:
                return Pass("locked_out")
            token = await context.store.get(TOKENS, hint.mint)
            waiting = await context.store.get(PENDING_LOOKUPS, hint.mint)
            if token and token.recorded and not (waiting and has_unread_metadata(waiting.hint, token)):
                if waiting:
                    await context.store.write([Delete(PENDING_LOOKUPS, {"mint": hint.mint})])
                return await self._read(token, await self._entries(token.mint), scope)
            if waiting and not hint.complete:
                hint, priority = waiting.hint, min(priority, waiting.priority)
            try:
                token_input = hint if hint.complete else await self._look_up(hint)
            except ReadError as failure:
                return await self._put_off(hint, priority, failure)
            if token_input is None:
                return await self._put_off(hint, priority, None)
            ingested = await ingest_locked(context, token_input, priority)
            if waiting and not ingested.new and not has_unread_metadata(waiting.hint, ingested.token):
                await context.store.write([Delete(PENDING_LOOKUPS, {"mint": hint.mint})])
            return await self._read(ingested.token, ingested.entries, scope, new=ingested.new)

    async def pending(self, mint: str, scope: Scope, wait: float = 0) -> Pass:
        """Takes a mint and never a row, so that attempts are judged inside the lock."""
        async with self.context.locks.hold(token_lock(mint), wait) as won:
            if not won:
                return Pass("locked_out")
            token = await self.context.store.get(TOKENS, mint)
            return await self._read(token, await self._entries(mint), scope) if token else Pass("missing")

    def room(self, platform: str, pressing: RequestPriority) -> int:
        return self._link_resolver.room(platform, pressing)

    def has_work(self, entries: list[Entry], scope: Scope, *, new: bool = False) -> bool:
        """Entries that are not `new` are routed again, as the domain lists may have changed."""
        now = self.context.clock()
        return any(
            scope.admits(entry, now) and (self.reader or self._can_settle(entry if new else route_of(entry)))
            for entry in entries
        )

    def _can_settle(self, link: Entry | Route | Unparseable) -> bool:
        if self.reader or isinstance(link, Unparseable) or not (link.platform and link.source_type):
            return True
        return not needs_call(link.platform, link.source_type)

    async def _entries(self, mint: str) -> list[Entry]:
        return await self.context.store.find(ENTRIES, {"mint": mint})

    async def _look_up(self, hint: TokenInput) -> TokenInput | None:
        if self._sources is None:
            raise DeferredError("not looked up yet: recorded offline")
        return await self._sources.lookup(hint)

    async def _put_off(self, hint: TokenInput, priority: Priority, failure: ReadError | None) -> Pass:
        now = self.context.clock()
        waiting = await self.context.store.get(PENDING_LOOKUPS, hint.mint)
        waiting = waiting or PendingLookup(
            mint=hint.mint, hint=hint, priority=priority, due_at=now, recorded_at=now
        )
        if self._sources:
            seconds: float = _LOOKUP_BACKOFF_SECONDS[min(waiting.tries, len(_LOOKUP_BACKOFF_SECONDS) - 1)]
            if failure and not failure.attempted:
                seconds = failure.retry_after or min(max(seconds, 30), 300)
            else:
                waiting.tries += 1
            waiting.due_at = now + timedelta(seconds=seconds)
            waiting.asked |= not isinstance(failure, DeferredError)
        waiting.reason = str(failure) if failure else "no source knows this mint yet"
        given_up = waiting.tries > len(_LOOKUP_BACKOFF_SECONDS)
        await self.context.store.write(
            [Upsert(PENDING_LOOKUPS, replace(waiting, due_at=_NEVER) if given_up else waiting)]
        )
        return Pass("waiting", failure=failure)

    async def _read(self, token: Token, entries: list[Entry], scope: Scope, *, new: bool = False) -> Pass:
        now = self.context.clock()
        routes: dict[str, Route] = {}
        groups: dict[str, list[Entry]] = defaultdict(list)
        steps = []
        for entry in entries:
            if not scope.admits(entry, now) or not self._can_settle(route := route_of(entry)):
                continue
            if isinstance(route, Unparseable):
                steps.append(self._unparseable(entry, route))
            else:
                routes.setdefault(route.target, route)
                groups[route.target].append(entry)
        steps += [
            self._link_resolver.settle(token, groups[target], route) for target, route in routes.items()
        ]
        # Every step runs to its end before a store's fault is raised, so that the lock outlasts them all.
        results = (
            [await steps[0]] if len(steps) == 1 else await asyncio.gather(*steps, return_exceptions=True)
        )
        tried: dict[str, Entry] = {}
        for result in results:
            if isinstance(result, BaseException):
                raise result
            tried |= {entry.id: entry for entry in result}
        return Pass(
            "processed" if steps else "idle",
            [tried.get(each.id, each) for each in entries],
            list(tried.values()),
            new,
        )

    async def _unparseable(self, entry: Entry, route: Unparseable) -> list[Entry]:
        after = settled(entry, Result(status=Status.UNPARSEABLE, reason=route.reason), self.context.clock())
        await self.context.store.write([CompareAndSwap(ENTRIES, after, entry.version)])
        return [after]
