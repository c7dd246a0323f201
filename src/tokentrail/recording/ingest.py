"""Stores tokens with their entries pending, before any link or metadata is read."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import partial

from msgspec import Struct

from tokentrail.model.errors import ConflictError
from tokentrail.model.history import Change
from tokentrail.model.revision import revise
from tokentrail.model.schedule import LISTINGS, Schedule
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Entry, Link, Priority, Token
from tokentrail.model.working_state import PendingLookup
from tokentrail.recording.context import LOCK_WAIT_SECONDS, Context, token_lock
from tokentrail.recording.outcome_writes import record_outcomes
from tokentrail.recording.pending_lookups import needs_lookup, queued
from tokentrail.recording.token_merge import TokenWithEntries, launch_copy, merged
from tokentrail.store.base import until_no_conflict
from tokentrail.store.query import CompareAndSwap, Delete, Insert, InsertIfAbsent, OneOf, Op, Upsert
from tokentrail.store.tables import CHANGES, ENTRIES, LINKS, PENDING_LOOKUPS, SCHEDULE, TOKENS

_InputsByMint = Mapping[str, Sequence[TokenInput]]


class Ingested(Struct, frozen=True):
    token: Token
    entries: list[Entry]
    new: bool
    """Its links were not known until now."""
    queued: bool = False
    """A look-up of the token became due."""


async def ingest(
    context: Context, token_inputs: Sequence[TokenInput], priority: Priority, *, ask_again: bool = False
) -> list[Ingested]:
    """One result for each distinct mint. A token that needs a look-up is queued for one.

    With `ask_again`, a look-up that was put off is due now.
    """
    by_mint = defaultdict(list)
    for token_input in token_inputs:
        by_mint[token_input.mint].append(token_input)
    done = await _write(context, by_mint, priority, ask_again=ask_again, locked=False)
    for mint in [mint for mint in by_mint if mint not in done]:
        async with context.locks.hold(token_lock(mint), LOCK_WAIT_SECONDS) as won:
            if not won:
                raise ConflictError(f"another worker has held {mint} for {LOCK_WAIT_SECONDS} s")
            done |= await _write(context, {mint: by_mint[mint]}, priority, ask_again=ask_again, locked=True)
    return [done[mint] for mint in by_mint]


async def ingest_locked(context: Context, token_inputs: Sequence[TokenInput], priority: Priority) -> Ingested:
    """As `ingest`, for inputs of one token whose lock the caller holds."""
    mint = token_inputs[0].mint
    return (await _write(context, {mint: token_inputs}, priority, ask_again=False, locked=True))[mint]


async def _write(
    context: Context, by_mint: _InputsByMint, priority: Priority, *, ask_again: bool, locked: bool
) -> dict[str, Ingested]:
    """Without the lock, it leaves out the tokens whose links it would redate."""
    done = await until_no_conflict(partial(_write_rows, context, by_mint, priority, ask_again, locked))
    await record_outcomes(context.store, (each for mint in done for each in by_mint[mint]), context.clock())
    return done


async def _write_rows(
    context: Context, by_mint: _InputsByMint, priority: Priority, ask_again: bool, locked: bool
) -> dict[str, Ingested]:
    store = context.store
    stored = await _load(context, by_mint.keys())
    may_wait = [mint for mint in by_mint if mint not in stored or needs_lookup(stored[mint].token)]
    pending = await store.get_many(PENDING_LOOKUPS, may_wait)
    now, schedule = context.clock(), Schedule(context.settings.refresh_schedule)
    done: dict[str, Ingested] = {}
    # Without transactions, a token that is stored then always has its entries and its look-up.
    entry_ops: list[Op] = []
    queue_ops: list[Op] = []
    token_ops: list[Op] = []
    settled = []
    for mint, token_inputs in by_mint.items():
        before, waiting = stored.get(mint), pending.get(mint)
        if waiting and not before:
            token_inputs = [*token_inputs, waiting.hint]
        after = merged(before, token_inputs, now, priority)
        if before and _redates(before, after):
            # The lock is held through reads, so it is taken only where it must be.
            if not locked:
                continue
            entry_ops += _redated_links(await store.find(LINKS, {"mint": mint}), after, now)
        entry_ops += _entry_ops(before, after)
        if before is None:
            token_ops.append(Insert(TOKENS, after.token))
            if schedule and after.token.live:
                queue_ops.append(InsertIfAbsent(SCHEDULE, schedule.first_row(mint, "token", LISTINGS, now)))
        elif after.token is not before.token:
            token_ops.append(CompareAndSwap(TOKENS, after.token, before.token.version))
        lookup = _lookup(before, after, waiting, priority, now, ask_again)
        if lookup and lookup is not waiting:
            queue_ops.append(Upsert(PENDING_LOOKUPS, lookup))
        elif waiting and not lookup:
            settled.append(mint)
        new = after.token.recorded and not (before and before.token.recorded)
        done[mint] = Ingested(after.token, after.entries, new, queued=lookup not in (None, waiting))
    if settled:
        token_ops.append(Delete(PENDING_LOOKUPS, {"mint": OneOf(settled)}))
    if ops := [*entry_ops, *queue_ops, *token_ops]:
        await store.write(ops)
    return done


async def _load(context: Context, mints: Collection[str]) -> dict[str, TokenWithEntries]:
    tokens = await context.store.get_many(TOKENS, mints)
    entries = defaultdict(list)
    for entry in await context.store.find(ENTRIES, {"mint": OneOf(list(tokens))}) if tokens else ():
        entries[entry.mint].append(entry)
    return {mint: TokenWithEntries(token, entries[mint]) for mint, token in tokens.items()}


def _lookup(
    before: TokenWithEntries | None,
    after: TokenWithEntries,
    waiting: PendingLookup | None,
    priority: Priority,
    now: datetime,
    ask_again: bool,
) -> PendingLookup | None:
    token = after.token
    if not needs_lookup(token):
        return None
    has_new_uri = bool(token.uri) and not (before and before.token.uri == token.uri)
    bare_input = TokenInput(mint=token.mint, source=token.source)
    # However often a token is traded, its metadata keeps to its own backoff once some links are known.
    return queued(
        waiting, bare_input, priority, now, ask_again=has_new_uri or (ask_again and not token.recorded)
    )


def _entry_ops(before: TokenWithEntries | None, after: TokenWithEntries) -> list[Op]:
    stored = {entry.id: entry for entry in before.entries} if before else {}
    ops: list[Op] = []
    for entry in after.entries:
        if entry.id not in stored:
            if before and before.token.recorded and entry.stated_timing == "added":
                ops.append(InsertIfAbsent(CHANGES, _link_added(entry)))
            ops.append(InsertIfAbsent(ENTRIES, entry))
        elif entry is not stored[entry.id]:
            ops.append(CompareAndSwap(ENTRIES, entry, stored[entry.id].version))
    return ops


def _redates(before: TokenWithEntries, after: TokenWithEntries) -> bool:
    """Whether a read that is under way would write outdated entries, or links with outdated times."""
    changed = any(old is not new for old, new in zip(before.entries, after.entries, strict=False))
    return changed or (bool(before.entries) and after.token.launched_at != before.token.launched_at)


def _redated_links(links: list[Link], after: TokenWithEntries, now: datetime) -> list[Op]:
    ops: list[Op] = []
    for link in links:
        declared = [entry.declared_at for entry in after.entries if entry.target == link.target]
        values = launch_copy(link, after.token) | {"declared_at": min(declared, default=link.declared_at)}
        if (redated := revise(link, now, values)) is not link:
            ops.append(CompareAndSwap(LINKS, redated, link.version))
    return ops


def _link_added(entry: Entry) -> Change:
    return Change(
        subject=entry.mint,
        type="token",
        observed_at=entry.declared_at,
        kind="link_added",
        field=entry.target or entry.raw,
        new=entry.url or entry.raw,
        platform=entry.platform,
        recorded_at=entry.recorded_at,
    )
