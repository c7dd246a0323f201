"""Decides who may read and write over HTTP.

On loopback, reads are open, but a request whose `Host` is not loopback gets 403. On any other address the
server starts only with `api_token`, and every read but `/healthz` needs that token, as a bearer or as the
password in a browser. Writes always need `Authorization: Bearer TOKEN`, so with no token set they all get
401.

A request with another site's `Origin` gets 403, and no page can frame the dashboard. There is no TLS, so
put a proxy in front of a public server. On a loopback port, requests for the host of `public_url` are
served too, and need the token. A proxy that sends `Host: localhost` instead must ask for a password itself.
"""

import hmac
import re
from base64 import b64decode
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Not `no-referrer`, with which our own forms would be sent with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Server": "tokentrail",
}
_LOOPBACK_HOST = re.compile(r"(localhost\.?|127(\.\d{1,3}){3}|\[::1\])(:\d+)?")


class Guard:
    def __init__(self, token: str | None, host: str, public_url: str | None, *, on_loopback: bool) -> None:
        self._token = (token or "").encode()
        self._host = host.lower()
        self._public_host = urlsplit(public_url or "").netloc.lower()
        self._on_loopback = on_loopback

    def admit(self, request: web.Request) -> None:
        """Raises the refusal. It reads no body."""
        headers = request.headers
        host = headers.get("Host", "").lower()
        # A stranger's page can point its own name at 127.0.0.1, and would then be of our origin.
        local = self._on_loopback and (_LOOPBACK_HOST.fullmatch(host) or host.partition(":")[0] == self._host)
        # A proxy may pass on requests for `public_url`. They come from outside, so they need the token.
        if self._on_loopback and not local and not (host and host == self._public_host):
            raise web.HTTPForbidden(text="this server answers only to localhost")
        foreign = headers.get("Origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}")
        embedded = headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and (
            headers.get("Sec-Fetch-Dest") != "document"
        )
        if foreign or embedded:
            raise web.HTTPForbidden(text="pages of other origins may not use this server")
        if request.method == "POST" and request.path.startswith("/token/") and "Origin" not in headers:
            raise web.HTTPForbidden(text="only the dashboard's own pages may record this way")
        if request.path.startswith("/internal/"):
            # Never Basic, which a browser would send along by itself.
            if not self._has_token(request, "bearer"):
                raise web.HTTPUnauthorized(
                    text="writes need `Authorization: Bearer` with the api_token setting",
                    headers={"WWW-Authenticate": "Bearer"},
                )
        elif not (local or request.path == "/healthz" or self._has_token(request, "bearer", "basic")):
            raise web.HTTPUnauthorized(
                text="give the api_token as a Bearer token, or in a browser as the password",
                headers={"WWW-Authenticate": 'Basic realm="tokentrail", charset="UTF-8"'},
            )

    def _has_token(self, request: web.Request, *schemes: str) -> bool:
        scheme, _, value = request.headers.get("Authorization", "").partition(" ")
        given = value.strip().encode(errors="surrogateescape")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                given = b64decode(given).partition(b":")[2]
        return bool(self._token) and scheme.lower() in schemes and hmac.compare_digest(given, self._token)
