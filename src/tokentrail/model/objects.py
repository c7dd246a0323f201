"""The graph's nodes: accounts, venues and contents.

A provider fills in what the platform says. The write plan adds `source_ref`, `handles`, `metrics_at`,
`recorded_at` and, where the provider gave no crawl time, `observed_at`.
"""

from datetime import datetime
from typing import Any, ClassVar, Literal

from msgspec import Struct

from tokentrail.model.revision import Revised
from tokentrail.model.status import Status
from tokentrail.model.times import EPOCH

ObjectType = Literal["account", "venue", "content"]
Metrics = dict[str, int | None]
"""Counts under the platform's own names. None is a count that is hidden or was not given."""


class SourceRef(Struct, frozen=True):
    via: str
    content: str | None
    depth: int
    provider: str | None = None


class Handle(Struct, frozen=True):
    value: str
    first_seen: datetime
    last_seen: datetime


class GraphObject(Revised, kw_only=True):
    type: ClassVar[ObjectType]

    key: str
    """The object's key: `platform:id`, a website's URL, or `platform:@handle` (lower case) where only a
    handle is known.
    """
    platform: str
    """The object's platform."""
    url: str | None = None
    """The object's URL."""
    identity: Literal["resolved", "inferred"] = "resolved"
    """`resolved` if the platform's id is known, and `inferred` if only a handle is."""
    joined_to: str | None = None
    """For an inferred object, the key of the resolved object that its links last moved to."""
    stub: bool = False
    """Whether the object is known only from a URL or from another object's reference to it."""
    status: Status = Status.OK
    """The object's latest status."""
    metrics_latest: Metrics | None = None
    """The latest counts, under the platform's own names. A hidden count is null."""
    metrics_at: datetime | None = None
    """When those counts were read."""
    outbound_urls: list[str] = []
    """The URLs that the object links."""
    data: dict[str, Any] = {}
    """The provider's other fields under its own names. JSON values only: times are ISO 8601 text."""
    observed_at: datetime = EPOCH
    """When the platform first showed the object to this store."""
    source_ref: SourceRef | None = None
    """How the object was first reached, and through which provider."""


class Account(GraphObject, kw_only=True):
    type: ClassVar[ObjectType] = "account"

    handle: str | None = None
    """The account's latest handle."""
    handles: list[Handle] = []
    """Every handle that the account was seen under, with its first and last sighting."""
    display_name: str | None = None
    """The account's display name."""
    bio: str | None = None
    """The account's bio."""
    created_at: datetime | None = None
    """When the account was created."""
    unavailable: bool = False
    """Whether the platform reports the account as unavailable."""


class Venue(GraphObject, kw_only=True):
    type: ClassVar[ObjectType] = "venue"

    subtype: str | None = None
    """The platform's own type for the venue."""
    handle: str | None = None
    """The venue's handle."""
    name: str | None = None
    """The venue's name."""
    description: str | None = None
    """The venue's description."""
    created_at: datetime | None = None
    """When the venue was created."""
    creator: str | None = None
    """The key of the account that created the venue."""


class Text(Struct, frozen=True):
    primary: str | None = None
    """A post's text, or a title."""
    body: str | None = None


class Content(GraphObject, kw_only=True):
    """`creator`, `venue` and `parent` are keys, which the write plan takes from the content's group."""

    type: ClassVar[ObjectType] = "content"

    subtype: str
    """The platform's own type for the content."""
    text: Text = Text()
    published_at: datetime | None = None
    """When the content was published."""
    creator: str | None = None
    """The key of the author's account."""
    venue: str | None = None
    """The key of the venue in which the content was posted."""
    parent: str | None = None
    """The key of the content that this one quotes or follows from."""
    media_urls: list[str] = []
    """The URLs of the content's images and videos."""
    tags: list[str] = []
    """The content's hashtags or keywords."""
    mentions: list[str] = []
    """The handles that the content mentions, in lower case and without `@`."""


AnyObject = Account | Venue | Content


def inferred_key(platform: str, handle: str) -> str:
    return f"{platform}:@{handle.lower()}"
