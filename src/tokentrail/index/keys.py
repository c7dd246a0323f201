"""The keys under which the index files tokens. A mark, such as `tracking:ID`, is a key as it stands."""

import struct
from functools import lru_cache
from hashlib import blake2b
from typing import Literal
from zlib import crc32

from tokentrail.model.content_ids import image_id
from tokentrail.model.names import comparable, is_respelled
from tokentrail.model.objects import ObjectType
from tokentrail.model.route import Route
from tokentrail.model.tokens import Token

LinkedKind = Literal["post", "account", "venue", "site", "page", "search"]

ALL_TOKENS = "tokens"
UNREAD_METADATA = "unread"
"""Tokens whose launch metadata, short link or tweet is unread, and which may therefore lead to anything."""
RESPELLED_TICKERS = "respelled"
"""Tokens whose ticker equals one in plain ASCII without being one."""
_HALF = 1 << 32
_new_hasher = blake2b(digest_size=8).copy
_as_number = struct.Struct(">q").unpack
_PLAIN_KINDS: dict[str | None, LinkedKind] = {"account": "account", "venue": "venue", "search": "search"}


@lru_cache(maxsize=4096)
def key_hash(key: str) -> int:
    hasher = _new_hasher()
    hasher.update(key.encode("utf-8", "replace"))
    number: int = _as_number(hasher.digest())[0]
    return number


def token_hash(mint: str) -> int:
    """Its high half ignores the letters' case, by which a lowered mint is found. Its low half does not."""
    return key_hash(mint.lower()) & -_HALF | crc32(mint.encode("utf-8", "replace"))


def token_hashes_in_any_case(mint: str) -> tuple[int, int]:
    """The least and the greatest. A few other mints may lie between them."""
    least = token_hash(mint) & -_HALF
    return least, least + _HALF - 1


def kind_of(platform: str | None, kind: str | None, source_type: str | None) -> LinkedKind | None:
    """None for a link that leads to nothing worth counting, such as a launch tool."""
    if kind == "content":
        if platform != "web" or source_type == "web_social_post":
            return "post"
        return None if source_type in ("web_tool", "web_social") else "page"
    return _PLAIN_KINDS.get(kind)


def target_key(kind: str | None, target: str) -> str:
    """A post's key follows from its id, so tokens that link it unread and tokens that quote it share one."""
    if kind == "post" and not target.startswith("web:"):
        return object_key("content", guessed_object(target))
    return f"target:{target}"


def guessed_object(target: str) -> str:
    platform, _, id = target.split(":", 2)
    return f"{platform}:{id}"


def object_key(type: ObjectType, key: str) -> str:
    return f"{type}:{key}"


def quoted_key(account: str) -> str:
    """Tokens whose posts quote a post by this account."""
    return f"quoted:{account}"


def claimed_key(platform: str, handle: str) -> str:
    """Tokens that link a post whose URL names this handle, while the post's real author is unknown."""
    return f"claimed:{platform}:{handle.lower()}"


def site_key(domain: str) -> str:
    return f"site:{domain}"


def wallet_key(address: str) -> str:
    return f"wallet:{address}"


def curve_hash(address: str) -> int:
    """Of the lower case, as some terminals give it."""
    return key_hash(f"curve:{address.lower()}")


def name_key(text: str) -> str:
    """Tickers and names share keys. A ticker's use is direct."""
    return f"name:{comparable(text)}"


def respelled_key(ticker: str) -> str:
    """Those of a ticker's tokens that do not spell it in plain ASCII."""
    return f"respelled:{comparable(ticker)}"


def respelled_keys(ticker: str | None) -> tuple[str, ...]:
    return (RESPELLED_TICKERS, respelled_key(ticker)) if ticker and is_respelled(ticker) else ()


def image_id_key(url: str | None) -> str | None:
    """Tokens whose image has this IPFS content id."""
    return f"image:ipfs:{found}" if url and (found := image_id(url)) else None


def image_keys(token: Token) -> list[str]:
    """Its fingerprints, and its image's content id, which is known without a download."""
    return [*token.fingerprints, key] if (key := image_id_key(token.image)) else token.fingerprints


@lru_cache(maxsize=8192)
def route_of(value: str | None, field: str | None = None) -> Route | None:
    if not value:
        return None
    from tokentrail.platforms.routing import route

    return route(value, field) or None
