"""Turns a seed into a token and its entries. Pure."""

from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any

from tokentrail.model.launch import LAUNCH_FACTS, launch_time
from tokentrail.model.route import Route, Unparseable
from tokentrail.model.status import Status
from tokentrail.model.times import utc
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Entry, Priority, Token
from tokentrail.platforms.fields import link_values
from tokentrail.platforms.routing import route

_JUST_LAUNCHED = timedelta(hours=1)
_LONGEST_TEXT = 10_000


def new_token(token_input: TokenInput, now: datetime, priority: Priority) -> Token:
    launched_at, launch_source = launch_time(token_input)
    image = _cut(token_input.image)
    return Token(
        mint=token_input.mint,
        name=_cut(token_input.name),
        symbol=_cut(token_input.symbol),
        description=_cut(token_input.description),
        image=image,
        creator=_cut(token_input.creator),
        uri=_cut(token_input.uri),
        source=token_input.source,
        launched_at=launched_at,
        launch_source=launch_source,
        slot=token_input.slot,
        position=token_input.position,
        signer=token_input.signer,
        **{name: getattr(token_input, name) for name in LAUNCH_FACTS},
        first_transfer_at=token_input.first_transfer_at and utc(token_input.first_transfer_at),
        recorded=True,
        live=priority is Priority.LAUNCH or bool(launched_at and abs(now - launched_at) < _JUST_LAUNCHED),
        image_due_at=now if image else None,
        recorded_at=now,
    )


def new_entries(
    token_input: TokenInput, launched_at: datetime | None, now: datetime, priority: Priority
) -> list[Entry]:
    declared_at = launched_at if token_input.launch_links and launched_at else utc(token_input.seen_at or now)
    entries: dict[str, Entry] = {}
    for field, raw, routed in link_values(token_input.links, token_input.description):
        id = blake2b(f"{field}\n{raw}".encode(errors="replace"), digest_size=6).hexdigest()
        if id not in entries:
            entries[id] = Entry(
                mint=token_input.mint,
                id=id,
                position=len(entries),
                field=field,
                raw=raw,
                source=token_input.source,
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


def _cut(text: str | None) -> str | None:
    return text[:_LONGEST_TEXT] if text else None
