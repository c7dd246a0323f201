"""Stores tokens with their entries pending, before any link is read."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.errors import ConflictError
from tokentrail.model.history import Change
from tokentrail.model.launch import better_launch
from tokentrail.model.revision import amend, revise
from tokentrail.model.schedule import LISTINGS, Schedule
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import MAX_ENTRIES, Entry, Link, Priority, Token
from tokentrail.record.context import LOCK_WAIT_SECONDS, Context, token_lock
from tokentrail.record.entries import new_entries, new_token
from tokentrail.store.base import until_no_conflict
from tokentrail.store.query import CompareAndSwap, Delete, Insert, InsertIfAbsent, OneOf, Op
from tokentrail.store.tables import CHANGES, ENTRIES, LINKS, PENDING_LOOKUPS, SCHEDULE, TOKENS

_FILLED_LATER = ("name", "symbol", "description", "image", "uri")


class Ingested(Struct, frozen=True):
    token: Token
    entries: list[Entry]
    new: bool


async def ingest(context: Context, token_inputs: Sequence[TokenInput], priority: Priority) -> list[Ingested]:
    """One result for each seed. A stored token gains what it lacked, and loses nothing."""
    inserted, stored = await until_no_conflict(partial(_insert_new, context, token_inputs, priority))
    results = []
    for token_input in token_inputs:
        if first := inserted.pop(token_input.mint, None):
            stored[token_input.mint] = replace(first, new=False)
            results.append(first)
            continue
        known = stored[token_input.mint]
        # Most seeds of a stored token say nothing new, and need no lock to find that out.
        after, ops = _additions(known, token_input, context.clock(), priority)
        if ops and not _redates(known, after):
            # The lock is held through reads, and intake must not wait for a slow site.
            known = stored[token_input.mint] = await add_to_stored(context, token_input, priority)
        elif ops:
            async with context.locks.hold(token_lock(token_input.mint), LOCK_WAIT_SECONDS) as won:
                if not won:
                    raise ConflictError(
                        f"another worker has held {token_input.mint} for {LOCK_WAIT_SECONDS} s"
                    )
                known = stored[token_input.mint] = await add_to_stored(context, token_input, priority)
        results.append(known)
    return results


def has_unread_metadata(hint: TokenInput, token: Token) -> bool:
    """A list or an event that brought the token first may have had only some of its launch's links."""
    return bool(hint.uri) and not token.uri


async def ingest_locked(context: Context, token_input: TokenInput, priority: Priority) -> Ingested:
    """As `admit`, for a caller that holds the token's lock."""
    inserted, _ = await until_no_conflict(partial(_insert_new, context, [token_input], priority))
    return inserted.get(token_input.mint) or await add_to_stored(context, token_input, priority)


async def add_to_stored(context: Context, token_input: TokenInput, priority: Priority) -> Ingested:
    """If this changes a time that links copy, the caller holds the token's lock."""

    async def attempt() -> Ingested:
        now = context.clock()
        before = (await _load(context, [token_input.mint]))[token_input.mint]
        after, ops = _additions(before, token_input, now, priority)
        links = await context.store.find(LINKS, {"mint": token_input.mint})
        await context.store.write([*_redated_links(links, after, now), *ops])
        return after

    return await until_no_conflict(attempt)


async def _insert_new(
    context: Context, token_inputs: Sequence[TokenInput], priority: Priority
) -> tuple[dict[str, Ingested], dict[str, Ingested]]:
    stored = await _load(context, [token_input.mint for token_input in token_inputs])
    now = context.clock()
    inserted: dict[str, Ingested] = {}
    for token_input in token_inputs:
        if token_input.mint not in stored and token_input.mint not in inserted:
            token = new_token(token_input, now, priority)
            inserted[token_input.mint] = Ingested(
                token, new_entries(token_input, token.launched_at, now, priority), new=True
            )
    if inserted:
        # Entries first: without transactions, a stored token then always has its entries.
        ops: list[Op] = [
            InsertIfAbsent(ENTRIES, entry) for each in inserted.values() for entry in each.entries
        ]
        if grid := Schedule(context.settings.refresh_schedule):
            live = [mint for mint, each in inserted.items() if each.token.live]
            ops += [InsertIfAbsent(SCHEDULE, grid.first_row(mint, "token", LISTINGS, now)) for mint in live]
        ops += [Insert(TOKENS, each.token) for each in inserted.values()]
        waiting = await context.store.get_many(PENDING_LOOKUPS, inserted.keys())
        if done := [
            mint for mint, row in waiting.items() if not has_unread_metadata(row.hint, inserted[mint].token)
        ]:
            ops.append(Delete(PENDING_LOOKUPS, {"mint": OneOf(done)}))
        await context.store.write(ops)
    return inserted, stored


