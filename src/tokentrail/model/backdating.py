"""Merging a copy of an object that is older than the stored one: a replayed capture, an archive's crawl.

Its values go into the row's history, so that they count from their own time. The present ones stay.
"""

from datetime import datetime, timedelta
from typing import Any

import msgspec

from tokentrail.model.objects import AnyObject
from tokentrail.model.revision import Revision, amend
from tokentrail.model.status import Status

_FIRST_SIGHT = ("observed_at", "source_ref")
_NOT_HISTORY = {"key", "joined_to", "metrics_latest", "metrics_at", "recorded_at", "version", "revisions"}
_UNDER_WAY = timedelta(minutes=1)


def is_earlier_copy(stored: AnyObject, seen: AnyObject, now: datetime) -> bool:
    """Live reads side by side also finish out of order, but say the same."""
    return (
        seen.observed_at < stored.observed_at
        and abs(now - seen.observed_at) > _UNDER_WAY
        and seen.status is Status.OK
        and not (seen.stub or stored.stub)
    )


def first_values(row: AnyObject) -> dict[str, Any]:
    """As JSON, what the row said at its `observed_at`."""
    values = _as_json(row)
    for revision in reversed(row.revisions[_first_sight(row) :]):
        values |= revision.was
    return values


def backdated(stored: AnyObject, seen: AnyObject, now: datetime) -> AnyObject:
    """Two revisions, ahead of all that was seen later: one to the copy's values, and one back."""
    place = _first_sight(stored)
    before, after = stored.revisions[:place], stored.revisions[place:]
    first, earlier = first_values(stored), _as_json(seen)
    # A rewind to the copy's time undoes the revisions before these too, so their fields are set again.
    undone = {name for revision in before for name in revision.was}
    names = [name for name in earlier if name in undone or earlier[name] != first[name]]
    differing = [name for name in names if name not in _FIRST_SIGHT and earlier[name] != first[name]]
    there = Revision(now, {name: first[name] for name in names}, seen.observed_at)
    back = Revision(now, {name: earlier[name] for name in differing}, stored.observed_at)
    sight = {name: getattr(seen, name) for name in _FIRST_SIGHT}
    return amend(stored, revisions=[*before, there, back, *after], **sight)


def _first_sight(row: AnyObject) -> int:
    """How many revisions lead up to the row's `observed_at`."""
    return max((n for n, each in enumerate(row.revisions, 1) if "observed_at" in each.was), default=0)


def _as_json(row: AnyObject) -> dict[str, Any]:
    values = {name: getattr(row, name) for name in row.__struct_fields__ if name not in _NOT_HISTORY}
    return msgspec.json.decode(msgspec.json.encode(values), type=dict)
