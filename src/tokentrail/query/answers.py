"""What `Queries` answers with. The command line, the Python API and the HTTP API all give these fields."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from tokentrail.index.as_of import Basis
from tokentrail.index.keys import LinkedKind as LinkedKind
from tokentrail.model.claim import Ownership
from tokentrail.model.objects import Metrics, ObjectType
from tokentrail.model.route import Kind
from tokentrail.model.status import Status
from tokentrail.model.tokens import MetadataState, Timing
from tokentrail.query import answer_repr

Severity = Literal["alert", "warning", "note"]
SubjectKind = LinkedKind | Literal["wallet", "tracking", "image", "ip", "link"]
Level = Literal["object", "target"]


class Answer(Struct, kw_only=True):
    def __getitem__(self, name: str) -> Any:
        if name not in self.__struct_fields__:
            raise KeyError(name)
        return getattr(self, name)

    def to_dict(self) -> dict[str, Any]:
        """The shape that `--json` prints, in plain Python values."""
        shape: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return shape


class Finding(Answer, kw_only=True):
    code: str
    severity: Severity
    text: str
    """Plain words. It may hold a stranger's handle or domain."""
    subject: str | None = None
    """What `who` takes to show the thing that it is about."""
    evidence: dict[str, Any] = {}


class OutcomeView(Answer, kw_only=True):
    """What had become of a token by the answer's time."""

    graduated: bool | None = None
    """Null is unknown."""
    graduated_at: datetime | None = None
    raised: float | None = None
    """What the curve had raised, in raw units of `quote_mint`."""
    quote_mint: str | None = None
    near_free: bool | None = None
    """Whether the graduation raised under 10 SOL or $1,000. Null if the amount or its worth is unknown."""
    not_graduated_at: datetime | None = None
    """The latest time at which the token is known not to have graduated."""
    peak_mcap_usd: float | None = None
    """The highest market cap that was read: a lower bound of the true peak."""
    peak_at: datetime | None = None
    text: str = "outcome unknown"


class MarketPoint(Answer, kw_only=True):
    """One reading of a token's market. Null is unknown."""

    observed_at: datetime
    mcap_usd: float | None
    liquidity_usd: float | None
    holders: int | None
    volume_24h_usd: float | None
    source: str


class TrackRecord(Answer, kw_only=True):
    """What had become of a subject's tokens by the answer's time. On a card, of those before the card's token."""

    tokens: int
    counted: int
    """How many of them, the latest, the figures below cover."""
    graduated: int | None
    """Those known to have graduated, without the near-free. Null if every outcome is unknown."""
    near_free: int = 0
    """Those that graduated on under 10 SOL or $1,000."""
    unknown: int
    best_peak_usd: float | None
    """The highest market cap that was read: a lower bound."""
    best_mint: str | None
    text: str = ""


class ProviderFact(Answer, kw_only=True):
    """History that a provider states, and that this store did not see for itself."""

    kind: str
    """`launches`, `renames`, `country` or `community_note`."""
    subject: str
    provider: str
    seen_at: datetime
    """When these values were first seen."""
    text: str
    """What is said of the subject, such as `changed its handle 3 times`. It may hold a stranger's words."""
    values: dict[str, Any]


class Brief(Answer, kw_only=True):
    mint: str
    name: str | None = None
    symbol: str | None = None
    launched_at: datetime | None = None
    outcome: OutcomeView | None = None


class First(Brief, kw_only=True):
    """The token that ranks first."""

    ranked_at: datetime | None = None
    """Its launch, or when it was first seen with a link that it added later."""
    added: bool = False
    tied: bool = False
    """Another token may have come before it: nothing tells their order."""


class Gap(Answer, kw_only=True):
    start: datetime
    end: datetime
    reason: str
    launchpad: str = "all"
    """The launchpad that had no complete feed: `pump`, `launchlab`, `dbc` or `all`."""


class Coverage(Answer, kw_only=True):
    """A rank is among the tokens that this store recorded."""

    since: datetime | None = None
    """Where a complete feed or backfill begins. Null if the store has had none."""
    gaps: list[Gap] = []
    """The latest times in which launches may have been missed, with an outage that is still going on."""


class EntryView(Answer, kw_only=True):
    field: str
    raw: str
    url: str | None
    target: str | None
    status: Status
    reason: str | None
    attempts: int
    platform: str | None
    kind: Kind | None
    source_type: str | None
    source: str
    provider: str | None
    origin: str | None
    timing: Timing
    """`launch` ranks from launch, and `added` from `declared_at`. `undated` ranks by launch, uncertainly."""
    declared_at: datetime
    last_attempt_at: datetime | None
    removed_at: datetime | None


