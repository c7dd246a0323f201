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
"""Limit: the links on one token. Those in link fields come first, and the rest are dropped."""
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
    """The token's address."""
    name: str | None = None
    """The token's name."""
    symbol: str | None = None
    """The token's ticker."""
    description: str | None = None
    """The description that the creator wrote."""
    image: str | None = None
    """The URL of the token's image."""
    creator: str | None = None
    """The creator's wallet. Where `signer` is set, it is only ever a wallet that signed the launch."""
    signer: str | None = None
    """The wallet that signed the launch. It is null while the transaction is unknown."""
    named_creator: str | None = None
    """The wallet that the launch names as its creator, which need not have signed."""
    dev_mints: int | None = None
    """Jupiter's count of the creator's tokens."""
    dev_migrations: int | None = None
    """Jupiter's count of the creator's tokens that graduated."""
    dev_seen_at: datetime | None = None
    """When Jupiter's counts were seen."""
    uri: str | None = None
    """The URL of the launch metadata."""
    metadata: MetadataState | None = None
    """The state of the launch metadata: `read`, `unread` or `none`. It is null in a row that 0.1.0 stored."""
    source: str
    """Where the token's details came from."""
    launched_at: datetime | None = None
    """The best launch time that is known."""
    launch_source: LaunchSource | None = None
    """What gave the launch time: `chain`, `creation`, `first_transfer`, `first_pool` or `seen`."""
    slot: int | None = None
    """The slot of the launch's transaction."""
    position: int | None = None
    """The place of the launch's transaction in its slot."""
    launchpad: str | None = None
    """The launchpad, such as `pump`, `launchlab` or `dbc`."""
    signature: str | None = None
    """The signature of the launch's transaction."""
    quote_mint: str | None = None
    """The coin against which the token trades on its curve."""
    first_buy: int | None = None
    """What the launch's own transaction spent on the token, in raw units of the quote."""
    curve: str | None = None
    """The address of the bonding curve or first pool."""
    first_transfer_at: datetime | None = None
    """The time of the token's first transfer, if an event or a file gave it."""
    fingerprints: list[str] = []
    """The hashes of the token's image."""
    recorded: bool = False
    """Whether the token's links are known. Until they are, having no entries says nothing."""
    links_known_at: datetime | None = None
    """When this store set `recorded`. The stream and alerts follow it. None in a row of format 1."""
    live: bool = False
    """Met near its launch or through a trade, so the refresh follows its objects."""
    image_due_at: datetime | None = None
    image_tries: int = 0


class Declared(Revised, kw_only=True):
    """What entries and links both copy from their token, so that reuse is answered from one index."""

    mint: str
    """The token's address."""
    declared_at: datetime
    """The time from which as-of answers count the link."""
    launched_at: datetime | None = None
    """The token's launch time."""
    holds_from: datetime | None = None
    """When the tie to its target or object was seen, if it could have been another before: a handle's
    holder, a site's page or redirect. None for a tie that is fixed, as a post's to its author."""


class Entry(Declared, kw_only=True):
    id: str
    """The entry's id within its token."""
    position: int
    """The entry's place among the token's links."""
    field: str
    """The field in which the value stood, such as `twitter`."""
    raw: str
    """The value as the creator typed it."""
    source: str
    """Where the value came from."""
    timing: Timing | None = None
    """Since when the link was public: `launch`, `added` or `undated`. It is null in a row that 0.1.0
    stored.
    """
    stated_timing: Timing | None = None
    """What holds whatever the launch time turns out to be. Without it, `seen_at` decides."""
    seen_at: datetime | None = None
    """When the link was first seen, if that is not `recorded_at`."""
    url: str | None = None
    """The link in its normal spelling."""
    target: str | None = None
    """The key by which the link is counted in any spelling, such as `x:tweet:20`."""
    target_at: datetime
    """When this store learned `target`: later than `recorded_at` for a link that was followed or mended."""
    origin: str | None = None
    """For a link that leads elsewhere, the target as it was typed."""
    origin_domain: str | None = None
    """The domain of `origin`."""
    moved_to: str | None = None
    """Where the link was found to lead."""
    platform: str | None = None
    """The link's platform, such as `x` or `web`."""
    source_type: str | None = None
    """The platform's own type for the link, such as `tweet`."""
    kind: Kind | None = None
    """What the link points at: `account`, `content`, `venue`, `search`, `short` or `other`."""
    domain: str | None = None
    """For a website, its owner's domain."""
    status: Status = Status.PENDING
    """How the read ended, such as `ok`, `pending`, `not_found` or `error`."""
    reason: str | None = None
    """Why the status is not `ok`."""
    attempts: int = 0
    """How many reads were tried, without those that met an outage or a rate limit."""
    last_attempt_at: datetime | None = None
    """When the latest read was tried."""
    provider: str | None = None
    """The provider that answered."""
    removed_at: datetime | None = None
    """When the token's listing was seen without the link."""

    # The schedule of retries. It is working state, so it has no revisions.
    due_at: datetime | None = None
    priority: Priority = Priority.BACKFILL
    tried_at: datetime | None = None
    waits: int = 0


class Link(Declared, kw_only=True):
    target: str
    """The target of the entry that led to the object."""
    type: ObjectType
    """The object's type: `account`, `venue` or `content`."""
    object: str
    """The object's key."""
    platform: str
    """The object's platform."""
    link_depth: int
    """How many steps, such as quotes, lie between the token's link and the object."""
    root: bool
    """Whether the link names the object itself, and not its author, venue or quoted post."""
    entry_url: str
    """The URL of the entry that led to the object."""
    linked_at: datetime
    """When the token was tied to the object."""
    observed_at: datetime
    """When the platform showed the values in this row."""
    status: Status
    """The object's status at that time."""
    handle: str | None = None
    """The object's handle at that time."""
    metrics: Metrics | None = None
    """The object's counts at that time."""
    ownership: Ownership | None = None
    """Which mint the object shows, such as `match` or `other`. It is null for a post, bio or channel that
    names no mint.
    """
    other_mint: str | None = None
    """The mint that the object shows in place of the token's."""
    found_in: str | None = None
    """The URL of the script, JSON file or frame that gave a site's verdict. It is null if the page itself
    did.
    """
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
