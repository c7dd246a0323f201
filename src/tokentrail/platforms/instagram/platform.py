"""Instagram: nothing dependable is keyless, so the URL gives a stub and Apify the details."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from tokentrail.model.errors import BlockedError, FaultError, NotFoundError, ReadError
from tokentrail.model.objects import Account, Content, Text
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.platforms.apify import APIFY, Actor, runs
from tokentrail.platforms.contract import Platform, Provider
from tokentrail.platforms.counts import metrics, promised
from tokentrail.platforms.replies import (
    Name,
    NumericId,
    account,
    brief,
    dated,
    given,
    mentions_in,
    moment,
    one_group,
    present,
    tags_in,
    urls_in,
)
from tokentrail.platforms.url_only import content_from_url

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

_HOME = "https://www.instagram.com"


class _Item(Struct, rename="camel"):
    """A post, a profile or an error: the actor marks none of them as such."""

    id: NumericId | None = None
    url: str | None = None
    input_url: str | None = None
    error: str | None = None
    error_description: str | None = None

    short_code: str | None = None
    type: str | None = None
    product_type: str | None = None
    caption: str | None = None
    timestamp: datetime | None = None
    display_url: str | None = None
    owner_id: NumericId | None = None
    owner_username: Name | None = None
    owner_full_name: str | None = None
    likes_count: int | None = None
    comments_count: int | None = None
    video_play_count: int | None = None
    video_view_count: int | None = None

    username: Name | None = None
    full_name: str | None = None
    biography: str | None = None
    external_url: str | None = None
    verified: bool | None = None
    private: bool | None = None
    followers_count: int | None = None
    follows_count: int | None = None
    posts_count: int | None = None

    def asked_for(self) -> str:
        """The shortcode or handle at the end of the address that we sent."""
        return (self.input_url or self.url or "").rstrip("/").rpartition("/")[2]


def _actor(results: str, id_of: Callable[[_Item], str]) -> Actor[_Item]:
    return Actor(
        name="apify~instagram-scraper",
        item_usd=0.0027,
        # Without the limit, each address may give and bill 100 items.
        body=lambda urls: {"directUrls": urls, "resultsType": results, "resultsLimit": 1},
        item=_Item,
        id_of=id_of,
    )


_POSTS = _actor("posts", lambda item: item.short_code or item.asked_for())
_PROFILES = _actor("details", lambda item: (item.username or item.asked_for()).lower())


class InstagramApify(Provider):
    name = "apify-instagram"
    service = APIFY
    source_types = frozenset({"post", "profile"})
    probe = f"{_HOME}/instagram/"

    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        super().__init__(http, settings, cache)
        self._posts = runs(http, _POSTS)
        self._profiles = runs(http, _PROFILES)

    async def read(self, route: Route) -> Reading:
        id = route.id or ""
        if route.source_type == "profile":
            item, at = await self._profiles.get(id, f"{_HOME}/{id}/")
            if item.error or not (item.id and item.username):
                raise dated(at, _refusal(item))
            return one_group(at, creator=_profile(item, item.username))
        item, at = await self._posts.get(id, f"{_HOME}/p/{id}/")
        if item.error or not item.short_code:
            raise dated(at, _refusal(item))
        handle, name = item.owner_username, item.owner_full_name or None
        creator = handle and _account(item.owner_id, handle, stub=True, display_name=name)
        return one_group(at, content=_details(route, item), creator=creator)


def _refusal(item: _Item) -> ReadError:
    if not item.error:
        return FaultError("unexpected reply: an item with no post, profile or error")
    reason = brief(item.error_description or item.error)
    # `no_items` is also what a blocked run gives.
    return (NotFoundError if item.error == "not_found" and item.asked_for() else BlockedError)(reason)


def _post(route: Route, **fields: Any) -> Content:
    return Content(key=f"instagram:{route.id}", platform="instagram", url=route.url, subtype="post", **fields)


def _account(id: str | None, handle: str, **fields: Any) -> Account:
    return account("instagram", id, handle, url=f"{_HOME}/{handle}/", **fields)


def _details(route: Route, item: _Item) -> Content:
    counts = metrics(
        likesCount=item.likes_count,
        commentsCount=item.comments_count,
        videoPlayCount=item.video_play_count,
        # The actor sends 0 where Instagram no longer gives this figure.
        videoViewCount=item.video_view_count or None,
    )
    return _post(
        route,
        text=Text(item.caption or None),
        published_at=moment(item.timestamp) or route.published_at,
        tags=tags_in(item.caption),
        mentions=mentions_in(item.caption),
        media_urls=present(item.display_url),
        outbound_urls=urls_in(item.caption),
        metrics_latest=promised(counts),
        data=given(id=item.id, type=item.type, productType=item.product_type),
    )


def _profile(item: _Item, handle: str) -> Account:
    return _account(
        item.id,
        handle,
        display_name=item.full_name or None,
        bio=item.biography or None,
        outbound_urls=present(item.external_url, *urls_in(item.biography)),
        metrics_latest=metrics(
            followersCount=item.followers_count, followsCount=item.follows_count, postsCount=item.posts_count
        ),
        data=given(verified=item.verified, private=item.private),
    )


def _post_stub(route: Route, at: datetime) -> Reading:
    # Anyone can put any name before `/p/`, so the address's handle is not linked as the author.
    return one_group(at, content=_post(route, stub=True, published_at=route.published_at))


def _profile_stub(route: Route, at: datetime) -> Reading:
    return one_group(at, creator=_account(None, route.id or "", stub=True))


PLATFORM = Platform(
    providers=(InstagramApify,),
    url_only={"tag": content_from_url},
    stubs={"post": _post_stub, "profile": _profile_stub},
)
