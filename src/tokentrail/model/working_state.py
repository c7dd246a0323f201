"""Working state: what the recorder needs to carry on, and no answer depends on."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from tokentrail.model.claim import Claim
from tokentrail.model.history import SubjectType
from tokentrail.model.objects import Metrics, ObjectType
from tokentrail.model.status import Status
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority


class Sighting(Struct, frozen=True, kw_only=True):
    """One object as one read saw it: all that a link needs but the token."""

    type: ObjectType
    object: str
    platform: str
    depth: int
    root: bool
    observed_at: datetime
    status: Status
    handle: str | None = None
    metrics: Metrics | None = None
    claim: Claim | None = None


class Read(Struct, kw_only=True):
    """The latest read of a target, from which later tokens are linked without a call."""

    target: str
    status: Status
    reason: str | None = None
    observed_at: datetime
    recorded_at: datetime
    provider: str | None = None
    paid: bool = False
    moved_to: str | None = None
    sightings: list[Sighting] = []


class PendingLookup(Struct, kw_only=True):
    """A token whose links are not known yet."""

    mint: str
    hint: TokenInput
    priority: Priority
    due_at: datetime
    tries: int = 0
    asked: bool = False
    """Whether a lookup has got past our own rate limits."""
    reason: str | None = None
    recorded_at: datetime


class Scheduled(Struct, kw_only=True):
    """An object that the refresh follows, or a token whose listing it looks up."""

    object: str
    type: SubjectType
    platform: str
    first_linked_at: datetime
    due_at: datetime
    slot: int = 0
    """Its place in the queue: lower slots go first."""
    tries: int = 0
    judged: tuple[str, datetime] | None = None
    """A digest of the claim by which its tokens' ownership was last judged, and when."""


class Spend(Struct, kw_only=True):
    day: str
    service: str
    calls: int = 0
    items: int = 0
    usd: float = 0


class KeyValue(Struct, kw_only=True):
    """Any small JSON value by name: cached values, cursors, heartbeats, leases."""

    key: str
    value: Any
    expires_at: datetime | None = None
    version: int = 0
