"""Reddit's oEmbed: a post's title, author and subreddit, with no ids, time or counts."""

import re

from msgspec import Struct

from tokentrail.model.errors import FaultError, MaybeGoneError
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.reddit.objects import HOME, permalink, post, subreddit, user
from tokentrail.platforms.replies import Name, dated, decode, expect_ok, one_group

OEMBED = Service(name="reddit-oembed", base_url=f"{HOME}/oembed", rate=Rate(30, 60))
_PERMALINK = re.compile(r'href="https://www\.reddit\.com/(r|user)/([\w-]{1,50})/comments/([a-z0-9]+)')


class _Embed(Struct):
    title: str
    html: str
    author_name: Name | None = None


class RedditOembed(Provider):
    name = "reddit-oembed"
    service = OEMBED
    source_types = frozenset({"post"})
    probe = f"{HOME}/r/IAmA/comments/z1c9z/"

    async def read(self, route: Route) -> Reading:
        request = Request(url=OEMBED.base_url, service=OEMBED, params={"url": permalink(route)}, follow=False)
        reply = await self.http.fetch(request)
        # A page of HTML with this status is what a closed route gives, whatever the post.
        if reply.status == 404 and "json" in reply.headers.get("content-type", ""):
            raise dated(reply.at, MaybeGoneError("oEmbed knows no such post"))
        embed = decode(expect_ok(reply).body, _Embed)
        named = _PERMALINK.search(embed.html)
        if named is None or named[3] != route.id:
            raise FaultError("unexpected reply: it does not name this post")
        place = named[2] if named[1] == "r" else None
        return one_group(
            reply.at,
            # The body is not given, and may name any token.
            content=post(named[3], place, embed.title, data={"truncated": True}),
            creator=user(None, embed.author_name),
            venue=subreddit(None, place) if place else None,
        )
