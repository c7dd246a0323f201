"""A URL cut into its parts, as a browser reads it."""

import re
from functools import lru_cache
from urllib.parse import unquote_plus

from ada_url import normalize_url
from msgspec import Struct

HOST_VARIANT = re.compile(r"(?:www\d?|m|mobile|amp)\.")
"""A first label that names a form of a site, not another site."""

_LONGEST_HOST = 253
_PARTS = re.compile(r"(https?)://(?:[^/@]*@)?(\[[^\]]+\]|[^/:]+)(:\d+)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?")


class Address(Struct, frozen=True, gc=False):
    scheme: str
    host: str
    port: str
    """With its colon; empty when it is the scheme's own."""
    path: str
    query: str
    fragment: str

    @property
    def request_url(self) -> str:
        return f"{self.scheme}://{self.host}{self.port}{self.path}{self.query and '?'}{self.query}"

    @property
    def is_ip(self) -> bool:
        return is_ip(self.host)

    def param(self, name: str) -> str | None:
        """The first value of a query parameter that is not blank."""
        for pair in self.query.split("&"):
            key, _, value = pair.partition("=")
            if key == name and (value := unquote_plus(value).strip()):
                return value
        return None


@lru_cache(maxsize=512)  # A link is parsed to route it, and again for its page and its key.
def parse_address(url: str) -> Address | None:
    """None unless it is an absolute http or https URL. A user name and password are dropped."""
    try:
        found = _PARTS.fullmatch(normalize_url(url))
    except ValueError:
        return None
    if not found:
        return None
    scheme, host, port, path, query, fragment = found.groups("")
    host = host.rstrip(".")
    return Address(scheme, host, port, path, query, fragment) if 0 < len(host) <= _LONGEST_HOST else None


def is_ip(host: str) -> bool:
    return host.endswith("]") or host.rpartition(".")[2].isdigit()
