"""TikTok through Apify."""

from __future__ import annotations

import re
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct, field

from tokentrail.model.errors import BlockedError, FaultError, MaybeGoneError, PrivateError, ReadError
from tokentrail.model.objects import Account
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.platforms.apify import APIFY, Actor, runs
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.counts import promised
from tokentrail.platforms.replies import Name, NumericId, brief, dated, given, moment, one_group
from tokentrail.platforms.tiktok.objects import HOME, AuthorCounts, VideoCounts, address, author, video

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

_VIDEO_ID = re.compile(r"/video/(\d+)")
_HANDLE = re.compile(r"/@([^/?]+)")


class _Author(Struct, rename="camel"):
    name: Name
    id: NumericId | None = None
    nick_name: str | None = None
    signature: str | None = None
    bio_link: str | None = None
    verified: bool | None = None
    private_account: bool | None = None
    create_time: float | None = None
    fans: int | None = None
    following: int | None = None
    heart: int | None = None
    video: int | None = None
    friends: int | None = None


class _Item(VideoCounts, kw_only=True):
    id: NumericId | None = None
    text: str | None = None
    created: datetime | None = field(default=None, name="createTimeISO")
    author_meta: _Author | None = None
    url: str = ""
    error: str | None = None
    error_code: str | None = None


def _video_id(item: _Item) -> str | None:
    found = _VIDEO_ID.search(item.url)
    return item.id or (found[1] if found else None)


def _handle(item: _Item) -> str:
    found = _HANDLE.search(item.url)
    return (item.author_meta.name if item.author_meta else found[1] if found else "").lower()


_VIDEOS = Actor(
    name="clockworks~tiktok-scraper",
    item_usd=0.0037,
    least_cap_usd=0.5,
    body=lambda urls: {"postURLs": urls},
    item=_Item,
    id_of=_video_id,
)
_PROFILES = Actor(
    name="clockworks~tiktok-profile-scraper",
    item_usd=0.003,
    body=lambda names: {"profiles": names, "resultsPerPage": 1, "profileSorting": "latest"},
    item=_Item,
    id_of=_handle,
)


class TiktokApify(Provider):
    name = "apify-tiktok"
    service = APIFY
    source_types = frozenset({"video", "profile"})
    probe = f"{HOME}/@tiktok"

    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        super().__init__(http, settings, cache)
        self._videos = runs(http, _VIDEOS)
        self._profiles = runs(http, _PROFILES)

    async def read(self, route: Route) -> Reading:
        id = route.id or ""
        if route.source_type == "profile":
            item, at = await self._profiles.get(id, id)
            if item.author_meta is None:
                raise dated(at, _refusal(item))
            return one_group(at, creator=_account(item.author_meta))
        item, at = await self._videos.get(id, address(route))
        if item.error or not item.id:
            raise dated(at, _refusal(item))
        creator = _account(item.author_meta) if item.author_meta else None
        content = video(
            route, creator, item.text, moment(item.created), metrics_latest=promised(item.metrics())
        )
        return one_group(at, content=content, creator=creator)


def _refusal(item: _Item) -> ReadError:
    if not item.error:
        return FaultError("unexpected reply: an item with no video, account or error")
    reason = brief(item.error)
    if item.url and item.error_code == "PROFILE_PRIVATE":
        return PrivateError(reason)
    # The actor has been seen to say this of live posts.
    if item.url and item.error_code in ("POST_NOT_FOUND_OR_PRIVATE", "NOT_FOUND"):
        return MaybeGoneError(reason)
    return BlockedError(reason)


def _account(user: _Author) -> Account:
    return author(
        user.id,
        user.name,
        user.signature,
        user.bio_link,
        stub=user.signature is None,
        display_name=user.nick_name or None,
        created_at=moment(user.create_time),
        metrics_latest=AuthorCounts(
            user.fans, user.following, user.heart, user.video, user.friends
        ).metrics(),
        data=given(verified=user.verified, privateAccount=user.private_account),
    )
