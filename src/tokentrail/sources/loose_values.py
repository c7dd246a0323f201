"""Values as token creators and indexers write them: any of them may be missing, or of any type."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import FaultError, OutageError
from tokentrail.model.handles import handle_as_link
from tokentrail.model.times import from_ms, to_ms, utc
from tokentrail.net.messages import Reply, Service

Links = list[tuple[str, str]]

_LONGEST_TEXT = 10_000
_MOST_LINKS = 64
"""Limit: the links that are taken from a token's metadata."""
_LARGEST_AMOUNT = 1e15
_MISSING = frozenset({"", "null", "undefined"})
_FIRST_MS, _LAST_MS = 1_577_836_800_000, 4_102_444_800_000
"""2020, when Solana began, and 2100."""
_SOCIAL = ("website", "twitter", "telegram", "discord", "instagram", "tiktok", "youtube", "reddit", "github")
_FIELDS = {
    name: name for name in (*_SOCIAL, "facebook", "medium", "twitch", "kick", "farcaster", "other")
} | {
    "x": "twitter",
    "tg": "telegram",
    "web": "website",
    "site": "website",
    "homepage": "website",
    "external": "website",
}
_DECORATION = re.compile(r"[^a-z]|(?:url|link|handle|username)s?$")
_CONTAINERS = ("extensions", "socials", "strictSocials", "links", "websites", "properties")
_NOT_LINKS = re.compile(
    r"(?i)^(?:name|symbol|description|createdOn|files|uri|animation_?url)$|image|icon|logo|banner|video|avatar"
    r"|thumb|cover|audio|media$|meta_?data|schema|context|launch|platform|created|powered|creator"
)
"""Keys under which metadata holds a token's own files, or the address of the tool that launched it."""
_URL = re.compile(r"(?i)https?://\S+")
_MEDIA_FILE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|svg|avif|mp[34]|webm|glb|json)(?:[?#]|$)|/ipfs/")


def text(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    # Neither a NUL nor half a surrogate pair can be stored.
    value = value[:_LONGEST_TEXT].replace("\0", "").encode(errors="replace").decode().strip()
    return None if value in _MISSING else value


def address(value: object) -> str | None:
    return value if isinstance(value, str) and is_mint(value) else None


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def moment(value: object) -> datetime | None:
    """ISO 8601, or a Unix time in any unit from seconds to nanoseconds. Placeholders such as 0 give None."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        try:
            number = float(value)
        except ValueError:
            candidates = [float(to_ms(utc(datetime.fromisoformat(str(value).strip()))))]
        else:
            candidates = [round(number * 1000, 1), number, number / 1e3, number / 1e6]
    except (ValueError, OverflowError):
        return None
    return next((from_ms(ms) for ms in candidates if _FIRST_MS <= ms < _LAST_MS), None)


def links_in(record: Mapping[str, Any], depth: int = 2) -> Links:
    """Its social fields, and those of the objects and lists in which launchers nest them."""
    found: list[tuple[str, object]] = []
    for name, value in record.items():
        if field := _field(name):
            values = value[:_MOST_LINKS] if isinstance(value, list) else [value]
            is_handle = name.lower().endswith(("handle", "username"))
            found += [(field, _handle(each) if is_handle else each) for each in values]
    for name, nested in record.items() if depth else ():
        if not (name in _CONTAINERS or (isinstance(name, str) and name.lower().startswith("social"))):
            continue
        if isinstance(nested, dict):
            found += links_in(nested, depth - 1)
        elif isinstance(nested, list):
            found += [
                _listed(each, "website" if name == "websites" else "other") for each in nested[:_MOST_LINKS]
            ]
    return distinct((field, typed) for field, value in found if (typed := text(value)))


def links_in_metadata(file: Mapping[str, Any]) -> Links:
    """Launchers invent their own keys, so a URL under any of them is a link too."""
    known = links_in(file)
    values = {value for _, value in known}
    return distinct([*known, *(link for link in _urls_in(file, "other", depth=4) if link[1] not in values)])


def _urls_in(value: object, field: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and depth:
        for name, each in value.items():
            if _is_social(name) or not _NOT_LINKS.search(name):
                yield from _urls_in(each, _field(name) or field, depth - 1)
    elif isinstance(value, list) and depth:
        for each in value[:_MOST_LINKS]:
            yield from _urls_in(each, field, depth - 1)
    elif (typed := text(value)) and _URL.fullmatch(typed) and not _MEDIA_FILE.search(typed):
        yield field, typed


def _is_social(name: str) -> bool:
    return any(word in name.lower() for word in (*_SOCIAL[1:], "social"))


def amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value <= _LARGEST_AMOUNT else None


def count(value: object) -> int | None:
    return None if (number := amount(value)) is None else int(number)


def distinct(links: Iterable[tuple[str, str]]) -> Links:
    return list(dict.fromkeys(links))[:_MOST_LINKS]


def answer_of(service: Service, reply: Reply) -> Any:
    """The JSON of a 200. A refusal is about us, never about the token."""
    if reply.status in (401, 402, 403):
        raise OutageError(f"{service.name} refuses our key or address (HTTP {reply.status})")
    if reply.status != 200:
        raise FaultError(f"{service.name} answered HTTP {reply.status}")
    try:
        return loosely_decoded(reply.body)
    except ValueError as fault:
        raise FaultError(f"{service.name}: unexpected reply: {fault}") from None


def loosely_decoded(body: bytes | str) -> Any:
    """Raises ValueError. Not msgspec: half an emoji or a NaN in one token must not lose it, or its batch."""
    try:
        return json.loads(
            body if isinstance(body, str) else body.decode("utf-8-sig", "replace"), strict=False
        )
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def unexpected(service: Service) -> FaultError:
    return FaultError(f"{service.name} gave a reply of an unexpected shape")


def _field(name: object) -> str | None:
    return _FIELDS.get(_DECORATION.sub("", name.lower())) if isinstance(name, str) else None


def _listed(link: object, default: str) -> tuple[str, object]:
    if not isinstance(link, dict):
        return default, link
    kind = link.get("type") or link.get("platform") or link.get("label")
    return _field(kind) or default, link.get("url") or _handle(link.get("handle"))


def _handle(value: object) -> str | None:
    return handle_as_link(typed) if (typed := text(value)) else None
