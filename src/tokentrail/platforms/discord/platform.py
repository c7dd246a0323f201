"""Discord: an invite gives its server."""

from datetime import datetime

from msgspec import Struct

from tokentrail.model.errors import FaultError, NotFoundError, UnsupportedError
from tokentrail.model.objects import AnyObject, Venue
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.model.times import now
from tokentrail.model.version import __version__
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.platforms.contract import Platform, Provider
from tokentrail.platforms.counts import metrics, promised
from tokentrail.platforms.replies import (
    NumericId,
    dated,
    decode,
    error_body,
    expect_ok,
    given,
    moment,
    one_group,
    urls_in,
)
from tokentrail.platforms.shapes import id_time

DISCORD = Service(name="discord", base_url="https://discord.com/api/v10", rate=Rate(30, 60))
_EPOCH_MS = 1420070400000
_UNKNOWN_INVITE = 10006


class _Guild(Struct):
    id: NumericId
    name: str
    description: str | None = None
    vanity_url_code: str | None = None
    features: list[str] = []


class _Inviter(Struct):
    id: NumericId


class _Invite(Struct):
    code: str
    type: int = 0
    guild: _Guild | None = None
    inviter: _Inviter | None = None
    expires_at: datetime | None = None
    approximate_member_count: int | None = None
    approximate_presence_count: int | None = None


class _Failure(Struct):
    code: int | None = None


class Invites(Provider):
    name = "discord"
    service = DISCORD
    source_types = frozenset({"invite"})
    probe = "https://discord.gg/python"

    async def read(self, route: Route) -> Reading:
        reply = await self.http.fetch(
            Request(
                url=f"{DISCORD.base_url}/invites/{route.id}",
                service=DISCORD,
                params={"with_counts": "true"},
                headers={"User-Agent": f"DiscordBot (tokentrail, {__version__})"},
                follow=False,
            )
        )
        if reply.status == 404 and error_body(reply, _Failure).code == _UNKNOWN_INVITE:
            raise dated(
                reply.at, NotFoundError("Discord knows no such invite: it is wrong, expired or revoked")
            )
        invite = decode(expect_ok(reply).body, _Invite)
        if invite.guild:
            return one_group(reply.at, venue=_server(route, invite, invite.guild))
        if invite.type == 0:
            raise FaultError("unexpected reply: a server's invite with no server in it")
        raise UnsupportedError("this invite is to a group chat or a friend, not a server")


def _server(route: Route, invite: _Invite, guild: _Guild) -> Venue:
    expiry = moment(invite.expires_at)
    counts = metrics(
        approximate_member_count=invite.approximate_member_count,
        approximate_presence_count=invite.approximate_presence_count,
    )
    return Venue(
        key=f"discord:{guild.id}",
        platform="discord",
        url=route.url,
        subtype="server",
        name=guild.name,
        description=guild.description or None,
        created_at=id_time((int(guild.id) >> 22) + _EPOCH_MS, _EPOCH_MS),
        metrics_latest=promised(counts),
        outbound_urls=urls_in(guild.description),
        data=given(
            vanity_url_code=guild.vanity_url_code,
            features=sorted(guild.features),
            inviter_id=invite.inviter and invite.inviter.id,
            expires_at=expiry and expiry.isoformat(),
        ),
    )


def _refresh_url(server: AnyObject) -> str | None:
    """An invite that ran out on schedule says nothing of its server, which must not be taken for gone."""
    expiry = server.data.get("expires_at")
    return None if expiry and datetime.fromisoformat(expiry) <= now() else server.url


PLATFORM = Platform(providers=(Invites,), refresh_url=_refresh_url)
