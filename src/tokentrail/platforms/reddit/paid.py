"""Reddit through Apify: the only source of live counts."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from tokentrail.model.errors import FaultError, MaybeGoneError
from tokentrail.model.objects import Venue
from tokentrail.model.reading import Group, Reading
from tokentrail.model.route import Route
from tokentrail.model.status import Status
from tokentrail.platforms.apify import APIFY, Actor, runs
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.counts import promised
from tokentrail.platforms.reddit.objects import HOME, Id, bare, permalink, post, post_counts, subreddit, user
from tokentrail.platforms.replies import Name, brief, given, moment, one_group

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings


class _Post(Struct, rename="camel"):
    data_type: Literal["post"]
    id: Id
    title: str
    parsed_community_name: Name
    author_name: Name
    community_id: Id | None = None
    subreddit_subscribers: int | None = None
    author_id: Id | None = None
    body: str | None = None
    content_url: str | None = None
    created_at: datetime | None = None
    crawled_at: datetime | None = None
    over18: bool | None = None
    removed_by_category: str | None = None
    up_votes: int | None = None
    comments_count: int | None = None
    num_crossposts: int | None = None

    def crawled(self, at: datetime) -> datetime:
        return min(moment(self.crawled_at) or at, at)

    def venue(self, at: datetime) -> Venue:
        name, crawled = self.parsed_community_name, self.crawled(at)
        return subreddit(self.community_id, name, self.subreddit_subscribers, observed_at=crawled)


def _actor(id_of: Callable[[_Post], str]) -> Actor[_Post]:
    return Actor(
        name="harshmaur~reddit-scraper",
        item_usd=0.002,
        start_usd=0.01,
        body=lambda urls: {
            "startUrls": [{"url": url} for url in urls],
            "crawlCommentsPerPost": False,
            "maxPostsCount": 1,
            "includeNSFW": True,
        },
        item=_Post,
        id_of=id_of,
    )


class ApifyPosts(Provider):
    name = "apify-reddit"
    service = APIFY
    source_types = frozenset({"post"})
    probe = f"{HOME}/r/IAmA/comments/z1c9z/"

    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        super().__init__(http, settings, cache)
        self._runs = runs(http, _actor(lambda item: bare(item.id)))

    async def read(self, route: Route) -> Reading:
        item, at = await self._runs.get(route.id or "", permalink(route))
        gone = item.removed_by_category and f"removed from Reddit ({brief(item.removed_by_category)})"
        status = Status.NOT_FOUND if gone else Status.OK
        content = post(
            item.id,
            item.parsed_community_name,
            item.title,
            item.body,
            item.content_url,
            status=status,
            published_at=moment(item.created_at),
            metrics_latest=promised(post_counts(item.up_votes, item.comments_count, item.num_crossposts)),
            observed_at=item.crawled(at),
            data=given(over18=item.over18),
        )
        creator = user(item.author_id, item.author_name)
        group = Group(ref="root", content=content, creator=creator, venue=item.venue(at))
        return Reading(groups=[group], root="root", observed_at=at, status=status, reason=gone or None)


class ApifyListings(Provider):
    """A subreddit or user, as far as one of its posts tells."""

    name = "apify-reddit-listing"
    service = APIFY
    source_types = frozenset({"subreddit", "user"})
    probe = f"{HOME}/r/announcements"

    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        super().__init__(http, settings, cache)
        self._runs = {
            "subreddit": runs(http, _actor(lambda item: item.parsed_community_name.lower())),
            "user": runs(http, _actor(lambda item: item.author_name.lower())),
        }

    async def read(self, route: Route) -> Reading:
        try:
            item, at = await self._runs[route.source_type].get(route.id or "", route.url)
        except MaybeGoneError:
            raise FaultError("the run gave no post: it has none, is gone, or the run was blocked") from None
        if route.source_type == "user":
            return one_group(at, creator=user(item.author_id, item.author_name))
        return one_group(at, venue=item.venue(at))
