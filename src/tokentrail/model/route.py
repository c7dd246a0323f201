"""What a link points at, known from the link alone."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

Kind = Literal["account", "content", "venue", "search", "short", "other"]
CLOCK_SKEW = timedelta(seconds=60)


class Route(Struct, frozen=True, kw_only=True, gc=False):
    platform: str
    kind: Kind
    source_type: str
    id: str | None = None
    target: str
    """The key to count by, such as `x:tweet:20`: the same for every spelling, and never empty."""
    url: str
    """The normalised address. Routing it gives the same target."""
    request_url: str | None = None
    """For a website or short link, the address as it was given, which is the one to request."""
    domain: str | None = None
    """For a website, its owner's domain."""
    handle: str | None = None
    """An author or venue that the URL names beside the target. It may be stale or false."""
    published_at: datetime | None = None
    """Where the id encodes its own time."""

    def is_younger(self, than: datetime, seen_at: datetime) -> bool:
        """By its id. An id whose time lay in the future when we saw it is made up, and dates nothing."""
        born = self.published_at
        return born is not None and than + CLOCK_SKEW < born <= seen_at + CLOCK_SKEW


class Unparseable(Struct, frozen=True, kw_only=True):
    """A value that is no link. It is falsy, and has a route's main fields, all None."""

    reason: str
    platform: None = None
    kind: None = None
    source_type: None = None
    id: None = None
    target: None = None
    url: None = None

    def __bool__(self) -> Literal[False]:
        return False
