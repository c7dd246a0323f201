"""What a provider makes of one reply."""

from datetime import datetime

from msgspec import Struct

from tokentrail.model.claim import Claim
from tokentrail.model.objects import Account, Content, Venue
from tokentrail.model.status import Status


class Group(Struct, frozen=True, kw_only=True):
    """One post with its author and place, or an account or venue alone."""

    ref: str
    content: Content | None = None
    creator: Account | None = None
    venue: Venue | None = None
    venue_creator: Account | None = None
    parent_ref: str | None = None
    """The group that this one quotes or crossposts."""


class Reading(Struct, frozen=True, kw_only=True):
    groups: list[Group]
    root: str
    observed_at: datetime
    """The reply's time, which in a replay is the capture's."""
    status: Status = Status.OK
    """Not `ok` when objects are stored all the same: a dead site's fingerprint, a stub that awaits a paid read."""
    reason: str | None = None
    claim: Claim | None = None
    """For a token's own site. The claims of posts, bios and channels are read from their text."""
    provider: str | None = None
    paid: bool = False


class Moved(Struct, frozen=True):
    """The link leads elsewhere, and that address is to be routed afresh."""

    url: str
