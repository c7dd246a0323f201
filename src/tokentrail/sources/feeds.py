"""Live launches. Each feed is one connection or polling run: it never ends but by raising a ReadError."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from datetime import datetime

from msgspec import Struct

from tokentrail.model.addresses import NOT_TOKENS
from tokentrail.model.errors import DeferredError, OutageError
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.net.messages import Request, Service
from tokentrail.sources import fields
from tokentrail.sources.jupiter import JUPITER, inputs_in

log = logging.getLogger(__name__)
PUMPPORTAL = Service(name="pumpportal", base_url="https://pumpportal.fun/api/data")
_REMEMBERED_POLLS = 10
_STALE_SECONDS = 300


class Heartbeat(Struct, frozen=True):
    """The feed is alive, and has given every launch up to `at`."""

    at: datetime
    missed: tuple[datetime, datetime] | None = None
    """Except that launches in this span may be missing: a poll did not overlap the one before."""


async def pumpportal(
    http: Http, *, stall_seconds: float = 90
) -> AsyncGenerator[TokenInput | Heartbeat, None]:
    """Launches come every few seconds, so `stall_seconds` without a frame is a dead connection."""
    from aiohttp import ClientError, WSMsgType

    async with http.websocket(PUMPPORTAL) as socket:
        try:
            await socket.send_str('{"method":"subscribeNewToken"}')
            while True:
                async with asyncio.timeout(stall_seconds):
                    frame = await socket.receive()
                if frame.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                    raise OutageError("pumpportal closed the connection")
                at = http.clock()
                yield _launch(frame.data, at) or Heartbeat(at)
        except TimeoutError:
            raise OutageError(f"pumpportal has sent nothing for {stall_seconds:g} s") from None
        except (ClientError, OSError):
            raise OutageError("the connection to pumpportal broke") from None


async def jupiter_recent(http: Http, *, every: float = 10) -> AsyncGenerator[TokenInput | Heartbeat, None]:
    """Each poll's new tokens, oldest first, then a heartbeat."""
    polls: list[set[str]] = []
    polled_at, changed_at = None, http.clock()
    while True:
        try:
            reply = await http.fetch(Request(url=f"{JUPITER.base_url}/recent", service=JUPITER))
        except DeferredError as busy:
            if busy.retry_after is None:
                raise
            await asyncio.sleep(busy.retry_after)  # Lookups share this rate limit.
            continue
        token_inputs = inputs_in(reply)
        if not token_inputs:
            raise OutageError("jupiter's recent list is empty")
        new = [
            token_input
            for mint, token_input in token_inputs.items()
            if not any(mint in poll for poll in polls)
        ]
        for token_input in reversed(new):
            if token_input.mint not in NOT_TOKENS:
                yield token_input
        if new:
            polls = [set(token_inputs), *polls[: _REMEMBERED_POLLS - 1]]
            changed_at = reply.at
        elif (reply.at - changed_at).total_seconds() > _STALE_SECONDS:
            raise OutageError(f"jupiter's recent list has not changed for {_STALE_SECONDS} s")
        yield Heartbeat(
            reply.at, (polled_at, reply.at) if polled_at and len(new) == len(token_inputs) else None
        )
        polled_at = reply.at
        await asyncio.sleep(every)


def _launch(data: str | bytes, at: datetime) -> TokenInput | None:
    try:
        frame = fields.mapping(fields.loosely_decoded(data))
    except ValueError:
        return None
    if notice := fields.text(frame.get("message")):
        log.debug("pumpportal says %r", notice[:200])
    mint = fields.address(frame.get("mint"))
    # For a coin that is quoted in USDC, the frame names USDC and not the coin.
    if frame.get("txType") != "create" or not mint or mint in NOT_TOKENS:
        return None
    return TokenInput(
        mint=mint,
        source=PUMPPORTAL.name,
        name=fields.text(frame.get("name")),
        symbol=fields.text(frame.get("symbol")),
        creator=fields.address(frame.get("traderPublicKey")),
        uri=fields.text(frame.get("uri")),
        seen_at=at,
    )
