"""IPFS content ids, in any gateway's spelling. What lies under a content id never changes."""

import re
from base64 import b32decode
from functools import lru_cache
from urllib.parse import unquote

_CID = r"(Qm[1-9A-HJ-NP-Za-km-z]{44}|b[a-z2-7]{50,120})"
PATH = r"(/[^?#\s]*)?(?:[?#].*)?"
_FORMS = (
    re.compile(rf"(?i:ipfs:/{{0,2}}|https?://[^/?#]+/)?(?:/?ipfs/)?{_CID}{PATH}"),
    re.compile(rf"(?i:https?)://{_CID}\.ipfs\.[^/?#]+{PATH}"),
)
_PROXIED = re.compile(r"[?&](?:url|src|ipfs)=([^&#]+)")
_HAS_VERSION_0 = re.compile(r"bafybei[a-z2-7]{52}")


def cid_of(url: str) -> str | None:
    """The CID in any spelling of an IPFS address, with the path under it if there is one."""
    url = url.strip()
    found = _FORMS[0].fullmatch(url) or _FORMS[1].fullmatch(url)
    if not found or (url[:4].lower() == "http" and "ipfs" not in url[: found.end(1) + 6]):
        return None
    return with_path(found)


def with_path(found: re.Match[str]) -> str | None:
    path = (found[2] or "").rstrip("/")
    # A path that climbs out of the id would reach other parts of a gateway, which may be the user's own.
    return None if path and re.search(r"(?:^|[/\\])\.\.|\\", unquote(path)) else found[1] + path


@lru_cache(maxsize=8192)
def image_id(url: str) -> str | None:
    """One spelling for each file, also behind a resizing proxy. `Qm…` and `bafybei…` spell the same id."""
    found = cid_of(url)
    if not found and "=" in url:
        found = next(filter(None, map(cid_of, map(unquote, _PROXIED.findall(url)))), None)
    if not found:
        return None
    cid, slash, path = found.partition("/")
    if _HAS_VERSION_0.fullmatch(cid):
        from base58 import b58encode

        cid = b58encode(b32decode(f"{cid[1:].upper()}======")[2:]).decode()
    return cid + slash + unquote(path)
