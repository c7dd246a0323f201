"""Which addresses may be asked for, and which may be dialled."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import ada_url

from tokentrail.model.errors import RefusedAddressError

_LONGEST_URL = 32_768
"""Limit: the characters in a URL that a redirect gives. A longer URL makes the link `unsupported`."""
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Older Python releases call the first of these global. The last is Azure's host agent.
_SPECIAL_V4 = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")))
_SPECIAL_V6 = tuple(map(ip_network, ("2001::/23", "3fff::/20")))


def web_url(text: str, base: str | None = None) -> str:
    """The address as a browser reads it (`http://0x7f.1` is `http://127.0.0.1/`), less user and fragment."""
    try:
        href = ada_url.join_url(base, text) if base else ada_url.normalize_url(text)
    except ValueError:
        raise RefusedAddressError(f"not a web address: {text[:80]!r}") from None
    if not href.startswith(("http:", "https:")):
        raise RefusedAddressError(f"only http and https are read, not {href[: href.index(':') + 1][:20]}")
    if "@" in href:
        url = ada_url.URL(href)
        url.username = url.password = ""
        href = url.href
    if len(href := href.partition("#")[0]) > _LONGEST_URL:
        raise RefusedAddressError(f"the address is longer than {_LONGEST_URL} characters")
    return href


def origin_of(url: str) -> str:
    """`url` comes from `web_url`."""
    return url[: url.index("/", 8)]


def host_of(url: str) -> str:
    """`url` comes from `web_url`."""
    authority = url.split("/", 3)[2]
    return authority[1:].partition("]")[0] if authority[0] == "[" else authority.partition(":")[0]


@lru_cache(maxsize=256)
def literal(host: str) -> IPv4Address | IPv6Address | None:
    """The host's address, unless it is a name."""
    if ":" not in host and not host[-1:].isdigit():
        return None
    try:
        return ip_address(host)
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def is_public(host: str) -> bool:
    address = literal(host)
    if isinstance(address, IPv6Address):
        carried = IPv4Address(address.packed[12:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or carried or address
    if address is None or not address.is_global or address.is_multicast:
        return False
    if isinstance(address, IPv6Address):
        return address in _GLOBAL_UNICAST and not any(address in block for block in _SPECIAL_V6)
    return not any(address in block for block in _SPECIAL_V4)


def require_public(host: str, address: str) -> None:
    if not is_public(address):
        subject = host if host == address else f"{host} leads to {address}, which"
        raise RefusedAddressError(f"{subject} is a private address")
