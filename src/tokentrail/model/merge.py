"""Merging a new read into a stored object: unknown values are filled, and known ones are left to the refresh.

A new handle, a deletion and a bio that names other mints are the exceptions. They count at once, as dated changes.
"""

import re
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.backdating import backdated, first_values, is_earlier_copy
from tokentrail.model.history import Change, ChangeKind
from tokentrail.model.objects import Account, AnyObject, Content, Handle, Text, Venue
from tokentrail.model.pasted import parse_pasted
from tokentrail.model.revision import amend, revise
from tokentrail.model.status import GONE, Status

_URL = re.compile(r"https?://\S+")
_COMMON = ("url", "outbound_urls")
DETAILS: dict[str, tuple[str, ...]] = {
    "account": (*_COMMON, "display_name", "bio", "created_at"),
    "venue": (*_COMMON, "subtype", "name", "description", "created_at", "creator"),
    "content": (*_COMMON, "published_at", "creator", "venue", "parent", "media_urls", "tags", "mentions"),
}

_CHANGING_DATA = (
    *("rename_count", "last_renamed_at", "based_in", "connected_via"),
    *("community_note", "community_note_urls"),
)
"""What the platform says of an object, and may say differently later. The revision dates each value."""


class Merged(Struct, frozen=True):
    row: AnyObject
    changes: list[Change]


def merge(stored: AnyObject, seen: AnyObject, now: datetime) -> Merged:
    """`row` is the stored object itself when this read adds nothing."""
    changes = []
    at = seen.observed_at
    if is_earlier_copy(stored, seen, now):
        changes = _changes_since(stored, seen, now)
        # The copy's own values are in the history by now. What it adds to later ones counts from the latest.
        at = max([stored.observed_at, *(each.observed_at or each.at for each in stored.revisions)])
        stored = backdated(stored, seen, now)
    values = _filled(stored, seen)
    if status := _new_status(stored, seen):
        values["status"] = status
        if isinstance(stored, Account):
            values["unavailable"] = status in GONE
        # What was only blocked or out of reach was never gone.
        if status in GONE or (stored.status in GONE and not stored.stub):
            changes.append(
                change_of(seen, _status_change(seen, status), "status", stored.status, status, now)
            )
    if isinstance(stored, Account) and isinstance(seen, Account) and _is_new_claim(stored, seen):
        values["bio"] = seen.bio
        if not _is_expanded(stored, seen, seen.bio):
            changes.append(change_of(seen, "edited", "bio", stored.bio, seen.bio, now))
    handles = None
    if not isinstance(stored, Content) and not isinstance(seen, Content) and seen.handle:
        if _is_new_handle(stored, seen):
            values |= {"handle": seen.handle, "url": seen.url or stored.url}
            if stored.handle:
                changes.append(change_of(seen, "renamed", "handle", stored.handle, seen.handle, now))
        if isinstance(stored, Account):
            handles = _with_handle(stored.handles, seen.handle, seen.observed_at)
            if [(each.value, each.first_seen) for each in handles] != [
                (each.value, each.first_seen) for each in stored.handles
            ]:
                values["handles"] = handles
    row = revise(stored, now, values, at)
    if isinstance(row, Account) and handles and handles != row.handles:
        # Only `last_seen` moved. A famous account is met all day, so that leaves no revision.
        row = amend(row, handles=handles)
    if stored.metrics_latest is None and seen.metrics_latest:
        row = amend(row, metrics_latest=seen.metrics_latest, metrics_at=seen.metrics_at)
    return Merged(row, changes)


def change_of(seen: AnyObject, kind: ChangeKind, field: str, old: Any, new: Any, now: datetime) -> Change:
    return Change(
        subject=seen.key,
        type=seen.type,
        observed_at=seen.observed_at,
        kind=kind,
        field=field,
        old=old,
        new=new,
        platform=seen.platform,
        recorded_at=now,
    )


def _changes_since(stored: AnyObject, earlier: AnyObject, now: datetime) -> list[Change]:
    """What the stored row's first read would have reported, had the earlier copy come first."""
    first, changes = first_values(stored), []
    if (status := Status(first["status"])) in GONE:
        changes.append(change_of(stored, _status_change(stored, status), "status", Status.OK, status, now))
    old, new = None if isinstance(earlier, Content) else earlier.handle, first.get("handle")
    if old and new and old.lower() != new.lower():
        changes.append(change_of(stored, "renamed", "handle", old, new, now))
    if (
        isinstance(earlier, Account)
        and _name_other_mints(earlier.bio, first["bio"])
        and not _is_expanded(earlier, stored, first["bio"])
    ):
        changes.append(change_of(stored, "edited", "bio", earlier.bio, first["bio"], now))
    return changes


