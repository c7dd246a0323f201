"""Solana Tracker's Data API: the one source that can list a past time range."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from tokentrail.model.errors import DeferredError, FaultError, ThrottledError, UsageError
from tokentrail.model.times import to_ms, utc
from tokentrail.model.token_input import TokenInput
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.sources import loose_values
from tokentrail.sources.source import BatchedSource

SOLANATRACKER = Service(
    name="solanatracker",
    base_url="https://data.solanatracker.io",
    rate=Rate(1, 1),
    key_setting="solanatracker_key",
    needs_key=True,
)
_IMAGE_PROXY = "https://image.solanatracker.io/proxy?url="
_PAGE_SIZE = 500
_MOST_WAIT_FOR_A_PAGE = 120


class SolanaTracker(BatchedSource):
    name = SOLANATRACKER.name
    service = SOLANATRACKER
    batch_size = 20

    async def fetch_many(self, mints: list[str]) -> dict[str, TokenInput]:
        url = f"{SOLANATRACKER.base_url}/tokens/multi"
        request = Request(url=url, service=SOLANATRACKER, json={"tokens": mints}, items=tuple(mints))
        reply = await self.http.fetch(request)
        if reply.status == 404:
            return {}
        answer = loose_values.answer_of(SOLANATRACKER, reply)
        tokens = answer.get("tokens") if isinstance(answer, dict) else answer
        if not isinstance(tokens, dict | list):
            raise loose_values.unexpected(SOLANATRACKER)
        found = loose_values.mappings(list(tokens.values()) if isinstance(tokens, dict) else tokens)
        token_inputs = (_token_input(loose_values.mapping(each.get("token")), reply.at) for each in found)
        return {token_input.mint: token_input for token_input in token_inputs if token_input}

    async def launched_between(self, start: datetime, end: datetime) -> AsyncIterator[TokenInput]:
        if why := self.http.unusable(SOLANATRACKER):
            raise UsageError(f"cannot list launches: {why}")
        query = {
            "minCreatedAt": str(to_ms(utc(start))),
            "maxCreatedAt": str(to_ms(utc(end))),
            "sortBy": "createdAt",
            "sortOrder": "asc",
            "limit": str(_PAGE_SIZE),
        }
        position: dict[str, str] = {}
        page, previous = 1, None
        while True:
            reply = await self._page(query | position)
            answer = loose_values.mapping(loose_values.answer_of(SOLANATRACKER, reply))
            if not isinstance(rows := answer.get("data"), list):
                raise loose_values.unexpected(SOLANATRACKER)
            if rows and rows == previous:
                raise FaultError("solanatracker gave the same page twice, so the range is not fully listed")
            token_inputs = filter(None, (_token_input(row, reply.at) for row in loose_values.mappings(rows)))
            for token_input in {token_input.mint: token_input for token_input in token_inputs}.values():
                # The time of the listing must not pass for that of a launch.
                yield (
                    token_input
                    if token_input.created_at or token_input.first_pool_at
                    else replace(token_input, seen_at=None, complete=False)
                )
            cursor, pages = loose_values.text(answer.get("nextCursor")), answer.get("pages")
            expected = bool(cursor) or (page < pages if isinstance(pages, int) else len(rows) >= _PAGE_SIZE)
            if not rows or not answer.get("hasMore", expected):
                return
            page, previous = page + 1, rows
            position = {"cursor": cursor} if cursor else {"page": str(page)}

    async def _page(self, query: dict[str, str]) -> Reply:
        """No lock is held here, and giving up would waste the pages already read, so it waits its turn."""
        request = Request(url=f"{SOLANATRACKER.base_url}/search", service=SOLANATRACKER, params=query)
        waited = 0.0
        while True:
            try:
                return await self.http.fetch(request)
            except (DeferredError, ThrottledError) as busy:
                if busy.retry_after is None:
                    raise
                if (waited := waited + max(busy.retry_after, 1)) > _MOST_WAIT_FOR_A_PAGE:
                    raise
                await asyncio.sleep(busy.retry_after)


def _token_input(token: dict[str, Any], at: datetime) -> TokenInput | None:
    """From a token object's `token`, or a search row. A row's `deployer` and `createdAt` are its pool's."""
    if not (mint := loose_values.address(token.get("mint"))):
        return None
    creation, details = (
        loose_values.mapping(token.get("creation")),
        loose_values.mapping(token.get("tokenDetails")),
    )
    image = loose_values.text(token.get("image"))
    while image and image.startswith(_IMAGE_PROXY):
        image = unquote(image.removeprefix(_IMAGE_PROXY))
    links = loose_values.links_in(token)
    return TokenInput(
        mint=mint,
        source=SOLANATRACKER.name,
        name=loose_values.text(token.get("name")),
        symbol=loose_values.text(token.get("symbol")),
        description=loose_values.text(token.get("description")),
        image=image or None,
        creator=loose_values.address(creation.get("creator")) or loose_values.address(details.get("creator")),
        uri=loose_values.text(token.get("uri")),
        uri_changeable=True,
        created_at=loose_values.moment(creation.get("created_time"))
        or loose_values.moment(details.get("time")),
        first_pool_at=loose_values.moment(token.get("createdAt")),
        seen_at=at,
        links=links,
        complete=bool(links),
    )