class LinkView(Answer, kw_only=True):
    target: str
    type: ObjectType
    object: str
    link_depth: int
    ownership: Ownership | None
    """The latest verdict. The fields below it are what was seen when the link was made."""
    other_mint: str | None
    found_in: str | None
    """The script, JSON file or frame that gave a site's verdict. Null if the page itself did."""
    platform: str
    root: bool
    status: Status
    handle: str | None
    metrics: Metrics | None
    observed_at: datetime | None


class Reuse(Answer, kw_only=True):
    kind: LinkedKind
    subject: str
    """What `who` takes to list these tokens."""
    label: str
    platform: str | None
    level: Level
    link_depth: int
    named: bool
    """The token's link names it, as against its being a post's author, place or quote."""
    direct: int
    effective: int
    rank: int | None
    tied: bool = False
    """Its order against another token cannot be known."""
    tied_with_first: bool = False
    added: bool = False
    """The token added the link after launch, and ranks from when that was seen."""
    certain: bool = False
    """Nothing that this store missed, or has not read, could change the rank."""
    first: First | None
    seconds_behind: float | None
    source_type: str | None = None
    """Of the token's link, if that names it."""
    claimed_handle: str | None = None
    """An account's handle, or the handle in the URL of a post whose author is unknown."""
    claimed: int | None = None
    """Tokens that link a post whose URL names that handle, and whose real author is unknown."""
    claimed_tokens: list[Brief] = []
    """The first ten."""
    age_at_launch: float | None
    """In seconds. For a site, that of its domain."""
    mentions: int | None = None
    """For an account that the token names: tokens whose posts quote or mention it."""
    name_in_domain: bool | None = None
    """For a site: its domain holds the token's name or ticker."""
    record: TrackRecord | None = None
    """Of the earlier tokens. Null if the token has no rank."""


class Post(Answer, kw_only=True):
    """One step of a quote chain."""

    target: str
    depth: int
    object: str
    platform: str
    url: str | None
    author: str | None
    handle: str | None
    text: str | None
    published_at: datetime | None
    status: Status


class Related(Answer, kw_only=True):
    """Other tokens that share one thing with this one."""

    via: Literal["wallet", "account", "venue", "site", "tracking", "image", "similar_image"]
    subject: str
    label: str
    count: int
    tokens: list[Brief]
    """Up to ten of them."""


class Demand(Answer, kw_only=True):
    cumm_buy_usd: float | None = None
    cumm_sell_usd: float | None = None
    events: int = 0
    incomplete: int = 0
    """Events that lack an amount."""
    approximate: bool = False


class ChangeView(Answer, kw_only=True):
    subject: str
    type: str
    kind: str
    field: str
    old: Any
    new: Any
    observed_at: datetime
    text: str


class Point(Answer, kw_only=True):
    observed_at: datetime
    metrics: Metrics
    roles: dict[str, int | None]


class Series(Answer, kw_only=True):
    object: str
    type: ObjectType
    platform: str
    label: str
    points: list[Point]


class MetricRank(Answer, kw_only=True):
    role: str
    percentile: float
    cohort: str
    cohort_size: int
    input_cutoff: datetime
    rule_version: int


class FirstLook(Answer, kw_only=True):
    object: str
    type: ObjectType
    platform: str
    label: str
    observed_at: datetime
    seconds_after_launch: float | None
    roles: dict[str, int | None]
    ranks: list[MetricRank]


class Card(Answer, kw_only=True):
    mint: str
    name: str | None
    symbol: str | None
    launched_at: datetime | None
    as_of: datetime
    basis: Basis
    outcome: OutcomeView
    market: list[MarketPoint]
    """Oldest first."""
    findings: list[Finding]
    entries: list[EntryView]
    links: list[LinkView]
    objects: list[dict[str, Any]]
    quote_chain: list[Post]
    reuse: list[Reuse]
    related: list[Related]
    same_image: list[Related]
    first_look: list[FirstLook]
    demand: Demand
    changes: list[ChangeView]
    series: list[Series]
    description: str | None
    image: str | None
    creator: str | None
    creator_record: TrackRecord | None
    history: list[ProviderFact]
    source: str
    launch_source: str | None
    launchpad: str | None
    slot: int | None
    signature: str | None
    quote_mint: str | None
    first_buy: int | None
    """What the launch's own transaction spent on the token, in raw units of the quote."""
    metadata: MetadataState
    """With `unread`, the token may have more links."""
    links_known: bool
    """If false, an empty `entries` does not say that it has no links."""
    first_transfer_at: datetime | None
    recorded_at: datetime
    fingerprints: list[str]
    coverage: Coverage
    notes: list[str]

    def __repr__(self) -> str:
        return answer_repr.as_text(*self._summary())

    def _repr_html_(self) -> str:
        return answer_repr.as_html(*self._summary())

    def _summary(self) -> tuple[str, answer_repr.Sections]:
        launched = f"{self.launched_at:%Y-%m-%d %H:%M:%S} UTC" if self.launched_at else "unknown"
        records = [("creator", self.creator_record), *((use.label[:50], use.record) for use in self.reuse)]
        return " ".join(filter(None, (self.symbol, self.name))) or "Unnamed token", {
            "Token": [
                ("mint", self.mint),
                ("launched", launched),
                ("outcome", self.outcome.text),
                ("as of", f"{self.as_of:%Y-%m-%d %H:%M:%S} UTC, {self.basis}"),
            ],
            "Findings": [(each.severity, each.text) for each in self.findings]
            or [("none", "which is not to say that it is safe")],
            "Track records": [(label, record.text) for label, record in records if record and record.tokens],
            "Links": [(each.status.value, each.url or each.raw) for each in self.entries],
            "Notes": [("", note) for note in self.notes],
        }


