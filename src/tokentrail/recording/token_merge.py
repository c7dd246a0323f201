"""Merges what sources say of a token into its row and its entries. Pure."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.launch import better_launch
from tokentrail.model.revision import amend, revise
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import (
    AT_LAUNCH,
    MAX_ENTRIES,
    Entry,
    Link,
    Priority,
    Token,
    metadata_state,
    timing_of,
)
from tokentrail.platforms.routing import route
from tokentrail.recording.link_entries import dated, image_due_at, new_entries, new_token, read_at

_FILLED_LATER = ("name", "symbol", "description", "image")
_DEV_HISTORY = ("dev_mints", "dev_migrations", "dev_seen_at")


class TokenWithEntries(Struct, frozen=True):
    token: Token
    entries: list[Entry]


def merged(
    stored: TokenWithEntries | None, token_inputs: Sequence[TokenInput], now: datetime, priority: Priority
) -> TokenWithEntries:
    """A stored row that changes gets one revision, and any other is returned as it is."""
    if stored is None and len(token_inputs) == 1:
        token = new_token(token_inputs[0], now, priority)
        return TokenWithEntries(token, new_entries(token_inputs[0], token.launched_at, now, priority))
    token = _merged_token(stored.token if stored else None, token_inputs, now, priority)
    before = {entry.id: entry for entry in stored.entries} if stored else {}
    entries = [_with_evidence(entry, stored.token) for entry in stored.entries] if stored else []
    known_since = _known_since(stored) if stored else None
    at_launch: set[str] | None = None
    by_metadata = False
    for token_input in token_inputs:
        is_later = known_since is not None and read_at(token_input, now) > known_since
        seen = new_entries(token_input, token.launched_at, now, priority)
        named = _add_links(entries, seen, of_launch=_is_of_launch(token_input), seen_without=is_later)
        if _lists_all_of_launch(token_input, token, now):
            at_launch = named | (at_launch or set())
            by_metadata |= token_input.metadata == "read"
    for index, entry in enumerate(entries):
        # A user's row may list fewer links than the metadata. Only the launch's own file overrules a later file.
        if (
            at_launch is not None
            and entry.id not in at_launch
            and (by_metadata or entry.source != "metadata")
        ):
            entry.stated_timing = "launch" if entry.stated_timing == "launch" else "added"
        entries[index] = _redated(before.get(entry.id), entry, token, now)
    return TokenWithEntries(token, entries)


def launch_copy(row: Entry | Link, token: Token) -> dict[str, Any]:
    return {} if row.launched_at == token.launched_at else {"launched_at": token.launched_at}


def _merged_token(
    stored: Token | None, token_inputs: Sequence[TokenInput], now: datetime, priority: Priority
) -> Token:
    token = stored or new_token(token_inputs[0], now, priority)
    changes: dict[str, Any] = {}
    for token_input in token_inputs:
        values = _learned(token, token_input, new_token(token_input, now, priority))
        token, changes = replace(token, **values), changes | values
    due_at = image_due_at(token.launched_at, now) if token.image else None
    if stored is None:
        live = any(new_token(each, now, priority).live for each in token_inputs)
        return replace(token, image_due_at=due_at, live=live)
    token = revise(stored, now, changes)
    return amend(token, image_due_at=due_at) if token.image and not stored.image else token


def _learned(token: Token, token_input: TokenInput, seen: Token) -> dict[str, Any]:
    values = {name: getattr(seen, name) for name in _FILLED_LATER if getattr(token, name) is None}
    values |= better_launch(token, seen)
    if seen.recorded and not token.recorded:
        values |= {"recorded": True, "links_known_at": seen.links_known_at}
    creator = values.get("creator", token.creator)
    if creator != token.creator or token.dev_seen_at is None:
        # The counts are of the wallet that the provider names, which the chain may show to be another.
        values |= {name: getattr(seen, name) if seen.creator == creator else None for name in _DEV_HISTORY}

    if seen.uri and seen.uri != token.uri and (token_input.from_chain or not token.uri):
        values |= {"uri": seen.uri, "metadata": seen.metadata}
    elif token_input.metadata == "read" or (
        not token.uri and metadata_state(token) == "unread" != seen.metadata
    ):
        values["metadata"] = seen.metadata
    return values


def _known_since(stored: TokenWithEntries) -> datetime | None:
    """Since when the token is known to have had these links and no others."""
    token = stored.token
    if not token.recorded:
        return None
    times = [token.recorded_at, *(entry.declared_at for entry in stored.entries)]
    if token.launched_at and (token.launch_source == "seen" or metadata_state(token) == "read"):
        times.append(token.launched_at)
    return min(times)


def _is_of_launch(token_input: TokenInput) -> bool:
    return token_input.launch_links or token_input.metadata == "read"


def _lists_all_of_launch(token_input: TokenInput, token: Token, now: datetime) -> bool:
    """So that any other link was added later, whichever of the two we met first."""
    if token_input.launch_links:
        return token_input.complete
    launch = token.launched_at
    return bool(token_input.metadata == "read" and launch and read_at(token_input, now) <= launch + AT_LAUNCH)


def _add_links(entries: list[Entry], seen: list[Entry], *, of_launch: bool, seen_without: bool) -> set[str]:
    """Changes `entries` in place, and returns the ids of those that `seen` names."""
    earlier, named = list(entries), set()
    fields = {(entry.field, entry.target) for entry in seen}
    for link in seen:
        same = [entry for entry in earlier if _same_link(entry, link)]
        for entry in same:
            named.add(entry.id)
            _add_sighting(entry, link)
        if of_launch and not any(entry.field == link.field for entry in same):
            # An index files some links under keys of its own. The field is the one that the creator chose.
            same = [entry for entry in same if (entry.field, link.target) not in fields][:1]
            for entry in same:
                entry.field = link.field
        if not same and len(entries) < MAX_ENTRIES:
            link.position = len(entries)
            if seen_without and not of_launch:
                link.stated_timing = "added"
            entries.append(link)
            named.add(link.id)
    return named


def _same_link(stored: Entry, seen: Entry) -> bool:
    """Another spelling is no new link, and neither is the same link under another key."""
    return stored.id == seen.id or (seen.target is not None and seen.target in (stored.target, stored.origin))


def _add_sighting(entry: Entry, seen: Entry) -> None:
    is_earlier = _seen_at(seen) < _seen_at(entry)
    if is_earlier:
        entry.seen_at = _seen_at(seen)
    if seen.stated_timing == "launch" or (is_earlier and entry.stated_timing == "undated"):
        entry.stated_timing = seen.stated_timing


def _with_evidence(entry: Entry, token: Token) -> Entry:
    """A copy to work on. A row of format 1 holds only the verdict, which then stands for the evidence."""
    if entry.timing:
        return replace(entry)
    timing = timing_of(entry, token)
    seen_at = None if timing == "launch" else entry.declared_at
    return replace(entry, stated_timing=None if timing == "undated" else timing, seen_at=seen_at)


def _redated(stored: Entry | None, entry: Entry, token: Token, now: datetime) -> Entry:
    values = dated(entry.stated_timing, _seen_at(entry), route(entry.raw, entry.field), token.launched_at)
    if stored is None:
        return replace(entry, **values)
    after = revise(stored, now, values | {"field": entry.field} | launch_copy(stored, token))
    if (after.stated_timing, after.seen_at) == (entry.stated_timing, entry.seen_at):
        return after
    return amend(after, stated_timing=entry.stated_timing, seen_at=entry.seen_at)


def _seen_at(entry: Entry) -> datetime:
    return entry.seen_at or entry.recorded_at
