"""Tokens, the link values on them, and the links that tie them to objects."""

from datetime import datetime, timedelta
from enum import IntEnum
from typing import Literal

from tokentrail.model.claim import Ownership
from tokentrail.model.objects import Metrics, ObjectType
from tokentrail.model.revision import Revised
from tokentrail.model.route import Kind
from tokentrail.model.status import Status

MAX_ENTRIES = 16
AT_LAUNCH = timedelta(minutes=2)
"""What is read this soon after a launch was there at launch."""
LaunchSource = Literal["chain", "creation", "first_transfer", "first_pool", "seen"]
MetadataState = Literal["read", "unread", "none"]
Timing = Literal["launch", "added", "undated"]


class Priority(IntEnum):
    LAUNCH = 0
    RETRY = 1
    BACKFILL = 2


class Token(Revised, kw_only=True):
    mint: str
    name: str | None = None
    symbol: str | None = None
    description: str | None = None
    image: str | None = None
    creator: str | None = None
    """Where `signer` is set, only ever a wallet that signed the launch."""
    signer: str | None = None
    """The wallet that signed the launch. None while the transaction is unknown."""
    named_creator: str | None = None
    """The wallet that the launch names as its creator, which need not have signed."""
    dev_mints: int | None = None
    """Jupiter's count of the creator's tokens at `dev_seen_at`, and below of those that graduated."""
    dev_migrations: int | None = None
    dev_seen_at: datetime | None = None
    uri: str | None = None
    metadata: MetadataState | None = None
    """Whether the launch metadata is read. None in a row of format 1: use `metadata_state`."""
    source: str
    launched_at: datetime | None = None
    launch_source: LaunchSource | None = None
    slot: int | None = None
    position: int | None = None
    """The place of the launch's transaction in its slot."""
    launchpad: str | None = None
    signature: str | None = None
    quote_mint: str | None = None
    first_buy: int | None = None
    """What the launch's own transaction spent on the token, in raw units of the quote."""
    curve: str | None = None
    """The address of the bonding curve or first pool."""
    first_transfer_at: datetime | None = None
    fingerprints: list[str] = []
    recorded: bool = False
    """Its links are known and stored as entries. Until then, having no entries says nothing."""
    links_known_at: datetime | None = None
    """When this store set `recorded`. The stream and alerts follow it. None in a row of format 1."""
    live: bool = False
    """Met near its launch or through a trade, so the refresh follows its objects."""
    image_due_at: datetime | None = None
    image_tries: int = 0


class Declared(Revised, kw_only=True):
    """What entries and links both copy from their token, so that reuse is answered from one index."""

    mint: str
    declared_at: datetime
    launched_at: datetime | None = None
    holds_from: datetime | None = None
    """When the tie to its target or object was seen, if it could have been another before: a handle's
    holder, a site's page or redirect. None for a tie that is fixed, as a post's to its author."""


class Entry(Declared, kw_only=True):
    id: str
    position: int
    field: str
    raw: str
    source: str
    timing: Timing | None = None
    """Since when the link was public. None in a row of format 1: use `timing_of`."""
    stated_timing: Timing | None = None
    """What holds whatever the launch time turns out to be. Without it, `seen_at` decides."""
    seen_at: datetime | None = None
    """When the link was first seen, if that is not `recorded_at`."""
    url: str | None = None
    target: str | None = None
    target_at: datetime
    """When this store learned `target`: later than `recorded_at` for a link that was followed or mended."""
    origin: str | None = None
    """For a link that leads elsewhere, the target as it was typed."""
    origin_domain: str | None = None
    moved_to: str | None = None
    platform: str | None = None
    source_type: str | None = None
    kind: Kind | None = None
    domain: str | None = None
    status: Status = Status.PENDING
    reason: str | None = None
    attempts: int = 0
    last_attempt_at: datetime | None = None
    provider: str | None = None
    removed_at: datetime | None = None
    """When the token's listing was seen without it."""

    # The schedule of retries. It is working state, so it has no revisions.
    due_at: datetime | None = None
    priority: Priority = Priority.BACKFILL
    tried_at: datetime | None = None
    waits: int = 0


class Link(Declared, kw_only=True):
    target: str
    type: ObjectType
    object: str
    platform: str
    link_depth: int
    root: bool
    """The object that the target itself names, as against its author, venue or quotes."""
    entry_url: str
    linked_at: datetime
    observed_at: datetime
    status: Status
    handle: str | None = None
    metrics: Metrics | None = None
    ownership: Ownership | None = None
    """Always set for a token's own site. For a post, bio or channel, None when its text names no mint."""
    other_mint: str | None = None
    found_in: str | None = None
    """The URL of the script, JSON file or frame that gave a site's verdict. None if its document did."""
    ended_at: datetime | None = None
    """When a later attempt or a resolved account took its place. It stays for as-of reads."""


def metadata_state(token: Token) -> MetadataState:
    """`none` says that the token has no launch metadata. With `unread`, its links may be incomplete."""
    return token.metadata or ("read" if token.source == "metadata" else "unread")


def timing_of(entry: Entry, token: Token) -> Timing:
    """Both rows must be as of the same time.

    `launch` ranks from the token's launch, and `added` from `declared_at`. `undated` ranks by launch,
    enters as-of answers at `declared_at`, and makes the ranks that it touches uncertain.
    """
    if entry.timing:
        return entry.timing
    if entry.declared_at == token.launched_at:
        return "launch"
    return "added" if entry.recorded_at > token.recorded_at else "undated"
