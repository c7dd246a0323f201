"""YouTube's Data API: free with a key, 50 ids a call."""

from __future__ import annotations

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Raw, Struct, field

from tokentrail.model.errors import FaultError, NotFoundError, OutageError, ReadError, ThrottledError
from tokentrail.model.objects import Account, Content, Text
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.net.messages import Reply, Request, Service
from tokentrail.platforms.batches import Batches
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.counts import metrics
from tokentrail.platforms.replies import (
    Name,
    brief,
    dated,
    decode,
    error_body,
    expect_ok,
    given,
    mentions_in,
    moment,
    one_group,
    present,
    urls_in,
)
from tokentrail.platforms.youtube.keyless import channel_from_page, no_channel
from tokentrail.platforms.youtube.objects import ChannelId, channel, video, watch_url

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

DATA_API = Service(
    name="youtube-api",
    base_url="https://www.googleapis.com/youtube/v3",
    key_setting="youtube_key",
    key_place="query",
    key_name="key",
    needs_key=True,
)
_BATCH = 50
_PARTS = {"videos": "snippet,statistics,contentDetails", "channels": "snippet,statistics"}
_DAY = 86400
_QUOTA_RESET = 8 * 3600
"""Midnight Pacific time in winter, in seconds of the UTC day. In summer it is an hour late, never early."""
_BAD_KEY_SECONDS = 600


class _Snippet(Struct, rename="camel", kw_only=True):
    title: str
    description: str | None = None
    published_at: datetime | None = None


class _Thumbnail(Struct):
    url: str


class _VideoSnippet(_Snippet, kw_only=True):
    channel_id: ChannelId
    channel_title: str | None = None
    tags: list[str] = []
    live_broadcast_content: str | None = None
    thumbnails: dict[str, _Thumbnail] = {}


class _ChannelSnippet(_Snippet, kw_only=True):
    custom_url: str | None = None
    country: str | None = None


class _Statistics(Struct, rename="camel"):
    view_count: int | None = None
    like_count: int | None = None
    comment_count: int | None = None
    subscriber_count: int | None = None
    video_count: int | None = None
    hidden_subscriber_count: bool = False


class _Details(Struct):
    duration: str | None = None


class _Video(Struct, rename="camel"):
    id: Name
    snippet: _VideoSnippet
    statistics: _Statistics
    content_details: _Details = field(default_factory=_Details)


class _Channel(Struct):
    id: ChannelId
    snippet: _ChannelSnippet
    statistics: _Statistics


class _List(Struct):
    kind: str
    """Required, as `items` is left out when nothing matches: without it any JSON would say "not found"."""
    items: list[Raw] = []


class _Cause(Struct):
    reason: str = ""


class _Error(Struct):
    message: str = ""
    errors: list[_Cause] = []


class _Failure(Struct):
    error: _Error = field(default_factory=_Error)