class User(Brief, kw_only=True):
    """A token that uses the subject."""

    rank: int | None
    link_depth: int
    seconds_behind: float | None
    ranked_at: datetime | None = None
    """Its launch, or when it was first seen with a link that it added later."""
    timing: Timing = "launch"
    tied: bool = False
    """Its order against another token cannot be known."""
    tied_with_first: bool = False
    object: str | None = None
    """What its link was found to be. None while unread: the same address, identity unconfirmed."""
    handle: str | None = None
    ownership: Ownership | None = None


class Holder(Answer, kw_only=True):
    """One spell of one account under one handle."""

    object: str
    handle: str
    first_seen: datetime
    last_seen: datetime


class Who(Answer, kw_only=True):
    target: str
    direct: int
    effective: int
    tokens: list[User]
    offset: int
    kind: SubjectKind
    label: str
    url: str | None
    platform: str | None
    level: Level
    mentions: int | None
    record: TrackRecord | None
    history: list[ProviderFact]
    source_type: str | None = None
    certain: bool = False
    """Nothing that this store missed, or has not read, could come before the first token."""
    claimed: int | None = None
    """For an account: tokens that link a post whose URL names it, and whose real author is unknown."""
    claimed_tokens: list[Brief] = []
    """Those tokens, first to last, with the same `limit` and `offset` as `tokens`."""
    object: dict[str, Any] | None
    handles: list[Holder]
    """Its own handles, and the other accounts that have held one of them."""
    changes: list[ChangeView]
    series: list[Series]
    as_of: datetime
    basis: Basis
    coverage: Coverage
    notes: list[str]


class TopRow(Answer, kw_only=True):
    kind: LinkedKind
    subject: str
    label: str
    url: str | None
    platform: str | None
    text: str | None
    direct: int
    effective: int
    total: int
    """`effective` over all time."""
    first: First | None
    """The first token ever to use it, which may have launched before the period."""
    first_in_period: First | None


class Top(Answer, kw_only=True):
    since: datetime | None
    until: datetime
    rows: list[TopRow]
    """Kind by kind, the most used first."""
    as_of: datetime
    basis: Basis
    notes: list[str]


class ListedPost(Answer, kw_only=True):
    subject: str
    text: str
    """Its first 280 characters."""


class ListedAuthor(Answer, kw_only=True):
    subject: str
    label: str
    followers: int | None
    """Or members, when the token's link was read. Null is unknown."""
    record: TrackRecord | None
    """Of its earlier tokens. Null for the author of a post that the token only borrows."""


class Listed(Brief, kw_only=True):
    recorded_at: datetime
    platforms: list[str]
    links_known: bool = True
    """If false, an empty `entries` does not say that it has no links."""
    entries: list[EntryView]
    findings: list[Finding]
    post: ListedPost | None = None
    """The first post that it links, once that is read."""
    author: ListedAuthor | None = None
    """That post's author. Without a post, the account or chat that the token links."""
    creator_record: TrackRecord | None = None
    market: MarketPoint | None = None
    """The latest reading that has a market cap."""


class Listing(Answer, kw_only=True):
    tokens: list[Listed]
    cursor: str | None
    """Gives the next page. A page is short only at the end, or after a filter has looked for 4 s."""
    as_of: datetime
    basis: Basis


class Hit(Answer, kw_only=True):
    kind: SubjectKind | Literal["token"]
    subject: str
    """A mint, or what `who` takes."""
    label: str
    tokens: int | None = None
    launched_at: datetime | None = None


class Match(Brief, kw_only=True):
    match: Literal["mint", "ticker", "name"]
    lookalike: bool
    """What matched is spelled with look-alike or invisible characters, and equals a text in plain ASCII."""


class Found(Answer, kw_only=True):
    hits: list[Hit]
    """What tokens link under this text, on the first page only, and then the tokens."""
    tokens: list[Match]
    """A page of the tokens that match, oldest first. Those without a launch time come last."""
    total: int
    """The tokens on all pages."""
    offset: int
    as_of: datetime
    basis: Basis
