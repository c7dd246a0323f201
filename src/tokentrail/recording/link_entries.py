"""Turns what a source says into a token and its entries, and dates each link. Pure."""

from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any

from tokentrail.model.launch import LAUNCH_FACTS, launch_time
from tokentrail.model.route import Route, Unparseable
from tokentrail.model.status import Status
from tokentrail.model.times import utc
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import AT_LAUNCH, Entry, Priority, Timing, Token
from tokentrail.platforms.link_fields import link_values
from tokentrail.platforms.routing import route

_JUST_LAUNCHED = timedelta(hours=1)
_LONGEST_TEXT = 10_000
"""Limit: the characters in a token's name, description or other text. Longer text is cut."""
_LARGEST_INTEGER = 2**63 - 1


def new_token(token_input: TokenInput, now: datetime, priority: Priority) -> Token:
    launched_at, launch_source = launch_time(token_input)
    image = _cut(token_input.image)
    # The user's word that these are the links of launch stands for the metadata.
    metadata = "read" if token_input.launch_links and token_input.complete else token_input.metadata
    token = Token(
        mint=token_input.mint,
        name=_cut(token_input.name),
        symbol=_cut(token_input.symbol),
        description=_cut(token_input.description),
        image=image,
        creator=_cut(token_input.creator),
        uri=None if token_input.uri_changeable and metadata != "read" else _cut(token_input.uri),
        metadata=metadata,
        source=token_input.source,
        launched_at=launched_at,
        launch_source=launch_source,
        slot=token_input.slot,
        position=token_input.position,
        signer=token_input.signer,
        **{name: getattr(token_input, name) for name in LAUNCH_FACTS},
        first_transfer_at=token_input.first_transfer_at and utc(token_input.first_transfer_at),
        recorded=token_input.complete,
        links_known_at=now if token_input.complete else None,
        live=priority is Priority.LAUNCH or bool(launched_at and abs(now - launched_at) < _JUST_LAUNCHED),
        image_due_at=image_due_at(launched_at, now) if image else None,
        recorded_at=now,
    )
    if token.first_buy and token.first_buy > _LARGEST_INTEGER:
        token.first_buy = None  # The launcher picks the quote coin, and so its units.
    if token_input.dev_mints is not None and token.creator:
        token.dev_mints, token.dev_migrations = token_input.dev_mints, token_input.dev_migrations
        token.dev_seen_at = read_at(token_input, now)
    return token


def image_due_at(launched_at: datetime | None, now: datetime) -> datetime:
    """The latest due goes first, so an import of old tokens stays behind new launches."""
    return min(launched_at or now, now)


def read_at(token_input: TokenInput, now: datetime) -> datetime:
    return utc(token_input.read_at or token_input.seen_at or now)


def new_entries(
    token_input: TokenInput, launched_at: datetime | None, now: datetime, priority: Priority
) -> list[Entry]:
    seen_at = read_at(token_input, now)
    stated = _stated_timing(token_input, launched_at, seen_at)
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
                stated_timing=stated,
                seen_at=None if seen_at == now else seen_at,
                **dated(stated, seen_at, routed, launched_at),
                launched_at=launched_at,
                recorded_at=now,
                target_at=now,
                priority=priority,
                due_at=now if routed else None,
                **routed_fields(routed),
            )
    return list(entries.values())


def dated(
    stated: Timing | None, seen_at: datetime, routed: Route | Unparseable, launched_at: datetime | None
) -> dict[str, Any]:
    """An entry's `timing` and `declared_at`. They are worked out again whenever the launch time changes."""
    timing = stated or "undated"
    if launched_at:
        if isinstance(routed, Route) and routed.is_younger(launched_at, seen_at):
            timing = "added"
        elif stated is None and seen_at <= launched_at + AT_LAUNCH:
            timing = "launch"
    return {"timing": timing, "declared_at": launched_at if launched_at and timing == "launch" else seen_at}


def _stated_timing(token_input: TokenInput, launched_at: datetime | None, seen_at: datetime) -> Timing | None:
    if token_input.launch_links:
        return "launch"
    if token_input.withheld and launched_at and seen_at > launched_at + AT_LAUNCH:
        return "added"
    # A snapshot's time may be all that is known of the launch. That does not put its links there at launch.
    return "undated" if token_input.source == "file" and launch_time(token_input)[1] == "seen" else None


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
