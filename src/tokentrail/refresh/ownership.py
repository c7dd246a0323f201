"""Judges again whose token an object names. A link keeps what was seen then, so the news is a change."""

from collections.abc import AsyncIterator
from datetime import datetime
from hashlib import blake2b
from typing import Any

import msgspec

from tokentrail.model.claim import Ownership
from tokentrail.model.history import Change, Mark, own_mark
from tokentrail.model.tokens import Link
from tokentrail.model.working_state import Sighting
from tokentrail.recording.context import Context
from tokentrail.recording.link_writes import judge
from tokentrail.store.query import InsertIfAbsent, OneOf, Range
from tokentrail.store.tables import CHANGES, LINKS, MARKS

Judged = tuple[str, datetime]
_PAGE = 500


async def judge_again(context: Context, sighting: Sighting, last: Judged | None) -> tuple[int, Judged | None]:
    """The number of changes, and the next `last`. While the claim stands, only newer links are looked at."""
    if sighting.claim is None or not (sighting.claim.readable or sighting.claim.addresses):
        return 0, last
    now = context.clock()
    digest = blake2b(msgspec.json.encode(sighting.claim), digest_size=8).hexdigest()
    where: dict[str, Any] = {"object": sighting.object, "type": sighting.type, "ended_at": None}
    if last and last[0] == digest:
        where["linked_at"] = Range(ge=last[1])
    count = 0
    async for links in _pages(context, where):
        changes = await _changes(context, sighting, links, now)
        own = [
            Mark(
                mark=own_mark(sighting.type, sighting.object),
                type="token",
                holder=each.subject,
                observed_at=each.observed_at,
                recorded_at=now,
            )
            for each in changes
            if sighting.claim.is_about(each.subject)
        ]
        await context.store.write(
            [
                *(InsertIfAbsent(MARKS, mark) for mark in own),
                *(InsertIfAbsent(CHANGES, change) for change in changes),
            ]
        )
        count += len(changes)
    return count, (digest, now)


async def _pages(context: Context, where: dict[str, Any]) -> AsyncIterator[list[Link]]:
    """On SQLite each scan opens a connection, which is too much for the usual link or two."""
    if len(links := await context.store.find(LINKS, where, limit=_PAGE)) == _PAGE:
        async for links in context.store.scan(LINKS, where, batch=_PAGE):
            yield links
    elif links:
        yield links


async def _changes(context: Context, sighting: Sighting, links: list[Link], now: datetime) -> list[Change]:
    standing = {
        link.mint: (link.observed_at, _verdict(link.ownership, link.other_mint))
        for link in sorted(links, key=lambda link: link.observed_at)
        if link.launched_at is None or link.launched_at <= sighting.observed_at
    }
    where = {"subject": OneOf(list(standing)), "type": "token", "kind": "ownership", "field": sighting.object}
    for earlier in await context.store.find(CHANGES, where):
        if earlier.observed_at >= standing[earlier.subject][0]:
            standing[earlier.subject] = (earlier.observed_at, _verdict_of(earlier))
    changes = []
    for mint, (since, old) in standing.items():
        new = _verdict(*judge(sighting, mint))
        # Neither of these is a verdict: the one was not read, and the other is a text that names no mint.
        says_nothing = new["ownership"] == Ownership.UNSEEN or (
            new["ownership"] is None and old["ownership"] == Ownership.UNSEEN
        )
        if since < sighting.observed_at and new != old and not says_nothing:
            if sighting.claim and (found_in := sighting.claim.source(mint)):
                new["found_in"] = found_in
            change = Change(
                subject=mint,
                type="token",
                observed_at=sighting.observed_at,
                kind="ownership",
                field=sighting.object,
                old=old,
                new=new,
                platform=sighting.platform,
                recorded_at=now,
            )
            changes.append(change)
    return changes


def _verdict_of(change: Change) -> dict[str, str | None]:
    """A bundle's URL changes with each release of a site, which is no news."""
    return {name: value for name, value in change.new.items() if name != "found_in"}


def _verdict(ownership: Ownership | None, other_mint: str | None) -> dict[str, str | None]:
    return {"ownership": ownership and ownership.value, "other_mint": other_mint}
