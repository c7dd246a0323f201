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
from tokentrail.model.revision import amend, revise
from tokentrail.model.schedule import LISTINGS, Grid
from tokentrail.model.token_input import Seed
from tokentrail.model.tokens import MAX_ENTRIES, Entry, Link, Priority, Token
from tokentrail.record.context import LOCK_WAIT_SECONDS, Context, token_lock
from tokentrail.record.entries import new_entries, new_token
from tokentrail.store.base import until_no_conflict
from tokentrail.store.query import Delete, Ensure, Insert, OneOf, Op, Swap
from tokentrail.store.tables import CHANGES, ENTRIES, LINKS, SCHEDULE, TOKENS, WAITING

_FILLED_LATER = ("name", "symbol", "description", "image", "creator", "uri", "first_transfer_at")


class Admitted(Struct, frozen=True):
    token: Token
    entries: list[Entry]
    new: bool


async def admit(context: Context, seeds: Sequence[Seed], priority: Priority) -> list[Admitted]:
    """One result for each seed. A stored token gains what it lacked, and loses nothing."""
    inserted, stored = await until_no_conflict(partial(_insert_new, context, seeds, priority))
    results = []
    for seed in seeds:
        if first := inserted.pop(seed.mint, None):
            stored[seed.mint] = replace(first, new=False)
            results.append(first)
            continue
        known = stored[seed.mint]
        # Most seeds of a stored token say nothing new, and need no lock to find that out.
        after, ops = _additions(known, seed, context.clock(), priority)
        if ops and not _redates(known, after):
            # The lock is held through reads, and intake must not wait for a slow site.
            known = stored[seed.mint] = await add_to_stored(context, seed, priority)
        elif ops:
            async with context.locks.hold(token_lock(seed.mint), LOCK_WAIT_SECONDS) as won:
                if not won:
                    raise ConflictError(f"another worker has held {seed.mint} for {LOCK_WAIT_SECONDS} s")
                known = stored[seed.mint] = await add_to_stored(context, seed, priority)
        results.append(known)
    return results


def has_unread_metadata(hint: Seed, token: Token) -> bool:
    """A list or an event that brought the token first may have had only some of its launch's links."""
    return bool(hint.uri) and not token.uri


async def admit_locked(context: Context, seed: Seed, priority: Priority) -> Admitted:
    """As `admit`, for a caller that holds the token's lock."""
    inserted, _ = await until_no_conflict(partial(_insert_new, context, [seed], priority))
    return inserted.get(seed.mint) or await add_to_stored(context, seed, priority)


async def add_to_stored(context: Context, seed: Seed, priority: Priority) -> Admitted:
    """If this changes a time that links copy, the caller holds the token's lock."""

    async def attempt() -> Admitted:
        now = context.clock()
        before = (await _load(context, [seed.mint]))[seed.mint]
        after, ops = _additions(before, seed, now, priority)
        links = await context.store.find(LINKS, {"mint": seed.mint})
        await context.store.write([*_redated_links(links, after, now), *ops])
        return after

    return await until_no_conflict(attempt)


async def _insert_new(
    context: Context, seeds: Sequence[Seed], priority: Priority
) -> tuple[dict[str, Admitted], dict[str, Admitted]]:
    stored = await _load(context, [seed.mint for seed in seeds])
    now = context.clock()
    inserted: dict[str, Admitted] = {}
    for seed in seeds:
        if seed.mint not in stored and seed.mint not in inserted:
            token = new_token(seed, now, priority)
            inserted[seed.mint] = Admitted(
                token, new_entries(seed, token.launched_at, now, priority), new=True
            )
    if inserted:
        # Entries first: without transactions, a stored token then always has its entries.
        ops: list[Op] = [Ensure(ENTRIES, entry) for each in inserted.values() for entry in each.entries]
        if grid := Grid(context.settings.refresh_schedule):
            live = [mint for mint, each in inserted.items() if each.token.live]
            ops += [Ensure(SCHEDULE, grid.first_row(mint, "token", LISTINGS, now)) for mint in live]
        ops += [Insert(TOKENS, each.token) for each in inserted.values()]
        waiting = await context.store.get_many(WAITING, inserted.keys())
        if done := [
            mint for mint, row in waiting.items() if not has_unread_metadata(row.hint, inserted[mint].token)
        ]:
            ops.append(Delete(WAITING, {"mint": OneOf(done)}))
        await context.store.write(ops)
    return inserted, stored


async def _load(context: Context, mints: list[str]) -> dict[str, Admitted]:
    tokens = await context.store.get_many(TOKENS, mints)
    entries = defaultdict(list)
    for entry in await context.store.find(ENTRIES, {"mint": OneOf(list(tokens))}) if tokens else ():
        entries[entry.mint].append(entry)
    return {mint: Admitted(token, entries[mint], new=False) for mint, token in tokens.items()}


def _additions(stored: Admitted, seed: Seed, now: datetime, priority: Priority) -> tuple[Admitted, list[Op]]:
    token = _filled_token(stored.token, new_token(seed, now, priority), now)
    before = {entry.id: entry for entry in stored.entries}
    entries = {id: revise(entry, now, _launch_copy(entry, token, now)) for id, entry in before.items()}
    ops: list[Op] = []
    for seen in new_entries(seed, token.launched_at, now, priority):
        if same := next((each for each in entries.values() if _same_link(each, seen)), None):
            if seen.declared_at < same.declared_at:
                entries[same.id] = revise(same, now, {"declared_at": seen.declared_at})
        elif len(entries) < MAX_ENTRIES:
            entries[seen.id] = replace(seen, position=len(entries))
            if not seed.launch_links:
                ops.append(Ensure(CHANGES, _link_added(seen)))
            ops.append(Ensure(ENTRIES, entries[seen.id]))
    ops += [Swap(ENTRIES, entries[id], old.version) for id, old in before.items() if entries[id] is not old]
    if token is not stored.token:
        ops.append(Swap(TOKENS, token, stored.token.version))
    return Admitted(token, list(entries.values()), new=False), ops


def _redates(before: Admitted, after: Admitted) -> bool:
    """Whether a read that is under way would write its links with outdated times."""
    declared = [entry.declared_at for entry in before.entries]
    return (
        after.token.launched_at != before.token.launched_at
        or [entry.declared_at for entry in after.entries[: len(declared)]] != declared
    )


def _filled_token(stored: Token, seen: Token, now: datetime) -> Token:
    values = {name: getattr(seen, name) for name in _FILLED_LATER if getattr(stored, name) is None}
    if stored.launched_at is None:
        values |= {"launched_at": seen.launched_at, "launch_source": seen.launch_source}
        values["launch_learned_at"] = seen.launched_at and now
    if values.get("creator"):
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


def _redated_links(links: list[Link], after: Admitted, now: datetime) -> list[Op]:
    ops: list[Op] = []
    for link in links:
        declared = [entry.declared_at for entry in after.entries if entry.target == link.target]
        values = _launch_copy(link, after.token, now) | {"declared_at": min([link.declared_at, *declared])}
        if (redated := revise(link, now, values)) is not link:
            ops.append(Swap(LINKS, redated, link.version))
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
