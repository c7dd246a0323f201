"""The query parameters of the read API. The pages take the same ones."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from tokentrail.model.errors import UsageError
from tokentrail.query.answers import LinkedKind
from tokentrail.query.trace.trace_answer import DEPTH, LIMIT, MOST_DEPTH

Q = TypeVar("Q", bound=Struct)
Limit = Annotated[int, Meta(ge=1, le=1000, description="The most tokens to return.")]
Offset = Annotated[int, Meta(ge=0, le=100_000_000, description="How many tokens to skip.")]
Text = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=2000,
        description="What to look up, as the command of the same name takes it.",
    ),
]


Filter = Annotated[str, Meta(description="An expression over the feature columns, such as `post_rank == 1`.")]


def _text(description: str) -> Meta:
    return Meta(max_length=200, description=description)


class Query(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A misspelt `as_of` must not pass for none."""


class AsOfQuery(Query, kw_only=True, frozen=True):
    as_of: (
        Annotated[str, _text("Answer as of this ISO 8601 or Unix time, in UTC unless it says otherwise.")]
        | None
    ) = None
    basis: Annotated[
        Literal["reconstructed", "known"],
        Meta(
            description="`known` uses only what the store held then. `reconstructed` adds what was public then."
        ),
    ] = "reconstructed"

    @property
    def when(self) -> dict[str, Any]:
        return {"as_of": self.as_of, "basis": self.basis}


class TokensQuery(AsOfQuery, kw_only=True, frozen=True):
    limit: Limit = 50
    cursor: (
        Annotated[str, _text("The `cursor` of the previous answer, which is null on the last page.")] | None
    ) = None
    platform: Annotated[str, _text("Only tokens with a link on this platform.")] | None = None
    findings: Annotated[str, _text("Finding codes, separated by commas: a token must have each.")] = ""
    where: Filter | None = None
    at: Annotated[str, _text("How long after launch `where` must hold. By default, now.")] | None = None

    @property
    def codes(self) -> list[str]:
        return self.findings.replace(",", " ").split()


class FeaturesQuery(AsOfQuery, kw_only=True, frozen=True):
    at: Annotated[str, _text("How long after launch, such as 60s; or now.")] = "60s"


class BacktestPageQuery(AsOfQuery, kw_only=True, frozen=True):
    where: Filter = ""
    at: Annotated[str, _text("How long after launch the filter is tried.")] = "60s"
    since: Annotated[str, _text("Only launches from this time on, or of the last 30d...")] | None = None
    until: Annotated[str, _text("Only launches before this time.")] | None = None


class BacktestQuery(BacktestPageQuery, kw_only=True, frozen=True):
    where: Filter


class WhoQuery(AsOfQuery, kw_only=True, frozen=True):
    q: Text
    limit: Limit = 100
    offset: Offset = 0


class WhoPageQuery(WhoQuery, kw_only=True, frozen=True):
    """With the period of the row of Top that was opened."""

    since: str = ""
    until: str = ""


class TraceQuery(AsOfQuery, kw_only=True, frozen=True):
    q: Text
    depth: Annotated[
        int, Meta(ge=0, le=MOST_DEPTH, description="How many steps to take from token to token.")
    ] = DEPTH
    limit: Limit = LIMIT


class TopQuery(AsOfQuery, kw_only=True, frozen=True):
    period: (
        Annotated[
            str,
            _text("A period such as 1h, 7d or all. The default is a day, or all if that day had no reuse."),
        ]
        | None
    ) = None
    kind: LinkedKind | None = None
    """Only things of this kind, such as `post`."""
    limit: Annotated[int, Meta(ge=1, le=100, description="The most rows of each kind.")] = 10


class SearchQuery(AsOfQuery, kw_only=True, frozen=True):
    q: Text
    limit: Limit = 50
    offset: Offset = 0


class StreamQuery(Query, kw_only=True, frozen=True):
    updates: Annotated[bool, Meta(description="Also a `read` event when a token's links have been read.")] = (
        False
    )
    where: Filter | None = None
    features: Annotated[bool, Meta(description="Each event has the token's row of `features`.")] = False
    at: (
        Annotated[str, _text("Send each token this long after its launch, with its features then.")] | None
    ) = None


def parse(request: web.Request, shape: type[Q]) -> Q:
    """An empty value is one that was not given, as forms send them."""
    given = {name: value.strip() for name, value in request.query.items() if value.strip()}
    if "findings" in given:
        given["findings"] = ",".join(request.query.getall("findings"))
    return convert(given, shape)


def convert(given: dict[str, str], shape: type[Q]) -> Q:
    try:
        return msgspec.convert(given, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as fault:
        names = ", ".join(shape.__struct_fields__) or "none"
        raise UsageError(f"bad query: {str(fault).replace('$.', '')} (parameters: {names})") from None
