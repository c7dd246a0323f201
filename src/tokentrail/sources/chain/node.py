"""A Solana node's history, read within the node's limits."""

import asyncio
import base64
import time
from collections import defaultdict, deque
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import msgspec
from msgspec import Struct

from tokentrail.model.errors import DeferredError, FaultError, OutageError, ReadError, ThrottledError
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.net.messages import Request
from tokentrail.net.priority import RequestPriority, request_priority
from tokentrail.sources import fields
from tokentrail.sources.chain import pump
from tokentrail.sources.chain.decode import DECODERS, decode_transaction
from tokentrail.sources.chain.launchpad import Event, Graduation
from tokentrail.sources.chain.transaction import time_of
from tokentrail.sources.onchain import SOLANA_RPC

T = TypeVar("T")
PAGE = 1000
_CONFIRMED = {"commitment": "confirmed"}
_THROTTLED = 429
_PASSING_ERRORS = {-32004, -32005, -32014, -32016, -32019, -32603}
_NO_HISTORY_ERRORS = {-32011, -32020}
_RETRY_SECONDS = (0.2, 0.5, 1, 2, 4)
_LONGEST_WAIT_SECONDS = 300
_LIMIT_WINDOW_SECONDS = 10
_PUBLIC_LIMIT = 10
"""Calls of one method in a window. It is assumed until the node's first answer."""


class NoHistoryError(ReadError):
    """The node does not hold that part of the chain."""


class ListedSignature(Struct, rename="camel"):
    signature: str
    slot: int
    err: Any = None
    block_time: int | None = None
    transaction_index: int | None = None

    @property
    def at(self) -> datetime | None:
        return time_of(self.block_time)


class _Error(Struct):
    code: int = 0
    message: str = ""


class _RpcReply(Struct):
    result: Any = None
    error: _Error | None = None


class _Window(Struct):
    """The calls of one method."""

    sent: deque[float] = msgspec.field(default_factory=deque)
    limit: int | None = _PUBLIC_LIMIT
    paused_until: float = 0


_WINDOWS: WeakKeyDictionary[Http, defaultdict[str, _Window]] = WeakKeyDictionary()
"""The node counts the live feed's calls and the backfill's together."""


