"""vxtwitter: profiles by handle, with no key. Its copy of a profile may be up to a day old."""

from datetime import timedelta
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from tokentrail.model.errors import (
    FaultError,
    InconclusiveError,
    MaybeGoneError,
    ReadError,
    SuspendedError,
)
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.model.version import __version__
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.replies import Name, brief, dated, decode, error_body, moment, one_group
from tokentrail.platforms.x import objects
from tokentrail.platforms.x.fields import unexpected
from tokentrail.platforms.x.metrics import account_metrics

VXTWITTER = Service(name="vxtwitter", base_url="https://api.vxtwitter.com", rate=Rate(5, 5))

_HEADERS = {"User-Agent": f"tokentrail/{__version__}"}
"""It is reported to refuse a user agent that begins like a browser's."""
_FRESH = timedelta(minutes=1)


class _User(Struct):
    id: Annotated[int, Meta(ge=1)]
    screen_name: Name
    name: str | None = None
    description: str | None = None
    location: str | None = None
    created_at: str | None = None
    protected: bool | None = None
    profile_image_url: str | None = None
    followers_count: int | None = None
    following_count: int | None = None
    tweet_count: int | None = None
    fetched_on: float | None = None


class _Failure(Struct):
    error: str = ""


class VxTwitter(Provider):
    name = "vxtwitter"
    service = VXTWITTER
    source_types = frozenset({"profile", "user_id"})
    probe = "https://x.com/jack"

    def reads(self, route: Route) -> bool:
        """An account that is asked for by its id can be read only under its last known handle."""
        return route.source_type == "profile" or (route.source_type == "user_id" and bool(route.handle))

    async def read(self, route: Route) -> Reading:
        by_id = route.source_type == "user_id"
        url = f"{VXTWITTER.base_url}/{route.handle if by_id else route.id}"
        request = Request(url=url, service=VXTWITTER, headers=_HEADERS, follow=False, answers=(500,))
        reply = await self.http.fetch(request)
        if reply.status != 200:
            refusal = _refusal(reply)
            if by_id and refusal.answered:
                refusal = InconclusiveError("no live account has its last handle")
            raise dated(reply.at, refusal)
        user = decode(reply.body, _User)
        copied_at = min(moment(user.fetched_on) or reply.at, reply.at)
        if by_id and (str(user.id) != route.id or reply.at - copied_at > _FRESH):
            raise dated(reply.at, InconclusiveError("it has no fresh copy of the account"))
        if not by_id and user.screen_name.lower() != route.id:
            raise FaultError("unexpected reply: it is of another account")
        account = objects.account(
            str(user.id),
            user.screen_name,
            name=user.name,
            avatar=user.profile_image_url,
            bio=user.description,
            created=user.created_at,
            metrics=account_metrics(
                followers=user.followers_count,
                following=user.following_count,
                posts=user.tweet_count,
                likes=None,
                media=None,
            ),
            location=user.location,
            protected=user.protected,
        )
        return one_group(reply.at, creator=replace(account, observed_at=copied_at))


def _refusal(reply: Reply) -> ReadError:
    said = error_body(reply, _Failure).error
    if reply.status == 404 and "user not found" in said.lower():
        return MaybeGoneError("not found")
    # X says "your account" of the one that vxtwitter logs in with.
    if reply.status == 500 and "suspended" in said.lower() and "your account" not in said.lower():
        return SuspendedError("the account is suspended")
    return FaultError(f"it could not read X ({brief(said)})") if reply.status == 500 else unexpected(reply)
