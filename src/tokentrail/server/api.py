"""`tokentrail run` serves the API and the dashboard on `http://127.0.0.1:8417`, and `tokentrail serve` does
so without recording.

The answers are those that the commands print with `--json`, and `/openapi.json` describes every field. A
refusal is `{"detail": "..."}`. An unknown parameter is refused.

```sh
curl -G http://127.0.0.1:8417/api/v1/who --data-urlencode q=https://x.com/jack/status/20
```
"""

from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta

from tokentrail.ops.reconcile import ReconcileOutcome
from tokentrail.ops.retry import RetryOutcome, RetryRequest
from tokentrail.ops.status import StatusReport
from tokentrail.query.answers import Card, Found, Listing, Top, Who
from tokentrail.query.features.backtest import Backtest
from tokentrail.query.pasted_text import resolve_subject
from tokentrail.query.trace.trace_answer import Trace
from tokentrail.server import operations
from tokentrail.server.bodies import (
    MAX_BODY_BYTES,
    HealthReport,
    Problem,
    ReconcileRequest,
    RecordOutcome,
    RecordRequest,
)
from tokentrail.server.openapi import ApiEndpoint
from tokentrail.server.operations import WRITES, json_reply
from tokentrail.server.parameters import (
    AsOfQuery,
    BacktestQuery,
    FeaturesQuery,
    Query,
    SearchQuery,
    StreamQuery,
    TokensQuery,
    TopQuery,
    TraceQuery,
    WhoQuery,
    parse,
)
from tokentrail.server.state import State
from tokentrail.server.stream import stream


async def tokens(state: State, request: web.Request) -> web.Response:
    """A filtered list looks for a full page for 4 s, and only then gives a short page. Pass each `cursor`
    back until it is null.
    """
    return json_reply(await state.tokens(parse(request, TokensQuery)))


async def token(state: State, request: web.Request) -> web.Response:
    """A pool is looked up only when it comes in a terminal's link, and at most 30 times a minute."""
    when = parse(request, AsOfQuery).when
    return json_reply(await state.queries.token(await state.pasted.mint(request.match_info["mint"]), **when))


async def features(state: State, request: web.Request) -> web.Response:
    query, mint = parse(request, FeaturesQuery), await state.pasted.mint(request.match_info["mint"])
    return json_reply(await state.queries.token_features(mint, query.at, **query.when))


async def backtest(state: State, request: web.Request) -> web.Response:
    """A backtest is counted afresh for each request, like every other answer, and stops if the caller hangs up."""
    return json_reply(await state.backtest(parse(request, BacktestQuery)))


async def who(state: State, request: web.Request) -> web.Response:
    query = parse(request, WhoQuery)
    return json_reply(
        await state.queries.who(resolve_subject(query.q), query.limit, query.offset, **query.when)
    )


async def trace(state: State, request: web.Request) -> web.Response:
    query = parse(request, TraceQuery)
    return json_reply(await state.queries.trace(query.q, query.depth, query.limit, **query.when))


async def search(state: State, request: web.Request) -> web.Response:
    query = parse(request, SearchQuery)
    text = await state.pasted.search_text(query.q)
    return json_reply(await state.queries.search(text, query.limit, offset=query.offset, **query.when))


async def top(state: State, request: web.Request) -> web.Response:
    return json_reply(await state.top(parse(request, TopQuery)))


async def status(state: State, request: web.Request) -> web.Response:
    parse(request, Query)
    return json_reply(await state.status())


_TOO_LARGE = {413: (f"The body is over {MAX_BODY_BYTES:,} bytes", Problem)}
_UNKNOWN = {404: ("The store holds no such token, or did not at that time", Problem)}
ENDPOINTS = [
    ApiEndpoint("/api/v1/tokens", tokens, "Tokens with their findings, newest first", Listing, TokensQuery),
    ApiEndpoint(
        "/api/v1/tokens/{mint}",
        token,
        "A token's card, by its mint, its curve or a percent-encoded link to it",
        Card,
        AsOfQuery,
        also=_UNKNOWN,
    ),
    ApiEndpoint(
        "/api/v1/tokens/{mint}/features",
        features,
        "A token's row of the feature table",
        dict[str, Any],
        FeaturesQuery,
        also=_UNKNOWN,
    ),
    ApiEndpoint(
        "/api/v1/backtest",
        backtest,
        "What became of the tokens that a filter matched",
        Backtest,
        BacktestQuery,
    ),
    ApiEndpoint("/api/v1/who", who, "The tokens that link something, first to last", Who, WhoQuery),
    ApiEndpoint(
        "/api/v1/trace",
        trace,
        "The tokens that one clue leads to, and what they share",
        Trace,
        TraceQuery,
        also={404: ("The seed is a token that the store does not hold", Problem)},
    ),
    ApiEndpoint(
        "/api/v1/search", search, "Find a mint, link, handle, domain, ticker or name", Found, SearchQuery
    ),
    ApiEndpoint("/api/v1/top", top, "The most reused things in a period", Top, TopQuery),
    ApiEndpoint("/api/v1/status", status, "Coverage, backlog, lag and spend", StatusReport),
    ApiEndpoint(
        "/api/v1/stream",
        stream,
        "Tokens as they are recorded. It resumes by Last-Event-ID",
        Annotated[str, Meta(description="Events whose data is a `Listed`, with `features` if asked for.")],
        StreamQuery,
        media_type="text/event-stream",
    ),
    *(
        ApiEndpoint(WRITES + name, operations.write, summary, reply, body=body, also=_TOO_LARGE)
        for name, summary, reply, body in (
            ("retry", "Run one retry batch", RetryOutcome, RetryRequest),
            ("reconcile", "Record the launches that were missed", ReconcileOutcome, ReconcileRequest),
            ("record", "Record tokens", RecordOutcome, RecordRequest),
        )
    ),
    ApiEndpoint(
        "/healthz",
        operations.healthz,
        "Whether every part is alive",
        HealthReport,
        also={503: ("A part has stalled, or the store cannot be reached", HealthReport)},
    ),
    ApiEndpoint("/metrics", operations.metrics, "Metrics for Prometheus", str, media_type="text/plain"),
]
