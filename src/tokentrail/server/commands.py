"""What the HTTP process asks of the recorder's. Writes run here, so that they share its rate limits."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from aiohttp import web

from tokentrail.api.check import checker_of
from tokentrail.app import App, open_app
from tokentrail.files.rows import input_of_record
from tokentrail.files.time_parser import parse_bound
from tokentrail.model.errors import InputError, TokentrailError, UsageError
from tokentrail.model.times import now
from tokentrail.model.token_input import BadRow, TokenInput
from tokentrail.ops.reconcile import ReconcileOutcome, reconcile
from tokentrail.ops.retry import RetryOutcome, RetryRequest, retry
from tokentrail.recording.backfill import Backfill
from tokentrail.recording.checker import Checker
from tokentrail.server.bodies import (
    MAX_BODY_BYTES,
    MAX_TOKENS,
    Pulse,
    ReconcileRequest,
    RecordOutcome,
    RecordRequest,
)
from tokentrail.settings import Settings

if TYPE_CHECKING:
    from tokentrail.service.service import RecordingService

T = TypeVar("T", bound=msgspec.Struct)
_CHECK_SECONDS = 15
log = logging.getLogger(__name__)


class Commands:
    def __init__(
        self, settings: Settings, app: App | None, service: RecordingService | None, stack: AsyncExitStack
    ) -> None:
        self._settings = settings
        self._app = app
        self._service = service
        self._stack = stack
        self._opening = asyncio.Lock()
        self._checker: Checker | None = None

    def application(self) -> web.Application:
        handlers = {
            "retry": self._retry,
            "reconcile": self._reconcile,
            "record": self._record,
            "check": self._check,
            "pool": self._pool,
            "pulse": self._pulse,
            "log": self._log,
        }
        app = web.Application(client_max_size=2 * MAX_BODY_BYTES)
        app.add_routes(web.post(f"/{name}", partial(_answer, each)) for name, each in handlers.items())
        return app

    async def _opened(self) -> App:
        async with self._opening:
            self._app = self._app or await self._stack.enter_async_context(open_app(self._settings))
            return self._app

    async def _retry(self, body: bytes) -> RetryOutcome:
        request = _decoded(body, RetryRequest)
        if len(request.token_addresses) > MAX_TOKENS:
            raise UsageError(f"tokenAddresses takes at most {MAX_TOKENS} mints")
        return await retry((await self._opened()).recorder, request)

    async def _reconcile(self, body: bytes) -> ReconcileOutcome:
        request = _decoded(body, ReconcileRequest)
        start, end = (None if at is None else parse_bound(at, now()) for at in (request.since, request.until))
        rows = (
            None if request.tokens is None else _token_inputs(request.tokens, "tokens", request.launch_links)
        )
        app = await self._opened()
        return await reconcile(app.recorder, app.require_online().sources, start, end, rows)

    async def _record(self, body: bytes) -> RecordOutcome:
        request = _decoded(body, RecordRequest)
        rows = _token_inputs(request.tokens, "tokens", request.launch_links)
        rows += _token_inputs(request.token_addresses, "tokenAddresses", False)
        if not rows:
            raise UsageError("give tokenAddresses or tokens")
        app = await self._opened()
        images = app.online.images if app.online else None
        summary = await Backfill(app.recorder, images, look_up=checker_of(app).look_up).run(rows)
        return RecordOutcome(**{name: getattr(summary, name) for name in RecordOutcome.__struct_fields__})

    async def _check(self, body: bytes) -> None:
        if self._checker is None:
            self._checker = checker_of(await self._opened())
            self._stack.push_async_callback(self._checker.aclose)
        await self._checker.record_unpaid(body.decode(), _CHECK_SECONDS)

    async def _pool(self, body: bytes) -> str | None:
        look_up = checker_of(await self._opened()).look_up
        return await look_up(body.decode()) if look_up else None

    async def _pulse(self, body: bytes) -> Pulse:
        if not self._service:
            return Pulse()
        return Pulse(
            parts=self._service.health.parts(),
            counts=dict(self._service.counts),
            in_flight=self._service.in_flight,
            providers=dict(self._app.online.http.health()) if self._app and self._app.online else {},
        )

    async def _log(self, body: bytes) -> None:
        log.error("%s", body.decode())


async def _answer(handler: Callable[[bytes], Awaitable[object]], request: web.Request) -> web.Response:
    try:
        return web.Response(body=msgspec.json.encode(await handler(await request.read())))
    except TokentrailError as fault:
        status = 400 if isinstance(fault, UsageError | InputError) else 503
        return web.Response(status=status, body=str(fault).encode(errors="replace"))
    except Exception:
        log.exception("%s failed", request.path[1:])
        return web.Response(status=503, text=f"{request.path[1:]} failed: see the log")


def _decoded(body: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body.strip() or b"{}", type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as fault:
        names = ", ".join(shape.__struct_encode_fields__)
        raise UsageError(
            f"bad request body: {str(fault).replace('$.', '')[:200]} (fields: {names})"
        ) from None


def _token_inputs(records: list[Any], name: str, launch_links: bool) -> list[TokenInput | BadRow]:
    rows = [input_of_record(record, name, number) for number, record in enumerate(records, 1)]
    for row in rows:
        if isinstance(row, TokenInput):
            row.launch_links = launch_links and row.complete
    return rows
