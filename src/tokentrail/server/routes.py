"""Every route, and how a fault becomes a reply."""

from functools import cache, partial
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from tokentrail.model.errors import InputError, TokentrailError, UnknownTokenError, UsageError
from tokentrail.server import openapi
from tokentrail.server.access import HEADERS, Guard
from tokentrail.server.api import ENDPOINTS
from tokentrail.server.bodies import MAX_BODY_BYTES, Problem
from tokentrail.server.dashboard import pages
from tokentrail.server.operations import json_reply
from tokentrail.server.state import State

_FOR_PROGRAMS = ("/api/", "/internal/", "/healthz", "/metrics", "/openapi.json")


def build(state: State, *, on_loopback: bool) -> web.Application:
    guard = Guard(
        state.settings.api_token, state.settings.host, state.settings.public_url, on_loopback=on_loopback
    )

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            guard.admit(request)
            return await handler(request)
        except web.HTTPError as refusal:
            reply = _problem(request, refusal.status, refusal.text or refusal.reason)
            reply.headers.update({k: v for k, v in refusal.headers.items() if k != "Content-Type"})
            return reply
        except UnknownTokenError as fault:
            return _problem(request, 404, str(fault))
        except TokentrailError as fault:
            return _problem(request, 400 if isinstance(fault, UsageError | InputError) else 503, str(fault))

    app = web.Application(middlewares=[guarded], client_max_size=MAX_BODY_BYTES)
    app.on_response_prepare.append(_add_headers)
    for endpoint in ENDPOINTS:
        app.router.add_route(endpoint.method, endpoint.path, partial(endpoint.handler, state))
    for path, (page, shape) in pages.PAGES.items():
        app.router.add_get(path, partial(pages.serve, state, page, shape))
    app.router.add_get("/margin", partial(pages.margin, state))
    app.router.add_post("/token/{mint}", partial(pages.record, state))
    app.router.add_get("/openapi.json", _openapi)
    app.router.add_static("/static", Path(pages.__file__).with_name("static"))
    return app


def _problem(request: web.Request, status: int, detail: str) -> web.Response:
    detail = detail.encode(errors="replace").decode()
    if status in (401, 403) or request.path.startswith(_FOR_PROGRAMS):
        return json_reply(Problem(detail), status)
    return pages.problem(request, status, detail)


async def _openapi(request: web.Request) -> web.Response:
    return web.Response(body=_document(), content_type="application/json")


@cache
def _document() -> bytes:
    return msgspec.json.encode(openapi.document(ENDPOINTS))


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers["Cache-Control"] = "no-cache" if request.path.startswith("/static/") else "no-store"
