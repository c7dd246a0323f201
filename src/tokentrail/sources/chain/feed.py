"""The live feed: one websocket to a Solana node, subscribed to every launchpad's logs."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import msgspec
from msgspec import Struct

from tokentrail.model.errors import OutageError
from tokentrail.net.client import Http
from tokentrail.net.messages import Service
from tokentrail.sources.chain import pump
from tokentrail.sources.chain.decode import STREAMS, Decoded, decode_logs
from tokentrail.sources.chain.launchpad import Stream
from tokentrail.sources.witness_feeds import frames

SOLANA_WS = Service(name="solana_ws", base_url="https://api.mainnet-beta.solana.com")
_STALL_SECONDS = 120


class Subscribed(Struct, frozen=True):
    stream: Stream
    refusal: str | None = None


class Logged(Struct, frozen=True):
    """A transaction, as its logs tell it. A failed one has no events."""

    stream: Stream
    signature: str
    decoded: Decoded
    failed: bool = False


class _Value(Struct):
    signature: str
    err: Any
    logs: list[str] | None = None


class _Context(Struct):
    slot: int


class _Result(Struct):
    context: _Context
    value: _Value


class _Params(Struct):
    subscription: int
    result: _Result


class _Frame(Struct):
    id: int | None = None
    result: int | None = None
    error: Any = None
    params: _Params | None = None


async def chain_logs(http: Http) -> AsyncGenerator[Subscribed | Logged, None]:
    """Never ends but by raising a ReadError."""
    asked = dict(enumerate(STREAMS, 1))
    requests = [
        {
            "jsonrpc": "2.0",
            "id": id,
            "method": "logsSubscribe",
            "params": [{"mentions": [stream.address]}, {"commitment": "confirmed"}],
        }
        for id, stream in asked.items()
    ]
    subscriptions: dict[int, Stream] = {}
    decoder = msgspec.json.Decoder(_Frame)
    async with aclosing(frames(http, SOLANA_WS, requests, _STALL_SECONDS)) as received:
        async for data in received:
            try:
                frame = decoder.decode(data)
            except (ValueError, RecursionError):
                # It may have been a launch. A new connection makes this moment a gap.
                raise OutageError(f"{SOLANA_WS.name} sent a frame that cannot be read") from None
            if frame.params:
                result = frame.params.result
                value, stream = result.value, subscriptions.get(frame.params.subscription, pump.LAUNCHES)
                failed = value.err is not None
                decoded = (
                    Decoded([]) if failed else decode_logs(value.signature, result.context.slot, value.logs)
                )
                yield Logged(stream, value.signature, decoded, failed)
            elif answered := asked.pop(frame.id or 0, None):
                if frame.result is not None:
                    subscriptions[frame.result] = answered
                    yield Subscribed(answered)
                    continue
                refusal = (
                    f"{SOLANA_WS.name} refused to subscribe to {answered.launchpad}: {frame.error!r:.200}"
                )
                if answered == pump.LAUNCHES:
                    raise OutageError(refusal)
                yield Subscribed(answered, refusal)
