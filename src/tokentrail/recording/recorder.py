"""The recording service: one token at a time under its lock, fresh or pending."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.errors import DeferredError, ReadError
from tokentrail.model.retries import Scope, settled
from tokentrail.model.route import Route, Unparseable
from tokentrail.model.status import Status
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Entry, Priority, Token
from tokentrail.model.working_state import PendingLookup, Read
from tokentrail.net.priority import RequestPriority
from tokentrail.platforms.provider_chain import Reader, needs_call
from tokentrail.recording.context import Context, token_lock
from tokentrail.recording.ingest import ingest_locked
from tokentrail.recording.link_entries import route_of
from tokentrail.recording.link_resolver import LinkResolver
from tokentrail.recording.pending_lookups import needs_lookup, put_off, queued
from tokentrail.recording.replay_resolver import ReplayResolver
from tokentrail.store.query import CompareAndSwap, Delete, Upsert
from tokentrail.store.tables import ENTRIES, PENDING_LOOKUPS, TOKENS

if TYPE_CHECKING:
    from tokentrail.sources.token_sources import TokenSources


class Pass(Struct, frozen=True):
    """What one pass over a token came to."""

    state: Literal["processed", "idle", "locked_out", "waiting", "missing"]
    """A token is `waiting` while none of its links are known."""
    entries: list[Entry] = []
    """All of the token's entries, as they now stand."""
    tried: list[Entry] = []
    new: bool = False
    failure: ReadError | None = None
    """Why its look-up is still pending, unless the sources simply do not know the mint."""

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
        self._link_resolver = (ReplayResolver if context.settings.replay else LinkResolver)(context, reader)

    async def fresh(self, token_input: TokenInput, priority: Priority, scope: Scope, wait: float = 0) -> Pass:
        """Looks the token up if it needs that, stores what was found, and reads its entries."""
        context = self.context
        async with context.locks.hold(token_lock(token_input.mint), wait) as won:
            if not won:
                return Pass("locked_out")
            token = await context.store.get(TOKENS, token_input.mint)
            pending = await context.store.get(PENDING_LOOKUPS, token_input.mint)
            backs_off = token and pending and scope.only_due and pending.due_at > context.clock()
            if needs_lookup(token) and not backs_off:
                if not (token and pending):
                    pending = queued(pending, token_input, priority, context.clock(), ask_again=False)
                return await self._look_up(token, pending, scope)
            if pending and not needs_lookup(token):
                await context.store.write([Delete(PENDING_LOOKUPS, {"mint": token_input.mint})])
            return (
                await self._read(token, await self._entries(token_input.mint), scope)
                if token
                else Pass("missing")
            )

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

    async def _look_up(self, token: Token | None, pending: PendingLookup, scope: Scope) -> Pass:
        context, mint = self.context, pending.mint
        failure: ReadError | None
        found: list[TokenInput]
        if self._sources is None:
            found, failure, withheld = [], DeferredError("not looked up yet: recorded offline"), False
        else:
            lookup = await self._sources.lookup(_lookup_input(token, pending.hint))
            found, failure, withheld = lookup.found, lookup.failure, lookup.withheld
        entries, new = await self._entries(mint) if token and not found else [], False
        if found:
            ingested = await ingest_locked(
                context, found if token else [*found, pending.hint], pending.priority
            )
            token, entries, new = ingested.token, ingested.entries, ingested.new
        if needs_lookup(token):
            stored = await context.store.get(PENDING_LOOKUPS, mint) or pending
            after = (
                put_off(stored, failure, context.clock())
                if self._sources
                else replace(stored, reason=str(failure))
            )
            after.hint = replace(after.hint, withheld=after.hint.withheld or withheld)
            await context.store.write([Upsert(PENDING_LOOKUPS, after)])
        if token is None or not token.recorded:
            return Pass("waiting", failure=failure)
        return replace(await self._read(token, entries, scope, new=new), failure=failure)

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
        now = self.context.clock()
        read = Read(
            target="", status=Status.UNPARSEABLE, reason=route.reason, observed_at=now, recorded_at=now
        )
        after = settled(entry, read, now)
        await self.context.store.write([CompareAndSwap(ENTRIES, after, entry.version)])
        return [after]


def _lookup_input(token: Token | None, token_input: TokenInput) -> TokenInput:
    """What the sources need not find out again."""
    if token is None:
        return token_input
    return replace(
        token_input,
        name=token.name,
        symbol=token.symbol,
        uri=token.uri,
        seen_at=token.launched_at,
        complete=token.recorded,
    )
