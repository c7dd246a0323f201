"""What `trace` answers with: a graph of tokens and the subjects that they use."""

from collections import defaultdict
from datetime import datetime
from typing import Literal

from tokentrail.index.as_of import Basis
from tokentrail.model.visible import visible
from tokentrail.platforms.registry import traits_of
from tokentrail.query import words
from tokentrail.query.answers import Answer, Brief, Coverage, SubjectKind

Strength = Literal["own", "linked"]
DEPTH, MOST_DEPTH = 3, 10
LIMIT, MOST_TOKENS = 500, 5000
CAUTION = (
    'Anyone can link anything, or copy an image: "linked" does not show who is behind a token. "Own" means'
    " the token's creator, or something that has named the token's mint."
)
_NOUNS = {"tracking": "tracking id", "ip": "IP address"}


class TraceToken(Brief, kw_only=True):
    depth: int
    """Steps from token to token. The seed's own tokens have 0."""
    via: str | None
    """The subject through which the token was reached. Null for a token that is the seed."""

    @property
    def ticker(self) -> str:
        return ticker(self.symbol, self.mint)


class TraceSubject(Answer, kw_only=True):
    subject: str
    """What `who` and `trace` take."""
    kind: SubjectKind
    label: str
    platform: str | None
    url: str | None
    seed: bool
    tokens: int
    """How many tokens of the trace use it."""
    total: int
    """How many tokens of the store use it."""
    hub: bool
    followed: bool
    why_not: str | None
    """Why its other tokens were not followed."""

    @property
    def noun(self) -> str:
        if self.kind == "account" and self.platform:
            return f"{traits_of(self.platform).title} account"
        return _NOUNS.get(self.kind) or words.noun(self.kind, self.platform)


class TraceEdge(Answer, kw_only=True):
    mint: str
    subject: str
    strength: Strength
    """`own`: the token's creator, or something that has named its mint. `linked`: anyone can do that."""
    reason: str
    at: datetime | None
    """The launch, or when the link was added."""


class TraceEvent(Answer, kw_only=True):
    at: datetime
    kind: Literal["launch", "graduation", "created", "change"]
    text: str
    mint: str | None = None
    subject: str | None = None


class TraceOutcomes(Answer, kw_only=True):
    graduated: int
    near_free: int = 0
    """How many of the graduates raised under 10 SOL or $1,000."""
    not_graduated: int
    unknown: int
    best_peak_usd: float | None
    """The highest market cap that was read for any of the tokens."""


class Trace(Answer, kw_only=True):
    seed: str
    label: str
    depth: int
    truncated: bool
    """The limit on tokens was reached, so some are missing."""
    summary: list[str]
    tokens: list[TraceToken]
    """In the order of launch."""
    subjects: list[TraceSubject]
    """The most shared first."""
    edges: list[TraceEdge]
    timeline: list[TraceEvent]
    outcomes: TraceOutcomes
    as_of: datetime
    basis: Basis
    coverage: Coverage
    notes: list[str]

    def subjects_by_key(self) -> dict[str, TraceSubject]:
        return {each.subject: each for each in self.subjects}

    def edges_by_token(self) -> dict[str, list[TraceEdge]]:
        return self._edges_by("mint")

    def edges_by_subject(self) -> dict[str, list[TraceEdge]]:
        return self._edges_by("subject")

    def _edges_by(self, field: str) -> dict[str, list[TraceEdge]]:
        groups = defaultdict(list)
        for edge in self.edges:
            groups[edge[field]].append(edge)
        return groups


def ticker(symbol: str | None, mint: str) -> str:
    return (visible(symbol) or words.short(mint))[:60]
