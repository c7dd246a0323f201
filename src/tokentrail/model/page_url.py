"""One spelling for all the spellings of a web page's URL."""

import re
from functools import lru_cache

from tokentrail.model.domains import owner_domain
from tokentrail.model.url import HOST_VARIANT, Address, parse_address

_TRACKING = re.compile(
    r"(?:utm_\w*|fbclid|gclid|gclsrc|gad_\w+|[gw]braid|dclid|msclkid|twclid|ttclid|yclid|igsh|igshid|si|mibextid"
    r"|mc_[ce]id|_ga|_gl|_hsenc|_hsmi|mkt_tok|srsltid|ref|ref_|ref_src|ref_url|referrer|smid|smtyp|ocid|cvid"
    r"|cmpid|ncid|taid|tpcc|e9s|guccounter|guce_\w+|spm|spm_id_from|vd_source|share_id|rdid|sfnsn|__cft__\S*|__tn__"
    r"|__cf_chl_\w+|at_(?:medium|campaign\w*|link_\w+|ptr_name|format|bbc_team)|ns_\w+|amp)(?:=|$)",
    re.IGNORECASE,
)
_ESCAPE = re.compile(r"(?<!http)(?<!https)%([0-9a-f]{2})|%(?![0-9a-f]{2})", re.IGNORECASE)
_AMPERSAND = re.compile(r"(?:^|&)(?:amp;)*")
_PLAIN = re.compile(r"[\w.~!$()*,:@-]", re.ASCII)


def normalise_url(url: str) -> str | None:
    """One spelling for all the spellings of a page's address; None unless it is an http or https URL."""
    address = page_address(url)
    return address.request_url if address else None


@lru_cache(maxsize=512)
def page_address(url: str) -> Address | None:
    """The parts of that spelling."""
    address = parse_address(url)
    return plain_page(address) if address else None


def plain_page(address: Address) -> Address:
    """What is left of an address when all that does not identify the page is gone."""
    path = _unescape(address.path.replace("'", "%27")).rstrip("/,;")
    query = address.query
    if query:
        pairs = [pair.rstrip(",;").replace("\\", "%5C") for pair in _AMPERSAND.split(_unescape(query))]
        pairs = [pair for pair in pairs if pair and not _TRACKING.match(pair)]
        query = "&".join(sorted(pairs, key=lambda pair: pair.partition("=")[0]))
    # A port or a bare IP address seldom speaks both schemes.
    scheme = address.scheme if address.port or address.is_ip else "https"
    return Address(scheme, _plain_host(address.host), address.port, path or "/", query, "")


def _plain_host(host: str) -> str:
    """Drops `www.` and its like, unless that label is the owner's name, as in `m.me`."""
    if ".m." in host and ".m." in host.removesuffix(owner_domain(host)):
        return _plain_host(host.replace(".m.", ".", 1))
    while (variant := HOST_VARIANT.match(host)) and owner_domain(host) != host:
        host = host[variant.end() :]
    return host


def _unescape(text: str) -> str:
    return _ESCAPE.sub(_plainest, text) if "%" in text else text


def _plainest(escape: re.Match[str]) -> str:
    if not escape[1]:
        return "%25"
    character = chr(int(escape[1], 16))
    return character if _PLAIN.match(character) else escape[0].upper()
