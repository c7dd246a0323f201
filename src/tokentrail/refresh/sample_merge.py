"""What a sample does to a stored object, beyond what any merge does. Pure."""

from datetime import datetime

from msgspec import to_builtins

from tokentrail.model.history import ChangeKind
from tokentrail.model.merge import Merged, change_of, merge
from tokentrail.model.objects import AnyObject, Content
from tokentrail.model.revision import amend, revise
from tokentrail.model.status import Status
from tokentrail.refresh.edits import edits
from tokentrail.refresh.site_edits import site_edits


def merge_sample(stored: AnyObject, seen: AnyObject, now: datetime, slot_opened_at: datetime) -> Merged:
    met = merge(stored, seen, now)
    row, changes = met.row, met.changes
    if seen.stub or seen.status is not Status.OK:
        return Merged(row, changes)
    if not stored.stub and _is_news(stored, seen):
        kind: ChangeKind
        if isinstance(stored, Content) and isinstance(seen, Content) and seen.platform == "web":
            kind, (values, changed) = "site_changed", site_edits(stored, seen)
        else:
            kind, (values, changed) = "edited", edits(stored, seen)
        if "data" in values:
            values["data"] = row.data | values["data"]
        row = revise(row, now, values, seen.observed_at)
        changes += [
            change_of(seen, kind, name, to_builtins(old), to_builtins(new), now)
            for name, (old, new) in changed.items()
        ]
    if _is_new_point(stored, seen, slot_opened_at):
        row = amend(row, metrics_latest=seen.metrics_latest, metrics_at=seen.metrics_at)
    return Merged(row, changes)


def _is_news(stored: AnyObject, seen: AnyObject) -> bool:
    """An archive may answer with a crawl that is older than what we hold."""
    dated = [each.observed_at or each.at for each in stored.revisions]
    return seen.observed_at >= max([stored.observed_at, *dated])


def _is_new_point(stored: AnyObject, seen: AnyObject, slot_opened_at: datetime) -> bool:
    if not (stored.metrics_latest and stored.metrics_at and seen.metrics_latest and seen.metrics_at):
        return False  # A first point is the merge's to add.
    # Some providers give 0 for each count that the platform withholds.
    blanked = not any(seen.metrics_latest.values()) and any(stored.metrics_latest.values())
    # A point from inside the slot means that a worker sampled it and died before saying so.
    return not blanked and stored.metrics_at < min(slot_opened_at, seen.metrics_at)
