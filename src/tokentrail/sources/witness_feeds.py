"""Feeds that witness launches beside the chain. Each never ends but by raising a ReadError."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from datetime import datetime

import msgspec
from msgspec import Struct

from tokentrail.model.addresses import NOT_TOKENS
from tokentrail.model.errors import DeferredError, OutageError
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.net.messages import Request, Service
from tokentrail.sources import loose_values
from tokentrail.sources.jupiter import JUPITER, inputs_in

log = logging.getLogger(__name__)
PUMPPORTAL = Service(name="pumpportal", base_url="https://pumpportal.fun/api/data")
_REMEMBERED_POLLS = 10
_STALE_SECONDS = 300


class Heartbeat(Struct, frozen=True):
    """The feed is alive."""

    at: datetime


async def frames(
    http: Http, service: Service, requests: Iterable[object], stall_seconds: float
) -> AsyncGenerator[str, None]:
    """Sends the requests over a new websocket, and gives what comes back."""
    from aiohttp import ClientError, WSMsgType

    async with http.websocket(service) as socket:
        try:
            for request in requests:
                await socket.send_str(msgspec.json.encode(request).decode())
            while True:
                async with asyncio.timeout(stall_seconds):
                    frame = await socket.receive()
                if frame.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                    raise OutageError(f"{service.name} closed the connection")
                text = frame.data if frame.type is WSMsgType.TEXT else frame.data.decode(errors="replace")
                yield http.without_keys(service, text)
        except TimeoutError:
            raise OutageError(f"{service.name} has sent nothing for {stall_seconds:g} s") from None
        except (ClientError, OSError):
            raise OutageError(f"the connection to {service.name} broke") from None


async def pumpportal(
    http: Http, *, stall_seconds: float = _STALE_SECONDS
) -> AsyncGenerator[TokenInput | Heartbeat, None]:
    """It can be silent for two minutes and alive. Pings find a dead connection sooner than `stall_seconds`."""
    async with aclosing(
        frames(http, PUMPPORTAL, [{"method": "subscribeNewToken"}], stall_seconds)
    ) as received:
        async for data in received:
            at = http.clock()
            yield _launch(data, at) or Heartbeat(at)


async def jupiter_recent(http: Http, *, every: float = 10) -> AsyncGenerator[TokenInput | Heartbeat, None]:
    """Each poll's new tokens, oldest first, then a heartbeat."""
    polls: list[set[str]] = []
    changed_at = http.clock()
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
        yield Heartbeat(reply.at)
        await asyncio.sleep(every)


def _launch(data: str, at: datetime) -> TokenInput | None:
    try:
        frame = loose_values.mapping(loose_values.loosely_decoded(data))
    except ValueError:
        return None
    if notice := loose_values.text(frame.get("message")):
        log.debug("pumpportal says %r", notice[:200])
    mint = loose_values.address(frame.get("mint"))
    uri = loose_values.text(frame.get("uri"))
    # A frame with no uri may name the coin that the launch is quoted in, which can be any coin.
    if frame.get("txType") != "create" or not mint or not uri or mint in NOT_TOKENS:
        return None
    return TokenInput(
        mint=mint,
        source=PUMPPORTAL.name,
        name=loose_values.text(frame.get("name")),
        symbol=loose_values.text(frame.get("symbol")),
        creator=loose_values.address(frame.get("traderPublicKey")),
        uri=uri,
        seen_at=at,
    )
