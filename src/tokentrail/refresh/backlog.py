"""How the refresh is keeping up, for `status`."""

from collections import Counter
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct

from tokentrail.model.schedule import LISTINGS, RANKS
from tokentrail.model.working_state import KeyValue
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Range, Upsert
from tokentrail.store.tables import KEY_VALUES, SCHEDULE

QUEUES = (*PLATFORMS, LISTINGS)
DROP_ORDER = (
    "The refresh uses at most half of each rate limit and of the paid budget. When that is too little it "
    "drops late slots first (the weekly ones, then the last of the schedule), and never a new launch."
)
_KEEP_COUNTS = timedelta(days=2)


class PlatformBacklog(Struct, kw_only=True):
    followed: int = 0
    due: int = 0
    sampled: dict[str, int] = {}
    """Today (UTC), by slot."""
    dropped: dict[str, int] = {}


class RefreshBacklog(Struct, kw_only=True):
    followed: int
    due: int
    sampled_today: int
    dropped_today: int
    platforms: dict[str, PlatformBacklog]
    """Under `listings` are the tokens whose own links are looked up again."""
    drop_order: str = DROP_ORDER


async def refresh_backlog(store: Store, now: datetime) -> RefreshBacklog:
    rows = await store.get_many(KEY_VALUES, [_key(queue, now) for queue in QUEUES])
    due = await due_by_queue(store, now)
    platforms = {}
    for queue in QUEUES:
        counts = _counts(rows.get(_key(queue, now)))
        counts.followed, counts.due = await store.count(SCHEDULE, {"platform": queue}), due.get(queue, 0)
        if counts != PlatformBacklog():
            platforms[queue] = counts
    every = platforms.values()
    return RefreshBacklog(
        followed=sum(each.followed for each in every),
        due=sum(due.values()),
        sampled_today=sum(sum(each.sampled.values()) for each in every),
        dropped_today=sum(sum(each.dropped.values()) for each in every),
        platforms=platforms,
    )


async def due_by_queue(store: Store, now: datetime) -> dict[str, int]:
    # Naming every queue and rank lets the index skip the rows that are not due.
    where = {"platform": OneOf(QUEUES), "slot": OneOf(list(RANKS)), "due_at": Range(le=now)}
    return dict(await store.tally(SCHEDULE, ["platform"], where))


async def add_counts(
    store: Store, queue: str, now: datetime, sampled: Counter[str], dropped: Counter[str]
) -> None:
    """The caller holds the queue's lock."""
    if sampled or dropped:
        counts = _counts(await store.get(KEY_VALUES, _key(queue, now)))
        value = {
            "sampled": dict(Counter(counts.sampled) + sampled),
            "dropped": dict(Counter(counts.dropped) + dropped),
        }
        await store.write(
            [Upsert(KEY_VALUES, KeyValue(key=_key(queue, now), value=value, expires_at=now + _KEEP_COUNTS))]
        )


def _counts(note: KeyValue | None) -> PlatformBacklog:
    return msgspec.convert(note.value if note else {}, PlatformBacklog)


def _key(queue: str, now: datetime) -> str:
    return f"refresh:{now.date().isoformat()}:{queue}"
