"""What goes into the HTTP client and what comes out."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

TIMED_OUT = "timed out"
"""In the reason of every request that met its deadline."""


class Rate(Struct, frozen=True):
    """At most `count` requests in any `seconds`."""

    count: int
    seconds: float


class Service(Struct, frozen=True, kw_only=True):
    """An outside API. Its name is its key in the `endpoints` and `rate_limits` settings."""

    name: str
    base_url: str
    rate: Rate | None = None
    keyed_rate: Rate | None = None
    """The rate once a key is set, where that differs."""
    key_setting: str | None = None
    """The setting that holds its key. The client adds the key, so that providers never see it."""
    key_place: Literal["header", "bearer", "query", "path"] = "header"
    key_name: str = "x-api-key"
    """The header or parameter, or in a path what stands before the key."""
    needs_key: bool = False
    paid: bool = False
    connections: int | None = None
    """The most requests to have open, where the service cannot take the usual number."""
    timeout: float | None = None
    """Seconds, where the `request_timeout` setting is too short."""
    pause: float = 10
    """Seconds to stay away after a 429 that does not say for how long."""


class Request(Struct, frozen=True, kw_only=True):
    url: str
    """Absolute. For a service it begins with its `base_url`, for which the client puts the user's endpoint."""
    service: Service | None = None
    """None for an address that a stranger chose."""
    params: dict[str, str] = {}
    headers: dict[str, str] = {}
    json: object = None
    """A body, which makes it a POST."""
    follow: bool = True
    """Whether to follow redirects. Without it a 3xx comes back as the reply."""
    items: tuple[str, ...] = ()
    """The ids that a batch asks for, each as it stands in the query or body. A replay finds a capture by them."""
    optional_params: tuple[str, ...] = ()
    """Those of `params` that only add to the reply. A replay also takes a capture that was made without them."""
    answers: tuple[int, ...] = ()
    """The 5xx statuses with which this service also gives answers. They come back as the reply."""
    method_limit: tuple[str, Rate] | None = None
    """A name and a rate, where the service also limits this kind of call by itself."""
    cost_usd: float = 0
    """Charged to the paid budget before the request is sent."""
    max_bytes: int = 3_000_000
    """Limit: the bytes of a reply, after decompression. A longer page is cut and still read."""
    evidence: bool = False
    """A token's own site: the service archives its first and changed copies even without `archive`."""


class Certificate(Struct, frozen=True):
    valid_from: datetime | None
    issuer: str | None


class Reply(Struct, frozen=True, kw_only=True):
    url: str
    """After redirects; for a service, under its own `base_url` and without the key."""
    status: int
    headers: dict[str, str]
    """Names in lower case."""
    body: bytes
    at: datetime
    """When it came, or in a replay when it was captured."""
    cut: bool = False
    ip: str | None = None
    certificate: Certificate | None = None
    request_body: bytes = b""
    """In a replay, that of the captured request, which may have asked for more items."""
    seconds: float = 0
    """On the wire, without the wait for a connection or a permit."""


def reply_headers(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Lower-case names, repeats joined, no cookies, and only text that can be stored."""
    headers: dict[str, str] = {}
    for name, value in pairs:
        name = name.lower()
        if not value.isascii():
            value = value.encode(errors="replace").decode()
        if name not in headers:
            headers[name] = value
        elif name not in ("location", "content-type"):
            headers[name] += f", {value}"
    headers.pop("set-cookie", None)
    return headers
