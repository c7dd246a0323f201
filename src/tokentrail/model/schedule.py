"""The fixed schedule of slots, counted from an object's first link. Pure."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta

from tokentrail.model.history import SubjectType
from tokentrail.model.times import parse_duration
from tokentrail.model.working_state import Scheduled

LISTINGS = "listings"
"""Stands for a platform in the schedule's rows of tokens."""
RANKS = range(16)
_WEEK = timedelta(weeks=1)


class Schedule:
    """Slots are numbered from 0. After those of the settings they come weekly."""

    def __init__(self, schedule: Sequence[str]) -> None:
        self._labels = {parse_duration(text): text.strip() for text in schedule}
        self._offsets = sorted(self._labels)

    def __len__(self) -> int:
        return len(self._offsets)

    def first_row(self, key: str, type: SubjectType, platform: str, now: datetime) -> Scheduled:
        return Scheduled(
            object=key, type=type, platform=platform, first_linked_at=now, due_at=now + self.offset(0)
        )

    def offset(self, slot: int) -> timedelta:
        last = len(self) - 1
        return self._offsets[min(slot, last)] + _WEEK * max(slot - last, 0)

    def latest(self, origin: datetime, at: datetime) -> int:
        """The last slot to have opened by then, or -1."""
        age = at - origin
        return bisect_right(self._offsets, age) - 1 + max((age - self._offsets[-1]) // _WEEK, 0)

    def width(self, slot: int) -> timedelta:
        """A slot closes halfway to the next, so that a sample is always nearest to its own."""
        return (self.offset(slot + 1) - self.offset(slot)) / 2

    def closes(self, origin: datetime, slot: int) -> datetime:
        return origin + self.offset(slot) + self.width(slot)

    def rank(self, slot: int) -> int:
        return min(slot, len(self), RANKS[-1])

    def label(self, slot: int) -> str:
        return self._labels[self._offsets[slot]] if slot < len(self) else "weekly"
