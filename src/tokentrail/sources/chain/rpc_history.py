"""A Solana node's history, read within the node's limits."""

import asyncio
import base64
import time
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import msgspec
from msgspec import Struct

from tokentrail.model.errors import DeferredError, FaultError, OutageError, ReadError, ThrottledError
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.net.messages import Rate, Request
from tokentrail.net.priority import RequestPriority, request_priority
from tokentrail.sources import loose_values
from tokentrail.sources.chain import pump
from tokentrail.sources.chain.decode import DECODERS, decode_transaction
from tokentrail.sources.chain.launchpad import Event, Graduation
from tokentrail.sources.chain.transaction import time_of
from tokentrail.sources.mint_metadata import SOLANA_RPC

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
    result: Any = msgspec.UNSET
    error: _Error | None = None


class _Method(Struct):
    """What the node has said of one method's limit."""

    limit: int | None = _PUBLIC_LIMIT
    stated: bool = False
    paused_until: float = 0


_METHODS: WeakKeyDictionary[Http, defaultdict[str, _Method]] = WeakKeyDictionary()


class RpcNode:
    """Every method raises a ReadError once its retries are used up."""

    def __init__(self, http: Http, priority: RequestPriority) -> None:
        self._http = http
        self._priority = priority
        self._methods = _METHODS.setdefault(http, defaultdict(_Method))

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
        known = self._methods[method]
        while True:
            await asyncio.sleep(known.paused_until - time.monotonic())
            try:
                return await self._send(method, params)
            except (ThrottledError, DeferredError) as busy:
                if busy.retry_after is None or time.monotonic() + busy.retry_after > give_up_at:
                    raise
                may_be_lifted = known.limit and not known.stated
                seconds = min(busy.retry_after, 1) if may_be_lifted else busy.retry_after
                await asyncio.sleep(max(seconds, _RETRY_SECONDS[0]))
            except (OutageError, FaultError):
                if (backoff := next(retries, None)) is None:
                    raise
                await asyncio.sleep(backoff)

    async def _send(self, method: str, params: tuple[object, ...]) -> Any:
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        known = self._methods[method]
        request = Request(
            url=SOLANA_RPC.base_url,
            service=SOLANA_RPC,
            json=call,
            method_limit=(method, Rate(known.limit, _LIMIT_WINDOW_SECONDS)) if known.limit else None,
        )
        before = request_priority.set(self._priority)
        try:
            reply = await self._http.fetch(request)
        finally:
            request_priority.reset(before)
        if (limit := reply.headers.get("x-ratelimit-method-limit", "")).isdecimal():
            known.limit, known.stated = int(limit), True
        if reply.headers.get("x-ratelimit-method-remaining") == "0":
            known.paused_until = time.monotonic() + _LIMIT_WINDOW_SECONDS
        answer = _shaped(loose_values.answer_of(SOLANA_RPC, reply), _RpcReply)
        if answer.error is None:
            if answer.result is msgspec.UNSET:
                raise loose_values.unexpected(SOLANA_RPC)
            # A limit that was once stated holds, also if a proxy or a fault leaves it out of one reply.
            known.limit = known.limit if known.stated else None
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
        raise loose_values.unexpected(SOLANA_RPC) from None
