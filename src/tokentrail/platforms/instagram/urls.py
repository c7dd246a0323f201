"""Instagram's URLs."""

import string
from datetime import datetime

from tokentrail.model.url import Address
from tokentrail.platforms.shapes import TEXT, Shape, Shapes, SourceType, fold_query, id_time, words

_EPOCH_MS = 1314220021721
_DIGITS = {
    digit: n for n, digit in enumerate(f"{string.ascii_uppercase}{string.ascii_lowercase}0123456789-_")
}
_PRIVATE_SUFFIX = 28
_MIRRORS = ("ddinstagram.com", "kkinstagram.com", "vxinstagram.com", "uuinstagram.com", "instagramez.com")
_NOT_ACCOUNTS = words(
    "_u _n about accounts api ar challenge channel developer direct directory emails explore graphql invites"
    " legal lite locations oauth p popular press privacy reel reels s session share static stories terms tv"
    " web your_activity"
)
_HANDLE = rf"(?!{_NOT_ACCOUNTS}(?!\.*\w))[\w.]{{0,29}}\w"


def media_id(shortcode: str) -> int:
    number = 0
    for digit in shortcode:
        number = number * 64 + _DIGITS[digit]
    return number


def upload_time(shortcode: str) -> datetime | None:
    """The first posts were numbered by a counter, which would decode to the epoch's first minutes."""
    return id_time((media_id(shortcode) >> 23) + _EPOCH_MS, _EPOCH_MS + 600_000)


def _shortcode(code: str) -> str:
    """A private account's links add a key to the code."""
    return code[:-_PRIVATE_SUFFIX] if len(code) > _PRIVATE_SUFFIX else code


def _unwrap(address: Address) -> str | None:
    if address.host == "l.instagram.com":
        return address.param("u")
    if address.path.startswith("/accounts/login") and (page := address.param("next")):
        return f"https://www.instagram.com{page}" if page.startswith("/") else page
    return None


POST = SourceType(
    "post",
    "content",
    "https://www.instagram.com/{handle}/p/{id}/",
    _shortcode,
    anonymous_url="https://www.instagram.com/p/{id}/",
    time=upload_time,
)
PROFILE = SourceType("profile", "account", "https://www.instagram.com/{id}/", str.lower)
SEARCH = SourceType(
    "search", "search", "https://www.instagram.com/explore/search/keyword/?q={id}", fold_query
)
TAG = SourceType("tag", "search", "https://www.instagram.com/explore/tags/{id}/", str.lower)
SHORT = SourceType("short", "short", "https://www.instagram.com/share/{id}")

SHAPES = Shapes(
    "instagram",
    home="https://www.instagram.com",
    hosts=("instagram.com", "instagr.am", *_MIRRORS, *(f"*.{mirror}" for mirror in _MIRRORS)),
    own_paths=("l.instagram.com",),
    fields={"instagram": "https://www.instagram.com/{}"},
    unwrap=_unwrap,
    shapes=(
        Shape("share link", SHORT, r"/share/(?P<id>(?:(?:p|reels?)/)?[\w-]{6,})"),
        Shape("sound or highlight", None, "/(?:reels?/audio|stories/highlights)"),
        Shape(
            "post",
            POST,
            rf"(?:/(?P<handle>{_HANDLE}))?/(?:p|tv|reels?(?:/videos)?)/(?!videos\b)(?P<id>[\w-]{{1,56}})",
        ),
        Shape("tag", TAG, r"/explore/tags/(?P<id>[^/\s.]+)"),
        Shape("search", SEARCH, "/explore/search", ("q", TEXT)),
        Shape("profile", PROFILE, rf"(?:/_u|/stories)?/@?(?P<id>{_HANDLE})(?!\.+\w)"),
    ),
)
