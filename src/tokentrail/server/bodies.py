"""The bodies of the write and health endpoints."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from tokentrail.model.token_input import BadRow
from tokentrail.net.provider_health import ServiceHealth

MAX_BODY_BYTES = 4_000_000
"""Limit: the bytes in a request's body. A larger body gets 413."""
MAX_TOKENS = 1000
"""Limit: the tokens in one list of a write. A longer list gets 400."""
_Rows = Annotated[
    list[dict[str, Any] | str],
    Meta(max_length=MAX_TOKENS, description="Mints, or objects with the columns of a token file."),
]


class RecordRequest(Struct, kw_only=True, rename="camel", forbid_unknown_fields=True):
    token_addresses: Annotated[list[str], Meta(max_length=MAX_TOKENS)] = []
    """The mints to look up and record."""
    tokens: _Rows = []
    launch_links: bool = False
    """Whether the links in `tokens` are those of launch, so that as-of answers count them from launch."""


class RecordOutcome(Struct, kw_only=True, rename="camel"):
    tokens: int
    new: int
    entries: dict[str, dict[str, int]]
    rejected: int
    bad_rows: list[BadRow]
    waiting: dict[str, str]
    outages: dict[str, int]


class ReconcileRequest(Struct, kw_only=True, rename="camel", forbid_unknown_fields=True):
    since: str | int | None = None
    """The start of the range: a time, or how long ago. With no range and no `tokens`, every open gap is
    taken.
    """
    until: str | int | None = None
    """The end of the range."""
    tokens: _Rows | None = None
    launch_links: bool = False
    """Whether the links in `tokens` are those of launch, so that as-of answers count them from launch."""


class Pulse(Struct, kw_only=True):
    """The recorder as it is now. Under `serve` there is none, and this is empty."""

    parts: dict[str, bool] = {}
    counts: dict[str, int] = {}
    in_flight: int = 0
    providers: dict[str, ServiceHealth] = {}


class HealthReport(Struct):
    ok: bool
    parts: dict[str, bool]


class Problem(Struct):
    detail: str
