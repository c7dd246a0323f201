"""Rows that are only ever appended."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from tokentrail.model.objects import Metrics, ObjectType

SubjectType = Literal["account", "venue", "content", "token"]
ChangeKind = Literal[
    "renamed",
    "edited",
    "deleted",
    "unreachable",
    "suspended",
    "restored",
    "site_changed",
    "site_gone",
    "ownership",
    "link_added",
    "link_removed",
]


class MetricPoint(Struct, kw_only=True):
    object: str
    type: ObjectType
    observed_at: datetime
    platform: str
    metrics: Metrics
    recorded_at: datetime


class Change(Struct, kw_only=True):
    subject: str
    """An object's key or a mint."""
    type: SubjectType
    observed_at: datetime
    kind: ChangeKind
    field: str
    """The field that changed. For `ownership` the object's key, and for a token's links the target."""
    old: Any = None
    new: Any = None
    """For `ownership`, both are {"ownership": ..., "other_mint": ...}; `new` may have a link's "found_in" too."""
    platform: str | None = None
    recorded_at: datetime


class Mark(Struct, kw_only=True):
    """A value that many holders may share and be found by.

    `handle:PLATFORM:NAME`, `mention:PLATFORM:NAME`, `tracking:ID`, `ip:ADDRESS`,
    `own:TYPE:KEY`, `image:sha256:HEX` or `image:phash:HEX`.
    """

    mark: str
    type: SubjectType
    holder: str
    observed_at: datetime
    recorded_at: datetime


class FlowEvent(Struct, kw_only=True):
    id: str
    mint: str
    recorded_at: datetime
    buy_usd: float | None = None
    sell_usd: float | None = None
    approximate: bool = False
    """It came with no id, so a redelivery cannot be told from an equal trade for certain."""


def handle_mark(platform: str, handle: str) -> str:
    return f"handle:{platform}:{handle.lower()}"


def mention_mark(platform: str, handle: str) -> str:
    return f"mention:{platform}:{handle.lower()}"


def tracking_mark(tracking_id: str) -> str:
    return f"tracking:{tracking_id}"


def ip_mark(address: str) -> str:
    """Held by a site's page, for the first address at which it was seen."""
    return f"ip:{address}"


def own_mark(type: ObjectType, key: str) -> str:
    """Held by each token whose mint the object has named."""
    return f"own:{type}:{key}"
