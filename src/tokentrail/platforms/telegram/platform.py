"""Telegram: channels, groups, bots, users, invites and posts, from t.me's public pages."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from tokentrail.model.errors import (
    BlockedError,
    FaultError,
    NotArchivedError,
    NotFoundError,
    ReadError,
    ThrottledError,
    WithheldError,
)
from tokentrail.model.objects import Content, Text, Venue, inferred_key
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.net.lookup_batcher import LookupBatcher
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.platforms.contract import Platform, Provider
from tokentrail.platforms.replies import account, dated, expect_ok, given, mentions_in, one_group, tags_in

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.platforms.telegram.pages import ProfilePage
    from tokentrail.settings import Settings

TELEGRAM = Service(name="telegram", base_url="https://t.me", rate=Rate(120, 60))
_KNOWN_CHANNEL = "telegram"
_THROTTLED_SECONDS = 300
_MISSING = {"name": "nobody on Telegram has this name", "invite": "the invite is wrong, expired or revoked"}


class Pages(Provider):
    name = "telegram"
    service = TELEGRAM
    source_types = frozenset({"name", "invite", "post"})
    probe = f"https://t.me/{_KNOWN_CHANNEL}"

    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        super().__init__(http, settings, cache)
        # Blank cards that come together share one look at the known channel.
        self._checks = LookupBatcher(self._check_served, size=100, http=http)

    async def read(self, route: Route) -> Reading:
        if route.source_type == "post":
            return await self._post(route)
        from tokentrail.platforms.telegram.pages import read_card

        name = f"+{route.id}" if route.source_type == "invite" else route.id or ""
        reply = await self._get(name)
        card = read_card(reply.body)
        if card is None:
            await self._checks.get(name)
            raise dated(reply.at, NotFoundError(_MISSING[route.source_type]))
        if route.source_type == "invite":
            return one_group(reply.at, venue=_venue(route, card, f"telegram:{name}"))
        if card.kind in ("bot", "user"):
            creator = account(
                "telegram",
                None,
                name,
                url=route.url,
                display_name=card.title or None,
                bio=card.description,
                outbound_urls=card.links,
                metrics_latest=card.counts,
                data={"type": card.kind, "verified": card.verified},
            )
            return one_group(reply.at, creator=creator)
        venue = replace(_venue(route, card, inferred_key("telegram", name)), handle=name, identity="inferred")
        return one_group(reply.at, venue=await self._resolved(venue) if card.has_feed else venue)

    async def _resolved(self, channel: Venue) -> Venue:
        """Only a channel's posts show its id, by which it is known again after a rename."""
        from tokentrail.platforms.telegram.pages import read_oldest_in_feed

        try:
            oldest = read_oldest_in_feed((await self._get(f"s/{channel.handle}")).body)
        except (BlockedError, FaultError, NotArchivedError):
            return channel
        if oldest is None:
            return channel
        created_at = oldest.published_at if oldest.number == 1 and oldest.service else None
        return replace(channel, key=f"telegram:{oldest.chat_id}", identity="resolved", created_at=created_at)

    async def _post(self, route: Route) -> Reading:
        from tokentrail.platforms.telegram.pages import read_embed

        path = route.id or ""
        reply = await self._get(path, embed="1", mode="tme")
        post = read_embed(reply.body)
        if isinstance(post, ReadError):
            raise dated(reply.at, post)
        if post is None:
            await self._checks.get(path)
            raise WithheldError("Telegram does not show this post on the web")
        name = path.partition("/")[0]
        venue = Venue(
            # A group's own page shows no id, and it must have one key however it is met.
            key=inferred_key("telegram", name) if post.in_group else f"telegram:{post.chat_id}",
            platform="telegram",
            identity="inferred" if post.in_group else "resolved",
            stub=True,
            url=f"https://t.me/{name}",
            handle=name,
            name=post.chat_title,
        )
        content = Content(
            key=f"telegram:{post.chat_id}/{post.number}",
            platform="telegram",
            url=route.url,
            subtype="post",
            text=Text(post.text, post.labels),
            published_at=post.published_at,
            tags=tags_in(post.text),
            mentions=mentions_in(post.text),
            outbound_urls=post.links,
            metrics_latest=post.counts,
            data=given(
                forwarded_from=post.forwarded_from, truncated=post.hidden or None, rich=post.rich or None
            ),
        )
        return one_group(reply.at, content=content, venue=venue)

    async def _check_served(self, _blank: list[str]) -> dict[str, None]:
        """A throttled caller gets a missing name's card for every name, so ask for one that exists."""
        from tokentrail.platforms.telegram.pages import read_card

        try:
            reply = await self._get(_KNOWN_CHANNEL)
        except NotArchivedError:
            return {}
        if read_card(reply.body) is None:
            reason = "telegram is throttling us: it shows a blank card for a channel that exists"
            await self.http.stop(TELEGRAM, reason, _THROTTLED_SECONDS)
            raise ThrottledError(reason, retry_after=_THROTTLED_SECONDS)
        return {}

    async def _get(self, path: str, **params: str) -> Reply:
        request = Request(url=f"{TELEGRAM.base_url}/{path}", service=TELEGRAM, params=params, follow=False)
        return expect_ok(await self.http.fetch(request))


def _venue(route: Route, card: ProfilePage, key: str) -> Venue:
    return Venue(
        key=key,
        platform="telegram",
        url=route.url,
        subtype=card.kind,
        name=card.title or None,
        description=card.description,
        outbound_urls=card.links,
        metrics_latest=card.counts,
        data={"verified": card.verified},
    )


PLATFORM = Platform(providers=(Pages,))
