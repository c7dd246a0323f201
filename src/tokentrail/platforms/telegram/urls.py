"""Telegram's URLs. Whether a name is a channel, group, bot or user is known only from its page."""

import re

from tokentrail.model.url import Address
from tokentrail.platforms.shapes import Shape, Shapes, SourceType, words

_NOT_NAMES = words(
    "addemoji addlist addstickers addstyle addtheme auction bg boost c call confirmphone contact giftcode"
    " invoice iv joinchat login m msg newbot nft proxy s setlanguage share socks"
)
_NAME = rf"(?!{_NOT_NAMES}\b)[a-z]\w{{0,31}}"
_POST = r"[1-9]\d{0,11}"
_NAME_AS_HOST = re.compile(r"(?!(?:www|web|auth)\.)(\w{2,32})\.t\.me")
_PHONE = re.compile(r"/+(?:\+|%2[Bb]|%20)\d+(?![\w%-])")


def _unwrap(address: Address) -> str | None:
    if address.host == "web.telegram.org":
        return f"https://t.me/{address.fragment}" if address.fragment.startswith("@") else None
    if address.host != "t.me" and (name := _NAME_AS_HOST.fullmatch(address.host)):
        return f"https://t.me/{name[1]}{address.path}"
    if _PHONE.match(address.path):  # a person's number is no invite, and does not belong in a key
        return "https://t.me/"
    return address.param("url") if address.path == "/iv" else None


NAME = SourceType("name", "venue", "https://t.me/{id}", str.lower)
POST = SourceType("post", "content", "https://t.me/{id}", str.lower)
INVITE = SourceType("invite", "venue", "https://t.me/+{id}")

SHAPES = Shapes(
    "telegram",
    home="https://t.me",
    hosts=("t.me", "*.t.me", "telegram.me", "telegram.dog"),
    own_paths=("web.telegram.org",),
    fields=dict.fromkeys(("telegram", "tg"), "https://t.me/{}"),
    spellings={
        r"tg:/*resolve/?\?domain=(\w+)&(?:.*&)?post=(\d+).*": r"https://t.me/\1/\2",
        r"tg:/*resolve/?\?(?:.*&)?domain=(\w+).*": r"https://t.me/\1",
        r"tg:/*join/?\?(?:.*&)?invite=([\w-]+).*": r"https://t.me/+\1",
    },
    unwrap=_unwrap,
    shapes=(
        Shape("post", POST, rf"(?:/s)?/@?(?P<id>(?P<handle>{_NAME}))(?:/{_POST})?/(?P<id2>{_POST})"),
        Shape("name", NAME, rf"(?:/s|/boost)?/@?(?P<id>{_NAME})(?![^\x00-\x7f]|\.\w)"),
        Shape("invite", INVITE, r"/(?:[+ ]|(?:s/)?joinchat/\+?)(?!\d+\b(?!-))(?P<id>[\w-]{1,64})"),
    ),
)
