"""X's own oEmbed. It gives no ids or counts, so it is asked only whether a post or a handle exists."""

from msgspec import Struct

from tokentrail.model.errors import InconclusiveError, MaybeGoneError
from tokentrail.model.route import Route
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.platforms.contract import Witness
from tokentrail.platforms.replies import dated, decode
from tokentrail.platforms.x.fields import unexpected

OEMBED = Service(name="x-oembed", base_url="https://publish.x.com", rate=Rate(5, 5))


class _Embed(Struct):
    url: str


class XOembed(Witness):
    name = "x-oembed"
    service = OEMBED
    source_types = frozenset({"profile", "tweet"})
    probe = "https://x.com/jack"

    async def confirm_exists(self, route: Route) -> None:
        """A suspended account exists too."""
        request = Request(url=f"{OEMBED.base_url}/oembed", service=OEMBED, params={"url": route.url})
        reply = await self.http.fetch(request)
        if reply.status == 404 and route.source_type == "profile":
            raise dated(reply.at, MaybeGoneError("not found"))
        if reply.status in (403, 404) and route.source_type == "tweet":
            raise InconclusiveError(
                "it does not show the post"
            )  # What its errors mean for a post is unknown.
        if reply.status != 200:
            raise unexpected(reply)
        decode(reply.body, _Embed)
