"""Coverage: the time in which every launch, or every graduation, of a launchpad was recorded.

A scope is covered up to its watermark, apart from its open gaps. Its first gap runs from 1970 to where coverage begins.
"""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from tokentrail.model.times import MILLISECOND

Kind = Literal["launches", "graduations"]
Scope = tuple[str, Kind]
"""A launchpad, and which of its events."""

LAUNCHPADS = ("pump", "launchlab", "dbc")
ALL = "all"
KINDS: tuple[Kind, ...] = ("launches", "graduations")
WATERMARK_KEY = "watermark:"
FEED_SHARES_KEY = "feed-shares"
NOT_STARTED = "recording had not begun"
PRUNED = "the tokens of this period were pruned"
NOT_RUNNING = "the recorder was not running"


class CoverageGap(Struct, kw_only=True):
    """A time, both ends included, in which a launchpad had no complete feed."""

    start: datetime
    end: datetime
    reason: str
    launchpad: str = ALL
    kind: Kind = "launches"
    filled_at: datetime | None = None
    noticed_at: datetime | None = None
    """Since when answers have shown it, if not from its start: a dead feed passes for live for some seconds."""
    recorded_at: datetime

    @property
    def scopes(self) -> tuple[Scope, ...]:
        return scopes_of(self.kind, self.launchpad)


class Watermark(Struct, kw_only=True):
    """How far a scope's feed has got. It passes only what is durable."""

    launchpad: str
    kind: Kind
    until: datetime
    """By the chain's clock."""
    live_until: datetime | None = None
    """The feed is connected and keeping up, and will say so again before this time."""
    reason: str = NOT_RUNNING
    """Why there is nothing after `until`, once the feed is not live."""
    behind_since: datetime | None = None
    """Set while the feed is connected and not keeping up."""
    stopped_at: datetime | None = None
    """When it ceased to be live, while `live_until` is None."""

    @property
    def noticed_at(self) -> datetime | None:
        """From when the time after `until` shows as a gap."""
        return self.live_until + MILLISECOND if self.live_until else self.stopped_at

    def is_live(self, now: datetime) -> bool:
        return self.live_until is not None and now <= self.live_until


class FeedShare(Struct, kw_only=True):
    """Of the launches that any feed showed in the last ten minutes, those that this feed delivered."""

    name: str
    delivered: int
    launches: int
    share: float | None
    thin: bool
    """It delivered under three quarters of at least 20 launches."""


def merged(spans: Iterable[tuple[datetime, datetime]]) -> list[tuple[datetime, datetime]]:
    """Oldest first, with those that touch made one."""
    result: list[tuple[datetime, datetime]] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


@lru_cache(maxsize=64)
def scopes_of(kind: Kind, launchpad: str = ALL) -> tuple[Scope, ...]:
    return tuple((name, kind) for name in (LAUNCHPADS if launchpad == ALL else [launchpad]))
