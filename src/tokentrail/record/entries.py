"""Turns a seed into a token and its entries. Pure."""

from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any

from tokentrail.model.route import Route, Unparseable
from tokentrail.model.status import Status
from tokentrail.model.times import utc
from tokentrail.model.token_input import Seed
from tokentrail.model.tokens import Entry, LaunchSource, Priority, Token
from tokentrail.platforms.fields import link_values
from tokentrail.platforms.routing import route

_JUST_LAUNCHED = timedelta(hours=1)
_LONGEST_TEXT = 10_000


def new_token(seed: Seed, now: datetime, priority: Priority) -> Token:
    launched_at, launch_source = _launch(seed)
    image = _cut(seed.image)
    return Token(
        mint=seed.mint,
        name=_cut(seed.name),
        symbol=_cut(seed.symbol),
        description=_cut(seed.description),
        image=image,
        creator=_cut(seed.creator),
        uri=_cut(seed.uri),
        source=seed.source,
        launched_at=launched_at,
        launch_source=launch_source,
        first_transfer_at=seed.first_transfer_at and utc(seed.first_transfer_at),
        recorded=True,
        live=priority is Priority.LAUNCH or bool(launched_at and abs(now - launched_at) < _JUST_LAUNCHED),
        image_due_at=now if image else None,
        recorded_at=now,
    )


def new_entries(seed: Seed, launched_at: datetime | None, now: datetime, priority: Priority) -> list[Entry]:
    declared_at = launched_at if seed.launch_links and launched_at else utc(seed.seen_at or now)
    entries: dict[str, Entry] = {}
    for field, raw, routed in link_values(seed.links, seed.description):
        id = blake2b(f"{field}\n{raw}".encode(errors="replace"), digest_size=6).hexdigest()
        if id not in entries:
            entries[id] = Entry(
                mint=seed.mint,
                id=id,
                position=len(entries),
                field=field,
                raw=raw,
                source=seed.source,
                declared_at=declared_at,
                launched_at=launched_at,
                recorded_at=now,
                target_at=now,
                priority=priority,
                due_at=now if routed else None,
                **routed_fields(routed),
            )
    return list(entries.values())


def routed_fields(routed: Route | Unparseable) -> dict[str, Any]:
    if isinstance(routed, Unparseable):
        return {"status": Status.UNPARSEABLE, "reason": routed.reason}
    return {
        "url": routed.url,
        "target": routed.target,
        "platform": routed.platform,
        "source_type": routed.source_type,
        "kind": routed.kind,
        "domain": routed.domain,
    }


def route_of(entry: Entry) -> Route | Unparseable:
    return route(entry.moved_to) if entry.moved_to else route(entry.raw, entry.field)


def _launch(seed: Seed) -> tuple[datetime | None, LaunchSource | None]:
    if seed.created_at:
        return utc(seed.created_at), "creation"
    if seed.first_transfer_at:
        return utc(seed.first_transfer_at), "first_transfer"
    return (utc(seed.seen_at), "seen") if seed.seen_at else (None, None)


def _cut(text: str | None) -> str | None:
    return text[:_LONGEST_TEXT] if text else None