def _is_new_claim(stored: Account, seen: Account) -> bool:
    """A token's verdict rests on the bio that was read for it, so that bio must be on record."""
    return (
        not (seen.stub or stored.stub)
        and _name_other_mints(stored.bio, seen.bio)
        and seen.observed_at >= _known_since(stored, "bio")
    )


def _name_other_mints(old: str | None, new: str | None) -> bool:
    """Providers spell and cut links differently, so a mint that is only missing from `new` proves no edit."""
    if not old or not new or old == new:
        return False
    return bool(set(parse_pasted(new).mints) - set(parse_pasted(old).mints))


def _is_expanded(earlier: Account, later: AnyObject, bio: str | None) -> bool:
    """Whether the later bio only shows the mints behind links that the earlier provider left shortened."""
    providers = {each.source_ref and each.source_ref.provider for each in (earlier, later)}
    old, new = earlier.bio or "", bio or ""
    return (
        len(providers) > 1
        and _URL.sub("URL", old).split() == _URL.sub("URL", new).split()
        and not parse_pasted(" ".join(_URL.findall(old))).mints
    )


def _filled(stored: AnyObject, seen: AnyObject) -> dict[str, Any]:
    # What a stub holds was guessed from a URL, so the first real read overrules it.
    completes = stored.stub and not seen.stub
    values = {
        name: new
        for name in DETAILS[stored.type]
        if (new := getattr(seen, name)) and (completes or not getattr(stored, name))
    }
    unknown = {
        name: new for name, new in seen.data.items() if new is not None and stored.data.get(name) is None
    }
    changing = {name: seen.data[name] for name in _CHANGING_DATA if name in seen.data}
    if changing and seen.observed_at >= _known_since(stored, "data"):
        unknown |= changing
    if isinstance(stored, Content) and isinstance(seen, Content):
        whole = bool(stored.data.get("truncated") and seen.text.primary and not seen.data.get("truncated"))
        first, second = (seen.text, stored.text) if completes or whole else (stored.text, seen.text)
        if whole:
            unknown["truncated"] = False
        if stored.platform == "web" and seen.text.primary and not stored.text.primary:
            # They describe the copy that the text is from, and no longer the wall or shell before it.
            unknown |= {name: seen.data[name] for name in ("pattern", "filled_by") if name in seen.data}
        values["text"] = Text(first.primary or second.primary, first.body or second.body)
        if completes:
            values["subtype"] = seen.subtype
    if unknown:
        values["data"] = stored.data | unknown
    if completes:
        values |= {"stub": False, "observed_at": seen.observed_at, "source_ref": seen.source_ref}
    return values


def _new_status(stored: AnyObject, seen: AnyObject) -> Status | None:
    """A block or a fault says nothing of the object, nor does a stub say that it is back."""
    tells = seen.status in GONE or (seen.status is Status.OK and not seen.stub)
    if not tells or seen.status is stored.status:
        return None
    is_news = seen.observed_at >= _known_since(stored, "status")
    return seen.status if is_news or (stored.stub and stored.status not in GONE) else None


def _known_since(stored: AnyObject, name: str) -> datetime:
    dated = [each.observed_at or each.at for each in stored.revisions if name in each.was]
    return max([stored.observed_at, *dated])


def _status_change(seen: AnyObject, status: Status) -> ChangeKind:
    if status is Status.OK:
        return "restored"
    if status is Status.SUSPENDED:
        return "suspended"
    if not isinstance(seen, Content):
        return "unreachable"  # A rename or a revoked invite looks the same as a deletion.
    return "site_gone" if seen.platform == "web" else "deleted"


def _is_new_handle(stored: Account | Venue, seen: Account | Venue) -> bool:
    if not stored.handle:
        return True
    sightings = [each.last_seen for each in stored.handles] if isinstance(stored, Account) else []
    # An archive's old crawl shows an earlier handle, not a rename.
    is_news = seen.observed_at >= max(sightings, default=_known_since(stored, "handle"))
    # A venue may have several names at once, and its stub bears whichever the link used.
    is_sure = isinstance(seen, Account) or not seen.stub
    return is_news and is_sure and stored.handle.lower() != (seen.handle or "").lower()


def _with_handle(handles: list[Handle], value: str, at: datetime) -> list[Handle]:
    """Intervals of use in order. A handle that is given up and taken back has two."""
    before = [each for each in handles if each.first_seen <= at]
    after = handles[len(before) :]
    if before and before[-1].value.lower() == value.lower():
        before[-1] = replace(before[-1], last_seen=max(before[-1].last_seen, at))
    elif after and after[0].value.lower() == value.lower():
        after[0] = replace(after[0], first_seen=at)
    else:
        before.append(Handle(value, at, at))
    return before + after