class RpcNode:
    """Every method raises a ReadError once its retries are used up."""

    def __init__(self, http: Http, priority: RequestPriority) -> None:
        self._http = http
        self._priority = priority
        self._windows = _WINDOWS.setdefault(http, defaultdict(_Window))

    async def signatures(
        self, address: str, before: str | None = None, limit: int = PAGE
    ) -> list[ListedSignature]:
        """Newest first, with failed transactions. Empty where the node's history ends."""
        options = {"limit": limit, **_CONFIRMED, **({"before": before} if before else {})}
        try:
            return _shaped(
                await self._call("getSignaturesForAddress", address, options) or [], list[ListedSignature]
            )
        except NoHistoryError:
            return []

    async def time(self) -> datetime:
        """How far the node has got, by the chain's clock."""
        for row in await self.signatures(pump.LAUNCHES.address, limit=20):
            if row.at:
                return row.at
        raise NoHistoryError(f"{SOLANA_RPC.name} lists no launches: the node keeps no history")

    async def events(self, signature: str, listed: ListedSignature | None = None) -> list[Event]:
        options = {"encoding": "json", "maxSupportedTransactionVersion": 1, **_CONFIRMED}
        # A node that has just announced a transaction may not serve it yet.
        for seconds in (*_RETRY_SECONDS[: 2 if listed else None], None):
            if (result := await self._call("getTransaction", signature, options)) is not None:
                break
            if seconds is None:
                raise NoHistoryError(f"{SOLANA_RPC.name} does not have the transaction {signature}")
            await asyncio.sleep(seconds)
        decoded = decode_transaction(result)
        if not decoded.whole:
            raise FaultError(f"the transaction {signature} cannot be decoded")
        for event in decoded.events:
            if isinstance(event, Graduation):
                event.at = event.at or (listed.at if listed else None)
                await self._add_raised(event)
            elif listed:
                _add_place(event, listed)
            elif event.created_at is None:
                event.seen_at = self._http.clock()
        return decoded.events

    async def _add_raised(self, graduation: Graduation) -> None:
        """A graduation is stored even if its amount cannot be read."""
        launchpad = DECODERS[graduation.launchpad]
        if graduation.raised is None and launchpad.raised:
            with suppress(ReadError, LookupError, TypeError, ValueError):
                options = {"encoding": "base64", **_CONFIRMED}
                (account,) = (await self._call("getMultipleAccounts", [graduation.curve], options))["value"]
                if account["owner"] == launchpad.program:
                    graduation.raised = launchpad.raised(base64.b64decode(account["data"][0])) or None

    async def _call(self, method: str, *params: object) -> Any:
        give_up_at, retries = time.monotonic() + _LONGEST_WAIT_SECONDS, iter(_RETRY_SECONDS)
        while True:
            await self._acquire_permit(method)
            try:
                return await self._send(method, params)
            except (ThrottledError, DeferredError) as busy:
                if busy.retry_after is None or time.monotonic() + busy.retry_after > give_up_at:
                    raise
                await asyncio.sleep(max(busy.retry_after, _RETRY_SECONDS[0]))
            except (OutageError, FaultError):
                if (seconds := next(retries, None)) is None:
                    raise
                await asyncio.sleep(seconds)

    async def _acquire_permit(self, method: str) -> None:
        """Keeps to this work's share of the limit that the node states for the method."""
        calls = self._windows[method]
        sent = calls.sent
        while True:
            now, limit = time.monotonic(), calls.limit
            # A tenth more, since the node counts from when a call arrives.
            window = 1.1 * _LIMIT_WINDOW_SECONDS
            while sent and sent[0] <= now - window:
                sent.popleft()
            full = limit and len(sent) >= max(int(limit * self._priority.rate_share), 1)
            free_at = max(calls.paused_until, sent[0] + window if full else 0)
            if free_at <= now:
                sent.append(now)
                return
            # The first answer may lift the limit.
            await asyncio.sleep(min(free_at - now, 1))

    async def _send(self, method: str, params: tuple[object, ...]) -> Any:
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        before = request_priority.set(self._priority)
        try:
            reply = await self._http.fetch(Request(url=SOLANA_RPC.base_url, service=SOLANA_RPC, json=call))
        finally:
            request_priority.reset(before)
        calls = self._windows[method]
        if (limit := reply.headers.get("x-ratelimit-method-limit", "")).isdecimal():
            calls.limit = int(limit)
        if reply.headers.get("x-ratelimit-method-remaining") == "0":
            calls.paused_until = time.monotonic() + _LIMIT_WINDOW_SECONDS
        answer = _shaped(fields.answer_of(SOLANA_RPC, reply), _RpcReply)
        if answer.error is None:
            calls.limit = calls.limit if limit.isdecimal() else None
            return answer.result
        code = answer.error.code
        reason = (
            f"{SOLANA_RPC.name} refused {method}: {' '.join(answer.error.message.split())[:200]} ({code})"
        )
        if code == _THROTTLED:
            raise ThrottledError(reason, retry_after=_RETRY_SECONDS[-2])
        if code in _NO_HISTORY_ERRORS:
            raise NoHistoryError(reason)
        raise OutageError(reason) if code in _PASSING_ERRORS else ReadError(reason)


def _add_place(launch: TokenInput, listed: ListedSignature) -> None:
    launch.created_at = launch.created_at or listed.at
    launch.slot = listed.slot if launch.slot is None else launch.slot
    launch.position = listed.transaction_index if launch.position is None else launch.position


def _shaped(value: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        raise fields.unexpected(SOLANA_RPC) from None
