"""Recorded tokens as server-sent events. It follows the store, so it carries every worker's tokens."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime
from functools import partial

import msgspec
from aiohttp import web

from tokentrail.model.errors import StoreError, UsageError
from tokentrail.model.status import Status
from tokentrail.model.times import from_ms, now, parse_duration, to_ms
from tokentrail.query.answers import Listed
from tokentrail.query.live.change_feed import ChangeFeed, Stamped
from tokentrail.query.live.horizon_feed import FeatureRow, HorizonFeed
from tokentrail.query.live.live_queries import LiveQueries
from tokentrail.server.parameters import StreamQuery, parse
from tokentrail.server.state import State
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import ENTRIES, TOKENS

_POLL_SECONDS = 0.2
_QUIET_SECONDS = 15
_MOST_STREAMS = 100
"""Limit: the streams that may be open at once. Another gets 429."""
_AT_ONCE = 25
_MOST_AWAITED = 2000
"""Limit: the latest unread tokens for which one stream will still send a `read` event."""
_EVENT_ID = re.compile(r"([0-9]{1,14})_([0-9]{1,9})_([0-9A-Za-z]{1,44})")
_BAD_ID = "Last-Event-ID is not an id that this stream gave"
_AFTER_EVERY_MINT = "z" * 44


async def stream(state: State, request: web.Request) -> web.StreamResponse:
    """The stream sends server-sent events for the tokens of every worker. Each event's data is one row of
    `tokens`.

    A `token` event comes when a token's links are known, though they may not have been read yet. With
    `updates=true`, a `read` event follows once none of them is `pending`. A client that reconnects with
    `Last-Event-ID` gets what it missed. Some events may then come again, so drop repeats by `mint`.
    """
    query = parse(request, StreamQuery)
    if state.streams >= _MOST_STREAMS:
        raise web.HTTPTooManyRequests(text=f"{_MOST_STREAMS} streams are open already")
    last_id = request.headers.get("Last-Event-ID", "").strip()
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    if query.where:
        state.queries.features(where=query.where)  # A mistake must be a 400, before the stream begins.
    if query.at:
        horizon_feed = HorizonFeed(
            state.store, parse_duration(query.at), query.where, _horizon_start(last_id)
        )
        first_id, follow = str(horizon_feed.position), partial(_follow_horizon, state.store, horizon_feed)
    else:
        feed, first_id = await _resumed(state.store, last_id)
        follow = partial(_follow, state, query, feed)
    state.streams += 1
    try:
        # A client that loses the stream comes back with its last id, so a fault only ends it.
        with suppress(ConnectionError, StoreError):
            await response.prepare(request)
            await response.write(f"retry: 2000\nid: {first_id}\n\n".encode())
            written_at = time.monotonic()
            async for events in follow():
                if events or time.monotonic() - written_at > _QUIET_SECONDS:
                    await response.write(events or b": alive\n\n")
                    written_at = time.monotonic()
    finally:
        state.streams -= 1
    return response


async def _resumed(store: Store, last_id: str) -> tuple[ChangeFeed, str]:
    """An id counts the tokens in the minute before it. If the store now has more, one was committed late,
    and that minute is sent again."""
    at, count, mint = now(), None, _AFTER_EVERY_MINT
    if last_id:
        if not (found := _EVENT_ID.fullmatch(last_id)):
            raise UsageError(_BAD_ID)
        at, count, mint = from_ms(int(found[1])), int(found[2]), found[3]
    feed = ChangeFeed(store, TOKENS, "links_known_at", at)
    behind = [row for row in await feed.behind() if row <= (at, mint)]
    if count is None or len(behind) <= count:
        for row in behind:
            feed.take(row)
    if count is None:
        await feed.skip_future()
    return feed, last_id or _event_id(at, mint, len(behind))


async def _follow(state: State, query: StreamQuery, feed: ChangeFeed) -> AsyncIterator[bytes]:
    """A token that does not match as it is recorded is tried again once its links have been read."""
    awaited: dict[str, bool] = {}  # Whether each has been sent.
    while True:
        rows = await feed.poll()
        for start in range(0, len(rows), _AT_ONCE):
            step = rows[start : start + _AT_ONCE]
            mints = [mint for _, mint in step]
            # Before the tokens are read, so that no link that is read in between is missed.
            unread = await _unread(state.store, mints) if query.updates or query.where else set()
            data = await _data(state, query, mints)
            yield b"".join(_recorded(feed, row, data.get(row[1])) for row in step)
            awaited |= {mint: mint in data for mint in unread if query.updates or mint not in data}
            await asyncio.sleep(0)
        if awaited:
            sent = dict(list(awaited.items())[-_MOST_AWAITED:])
            unread = await _unread(state.store, list(sent))
            awaited = {mint: each for mint, each in sent.items() if mint in unread}
            data = await _data(state, query, [mint for mint in sent if mint not in unread])
            yield b"".join(
                _event("read" if sent[mint] else "token", None, each) for mint, each in data.items()
            )
        yield b""
        await asyncio.sleep(0 if feed.backlog else _POLL_SECONDS)


async def _follow_horizon(store: Store, feed: HorizonFeed) -> AsyncIterator[bytes]:
    while True:
        rows = await feed.poll()
        tokens = await LiveQueries(store).listed([row["mint"] for row in rows]) if rows else {}
        rows = [row for row in rows if row["mint"] in tokens]
        # Tokens can share a time, so only the last of them moves the id on.
        yield b"".join(
            _event("token", str(feed.position) if row is rows[-1] else None, _with(tokens[row["mint"]], row))
            for row in rows
        )
        await asyncio.sleep(0 if feed.backlog else _POLL_SECONDS)


def _horizon_start(last_id: str) -> datetime:
    if last_id and not re.fullmatch("[0-9]{1,14}", last_id):
        raise UsageError(_BAD_ID)
    return from_ms(int(last_id)) if last_id else now()


async def _data(state: State, query: StreamQuery, mints: list[str]) -> dict[str, object]:
    """Of those tokens that match."""
    if not mints:
        return {}
    rows = {}
    if query.where or query.features:
        batch = await state.queries.features(None, where=query.where).of(mints)
        rows = {row["mint"]: row for row in batch.to_pylist()}
        mints = [mint for mint in mints if mint in rows]
    tokens = await LiveQueries(state.store).listed(mints)
    return {mint: _with(token, rows[mint]) if query.features else token for mint, token in tokens.items()}


async def _unread(store: Store, mints: list[str]) -> set[str]:
    statuses = await store.values(ENTRIES, ["mint", "status"], {"mint": OneOf(mints)})
    return {mint for mint, status in statuses if status == Status.PENDING}


def _with(token: Listed, row: FeatureRow) -> object:
    return msgspec.structs.asdict(token) | {"features": row}


def _recorded(feed: ChangeFeed, row: Stamped, data: object) -> bytes:
    feed.take(row)
    id = None
    if position := feed.position():
        (at, mint), count = position
        id = _event_id(at, mint, count)
    return _event("token", id, data) if data else b""


def _event(name: str, id: str | None, data: object) -> bytes:
    head = f"event: {name}\nid: {id}\n" if id else f"event: {name}\n"
    return b"%sdata: %s\n\n" % (head.encode(), msgspec.json.encode(data))


def _event_id(at: datetime, mint: str, count: int) -> str:
    return f"{to_ms(at)}_{count}_{mint}"