class DataApi(Provider):
    name = "youtube-api"
    service = DATA_API
    source_types = frozenset({"video", "channel", "handle", "legacy"})
    probe = watch_url("jNQXAC9IVRw")

    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        super().__init__(http, settings, cache)
        videos, channels = partial(self._by_id, "videos"), partial(self._by_id, "channels")
        self._videos = Batches(http, videos, _Video, lambda item: item.id, absent=_no_video, size=_BATCH)
        self._channels = Batches(
            http, channels, _Channel, lambda item: item.id, absent=no_channel, size=_BATCH
        )

    async def read(self, route: Route) -> Reading:
        if route.source_type == "video":
            return await self._video(route.id or "")
        item, at = await self._channel(route)
        return one_group(at, creator=_account(item))

    async def _video(self, id: str) -> Reading:
        item, at = await self._videos.get(id)
        try:
            creator = _account((await self._channels.get(item.snippet.channel_id))[0])
        except ReadError:
            # The video names its channel well enough to link it.
            creator = channel(item.snippet.channel_id, stub=True, display_name=item.snippet.channel_title)
        return one_group(at, content=_content(item), creator=creator)

    async def _channel(self, route: Route) -> tuple[_Channel, datetime]:
        if route.source_type == "channel":
            return await self._channels.get(route.id or "")
        if route.source_type == "handle":
            items, at = await self._list("channels", {"forHandle": f"@{route.id}"})
        elif "/user/" in route.url:
            items, at = await self._list("channels", {"forUsername": route.id or ""})
        else:
            # The API cannot look up an old custom address, and the same name may be another's handle.
            on_page, _ = await channel_from_page(self.http, route)
            return await self._channels.get(on_page.key.removeprefix("youtube:"))
        if not items:
            raise dated(at, no_channel())
        return decode(items[0], _Channel), at

    async def _by_id(self, resource: str, ids: list[str]) -> tuple[list[Raw], datetime]:
        return await self._list(resource, {"id": ",".join(ids)}, tuple(ids))

    async def _list(
        self, resource: str, query: dict[str, str], ids: tuple[str, ...] = ()
    ) -> tuple[list[Raw], datetime]:
        url, params = f"{DATA_API.base_url}/{resource}", {"part": _PARTS[resource]} | query
        reply = await self.http.fetch(
            Request(url=url, service=DATA_API, params=params, items=ids, follow=False)
        )
        if reply.status in (400, 403):
            await self._refused(reply)
        return decode(expect_ok(reply).body, _List).items, reply.at

    async def _refused(self, reply: Reply) -> None:
        error = error_body(reply, _Failure).error
        if not error.errors:
            return
        cause = brief(error.errors[0].reason)
        if cause in ("quotaExceeded", "dailyLimitExceeded"):
            reason = "youtube-api's quota is spent until midnight Pacific time"
            wait = _DAY - (reply.at.timestamp() - _QUOTA_RESET) % _DAY
            await self.http.stop(DATA_API, reason, wait)
            raise ThrottledError(reason, retry_after=wait)
        if cause in ("rateLimitExceeded", "userRateLimitExceeded"):
            raise ThrottledError("youtube-api says that we ask too often", retry_after=60)
        if reply.status == 403 or cause.startswith("key") or "API key" in error.message:
            reason = f"youtube-api rejects youtube_key ({cause})"
            await self.http.stop(DATA_API, reason, _BAD_KEY_SECONDS)
            raise OutageError(reason)
        raise FaultError(f"youtube-api refused the request ({cause})")


def _no_video() -> ReadError:
    return NotFoundError("YouTube has no such video: it is wrong, deleted or private")


def _content(item: _Video) -> Content:
    snippet, counts = item.snippet, item.statistics
    thumbnail = snippet.thumbnails.get("high")
    return video(
        item.id,
        text=Text(snippet.title or None, snippet.description or None),
        published_at=moment(snippet.published_at),
        tags=snippet.tags,
        mentions=mentions_in(snippet.description),
        media_urls=present(thumbnail.url if thumbnail else None),
        outbound_urls=urls_in(snippet.description),
        metrics_latest=metrics(
            viewCount=counts.view_count, likeCount=counts.like_count, commentCount=counts.comment_count
        ),
        data=given(
            duration=item.content_details.duration, liveBroadcastContent=snippet.live_broadcast_content
        ),
    )


def _account(item: _Channel) -> Account:
    snippet, counts = item.snippet, item.statistics
    handle = (snippet.custom_url or "").removeprefix("@")
    return channel(
        item.id,
        handle=handle if handle and handle.isprintable() else None,
        display_name=snippet.title or None,
        bio=snippet.description or None,
        created_at=moment(snippet.published_at),
        outbound_urls=urls_in(snippet.description),
        metrics_latest=metrics(
            subscriberCount=None if counts.hidden_subscriber_count else counts.subscriber_count,
            videoCount=counts.video_count,
            viewCount=counts.view_count,
        ),
        data=given(country=snippet.country),
    )