async def _load(context: Context, mints: list[str]) -> dict[str, Ingested]:
    tokens = await context.store.get_many(TOKENS, mints)
    entries = defaultdict(list)
    for entry in await context.store.find(ENTRIES, {"mint": OneOf(list(tokens))}) if tokens else ():
        entries[entry.mint].append(entry)
    return {mint: Ingested(token, entries[mint], new=False) for mint, token in tokens.items()}


def _additions(
    stored: Ingested, token_input: TokenInput, now: datetime, priority: Priority
) -> tuple[Ingested, list[Op]]:
    token = _filled_token(stored.token, new_token(token_input, now, priority), now)
    before = {entry.id: entry for entry in stored.entries}
    entries = {id: revise(entry, now, _launch_copy(entry, token, now)) for id, entry in before.items()}
    ops: list[Op] = []
    for seen in new_entries(token_input, token.launched_at, now, priority):
        if same := next((each for each in entries.values() if _same_link(each, seen)), None):
            if seen.declared_at < same.declared_at:
                entries[same.id] = revise(same, now, {"declared_at": seen.declared_at})
        elif len(entries) < MAX_ENTRIES:
            entries[seen.id] = replace(seen, position=len(entries))
            if not token_input.launch_links:
                ops.append(InsertIfAbsent(CHANGES, _link_added(seen)))
            ops.append(InsertIfAbsent(ENTRIES, entries[seen.id]))
    ops += [
        CompareAndSwap(ENTRIES, entries[id], old.version)
        for id, old in before.items()
        if entries[id] is not old
    ]
    if token is not stored.token:
        ops.append(CompareAndSwap(TOKENS, token, stored.token.version))
    return Ingested(token, list(entries.values()), new=False), ops


def _redates(before: Ingested, after: Ingested) -> bool:
    """Whether a read that is under way would write its links with outdated times."""
    declared = [entry.declared_at for entry in before.entries]
    return (
        after.token.launched_at != before.token.launched_at
        or [entry.declared_at for entry in after.entries[: len(declared)]] != declared
    )


def _filled_token(stored: Token, seen: Token, now: datetime) -> Token:
    values = {name: getattr(seen, name) for name in _FILLED_LATER if getattr(stored, name) is None}
    values |= better_launch(stored, seen)
    if stored.launched_at is None:
        values["launch_learned_at"] = seen.launched_at and now
    if values.get("creator") not in (None, stored.creator):
        values["creator_learned_at"] = now
    token = revise(stored, now, values)
    return amend(token, image_due_at=now) if token.image and not stored.image else token


def _same_link(stored: Entry, seen: Entry) -> bool:
    """Another spelling in the same field is no new link."""
    if stored.id == seen.id:
        return True
    return (
        stored.field == seen.field
        and seen.target is not None
        and seen.target in (stored.target, stored.origin)
    )


def _launch_copy(row: Entry | Link, token: Token, now: datetime) -> dict[str, Any]:
    if row.launched_at == token.launched_at:
        return {}
    return {"launched_at": token.launched_at, "launch_learned_at": now}


def _redated_links(links: list[Link], after: Ingested, now: datetime) -> list[Op]:
    ops: list[Op] = []
    for link in links:
        declared = [entry.declared_at for entry in after.entries if entry.target == link.target]
        values = _launch_copy(link, after.token, now) | {"declared_at": min([link.declared_at, *declared])}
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
