"""Recorded tokens as server-sent events. It follows the store, so it carries every worker's tokens."""

import asyncio
import re
import time
from contextlib import suppress
from datetime import datetime

import msgspec
from aiohttp import web

from tokentrail.model.errors import StoreError, UsageError
from tokentrail.model.status import Status
from tokentrail.model.times import from_ms, now, to_ms
from tokentrail.query.answers import Listed
from tokentrail.query.change_feed import ChangeFeed, Stamped
from tokentrail.query.live import LiveQueries
from tokentrail.server.parameters import StreamQuery, parse
from tokentrail.server.state import State
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import ENTRIES, TOKENS

_POLL_SECONDS = 0.2
_QUIET_SECONDS = 15
_MOST_STREAMS = 100
_AT_ONCE = 25
_MOST_AWAITED = 2000
_EVENT_ID = re.compile(r"([0-9]{1,14})_([0-9]{1,9})_([0-9A-Za-z]{1,44})")
_AFTER_EVERY_MINT = "z" * 44


async def stream(state: State, request: web.Request) -> web.StreamResponse:
    query = parse(request, StreamQuery)
    if state.streams >= _MOST_STREAMS:
        raise web.HTTPTooManyRequests(text=f"{_MOST_STREAMS} streams are open already")
    feed, first_id = await _resumed(state.store, request.headers.get("Last-Event-ID", "").strip())
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    state.streams += 1
    try:
        # A client that loses the stream comes back with its last id, so a fault only ends it.
        with suppress(ConnectionError, StoreError):
            await response.prepare(request)
            await response.write(f"retry: 2000\nid: {first_id}\n\n".encode())
            await _follow(state.store, feed, response, updates=query.updates)
    finally:
        state.streams -= 1
    return response


async def _resumed(store: Store, last_id: str) -> tuple[ChangeFeed, str]:
    """An id counts the tokens in the minute before it. If the store now has more, one was committed late,
    and that minute is sent again."""
    at, count, mint = now(), None, _AFTER_EVERY_MINT
    if last_id:
        if not (found := _EVENT_ID.fullmatch(last_id)):
            raise UsageError("Last-Event-ID is not an id that this stream gave")
        at, count, mint = from_ms(int(found[1])), int(found[2]), found[3]
    feed = ChangeFeed(store, TOKENS, "links_known_at", at)
    behind = [row for row in await feed.behind() if row <= (at, mint)]
    if count is None or len(behind) <= count:
        for row in behind:
            feed.take(row)
    if count is None:
        await feed.skip_future()
    return feed, last_id or _event_id(at, mint, len(behind))


async def _follow(store: Store, feed: ChangeFeed, response: web.StreamResponse, *, updates: bool) -> None:
    watch, written_at = LiveQueries(store), time.monotonic()
    awaited: dict[str, None] = {}
    while True:
        rows = await feed.poll()
        for start in range(0, len(rows), _AT_ONCE):
            step = rows[start : start + _AT_ONCE]
            tokens = await watch.listed([mint for _, mint in step])
            await response.write(b"".join(_recorded(feed, row, tokens.get(row[1])) for row in step))
            if updates:
                awaited |= {mint: None for mint, token in tokens.items() if _is_unread(token)}
            await asyncio.sleep(0)
        if awaited:
            where = {"mint": OneOf(mints := list(awaited)[-_MOST_AWAITED:])}
            statuses = await store.values(ENTRIES, ["mint", "status"], where)
            unread = {mint for mint, status in statuses if status == Status.PENDING}
            awaited = {mint: None for mint in mints if mint in unread}
            for token in (await watch.listed([mint for mint in mints if mint not in unread])).values():
                await response.write(b"event: read\ndata: %s\n\n" % msgspec.json.encode(token))
        if time.monotonic() - written_at > _QUIET_SECONDS:
            await response.write(b": alive\n\n")
            written_at = time.monotonic()
        await asyncio.sleep(0 if feed.backlog else _POLL_SECONDS)


def _recorded(feed: ChangeFeed, row: Stamped, token: Listed | None) -> bytes:
    feed.take(row)
    id = ""
    if position := feed.position():
        (at, mint), count = position
        id = f"id: {_event_id(at, mint, count)}\n"
    return b"event: token\n%sdata: %s\n\n" % (id.encode(), msgspec.json.encode(token)) if token else b""


def _is_unread(token: Listed) -> bool:
    return any(entry.status is Status.PENDING for entry in token.entries)


def _event_id(at: datetime, mint: str, count: int) -> str:
    return f"{to_ms(at)}_{count}_{mint}"
