"""YouTube without a key: oEmbed for a video, the feed or the page for a channel."""

from __future__ import annotations

import re
from datetime import datetime
from typing import TYPE_CHECKING
from urllib.parse import unquote

from msgspec import Struct

from tokentrail.model.errors import (
    BlockedError,
    FaultError,
    MaybeGoneError,
    NotFoundError,
    PrivateError,
    ReadError,
)
from tokentrail.model.objects import Account, Text
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.replies import (
    account,
    dated,
    decode,
    expect_ok,
    given,
    moment,
    one_group,
    present,
    urls_in,
)
from tokentrail.platforms.youtube.objects import CHANNEL_ID, channel, video, watch_url

if TYPE_CHECKING:
    from tokentrail.net.client import Http

YOUTUBE = Service(name="youtube", base_url="https://www.youtube.com", rate=Rate(120, 60))
_BY_ID = re.compile(rf"/channel/({CHANNEL_ID})/?$")
_BY_HANDLE = re.compile(r"/@([^\s/?#]{1,200})/?$")
_VANITY_URL = re.compile(rb'"vanityChannelUrl":"[^"@]{0,60}/@([^"/\\]{1,200})"')
_ATOM = "{http://www.w3.org/2005/Atom}"


class _Embed(Struct):
    title: str
    author_name: str | None = None
    author_url: str = ""
    thumbnail_url: str | None = None


async def _get(http: Http, path: str, **params: str) -> Reply:
    return await http.fetch(Request(url=YOUTUBE.base_url + path, service=YOUTUBE, params=params))


class YoutubeOembed(Provider):
    name = "youtube-oembed"
    service = YOUTUBE
    source_types = frozenset({"video"})
    probe = watch_url("jNQXAC9IVRw")

    async def read(self, route: Route) -> Reading:
        id = route.id or ""
        reply = await _get(self.http, "/oembed", format="json", url=watch_url(id))
        # oEmbed's own errors are bare words. A whole page with the same status comes from a block.
        said = reply.body.strip()
        if said == b"Forbidden":
            raise dated(reply.at, PrivateError("the video is private"))
        if reply.status in (400, 404) and said in (b"Not Found", b"Bad Request"):
            raise dated(reply.at, NotFoundError("YouTube has no such video"))
        if said == b"Unauthorized":
            return one_group(reply.at, content=video(id, stub=True, data={"embeddable": False}))
        embed = decode(expect_ok(reply).body, _Embed)
        author = _author(embed)
        content = video(
            id,
            text=Text(embed.title or None),
            media_urls=present(embed.thumbnail_url),
            # The description is not given, and may name any token.
            data={"truncated": True}
            | ({} if author else given(author_name=embed.author_name, author_url=embed.author_url)),
        )
        return one_group(reply.at, content=content, creator=author)


def _author(embed: _Embed) -> Account | None:
    """None for an old `/c/` or `/user/` address, whose name may be another channel's handle."""
    if found := _BY_ID.search(embed.author_url):
        return channel(found[1], stub=True, display_name=embed.author_name)
    if found := _BY_HANDLE.search(embed.author_url):
        url = YOUTUBE.base_url + found[0]
        return account("youtube", None, unquote(found[1]), url=url, stub=True, display_name=embed.author_name)
    return None


class Feed(Provider):
    name = "youtube-feed"
    service = YOUTUBE
    source_types = frozenset({"channel"})
    probe = "https://www.youtube.com/channel/UCBR8-60-B28hp2BmDPdntcQ"

    async def read(self, route: Route) -> Reading:
        from xml.etree import ElementTree

        id = route.id or ""
        reply = await _get(self.http, "/feeds/videos.xml", channel_id=id)
        if reply.status == 404:
            raise dated(reply.at, MaybeGoneError("the channel has no feed"))
        try:
            feed = ElementTree.fromstring(expect_ok(reply).body)
            published = feed.findtext(f"{_ATOM}published")
            created_at = moment(datetime.fromisoformat(published)) if published else None
        except (ElementTree.ParseError, LookupError, ValueError) as fault:
            raise FaultError(f"unexpected reply: not a feed ({fault})") from None
        # Newer feeds leave the `UC` off their own id.
        if not feed.findtext(f"{_ATOM}id", "").endswith(id[2:]):
            raise FaultError("unexpected reply: not this channel's feed")
        title = feed.findtext(f"{_ATOM}title") or None
        return one_group(reply.at, creator=channel(id, stub=True, display_name=title, created_at=created_at))


class ChannelPage(Provider):
    """The only keyless way from a handle or an old name to the channel's id."""

    name = "youtube-page"
    service = YOUTUBE
    source_types = frozenset({"channel", "handle", "legacy"})
    probe = "https://www.youtube.com/@youtube"

    async def read(self, route: Route) -> Reading:
        found, at = await channel_from_page(self.http, route)
        return one_group(at, creator=found)


def no_channel() -> ReadError:
    return NotFoundError("YouTube has no such channel")


async def channel_from_page(http: Http, route: Route) -> tuple[Account, datetime]:
    from selectolax.lexbor import LexborHTMLParser

    reply = await _get(http, route.url.partition("youtube.com")[2])
    if reply.status == 404:
        raise dated(reply.at, no_channel())
    page = LexborHTMLParser(expect_ok(reply).body)

    def value(selector: str, attribute: str = "content") -> str | None:
        node = page.css_first(selector)
        return (node and node.attributes.get(attribute)) or None

    id = _BY_ID.search(value('link[rel="canonical"]', "href") or "")
    if id is None:
        raise BlockedError("the page names no channel: it is a consent form, a bot check or a notice")
    vanity = _VANITY_URL.search(reply.body)
    asked = route.id if route.source_type == "handle" else None
    bio = value('meta[property="og:description"]')
    found = channel(
        id[1],
        handle=unquote(vanity[1]) if vanity else asked,
        display_name=value('meta[property="og:title"]'),
        bio=bio,
        outbound_urls=urls_in(bio),
    )
    return found, reply.at
