"""TikTok without a key: the JSON inside its pages, which has the counts, and oEmbed, which has none."""

from msgspec import Struct, field

from tokentrail.model.errors import BlockedError, FaultError, NotFoundError, PrivateError, ReadError
from tokentrail.model.objects import Account
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.counts import promised
from tokentrail.platforms.replies import (
    Name,
    NumericId,
    brief,
    dated,
    decode,
    expect_ok,
    given,
    moment,
    one_group,
)
from tokentrail.platforms.tiktok.objects import HOME, AuthorCounts, VideoCounts, address, author, video

PAGES = Service(name="tiktok", base_url=HOME, rate=Rate(30, 60))
# A service of its own, so that it is still asked while the pages turn us away.
OEMBED = Service(name="tiktok-oembed", base_url=f"{HOME}/oembed", rate=Rate(60, 60))
_NOT_AVAILABLE, _NO_ACCOUNT = 10204, 10221
_PRIVATE = (10216, 10222)


class _BioLink(Struct):
    link: str | None = None


class _User(Struct, rename="camel"):
    id: NumericId
    unique_id: Name
    nickname: str | None = None
    signature: str | None = None
    create_time: float | None = None
    verified: bool | None = None
    private_account: bool | None = None
    bio_link: _BioLink = field(default_factory=_BioLink)


class _Item(Struct, rename="camel"):
    id: NumericId
    author: _User
    stats: VideoCounts
    stats_v2: VideoCounts | None = None
    desc: str | None = None
    create_time: float | None = None
    author_stats: AuthorCounts | None = None
    author_stats_v2: AuthorCounts | None = None


class _ItemInfo(Struct, rename="camel"):
    item_struct: _Item | None = None


class _UserInfo(Struct, rename="camel"):
    user: _User | None = None
    stats: AuthorCounts | None = None
    stats_v2: AuthorCounts | None = None


class _Detail(Struct, rename="camel"):
    status_code: int = 0
    status_msg: str = ""
    item_info: _ItemInfo = field(default_factory=_ItemInfo)
    user_info: _UserInfo = field(default_factory=_UserInfo)


class _Scopes(Struct):
    video: _Detail | None = field(default=None, name="webapp.video-detail")
    profile: _Detail | None = field(default=None, name="webapp.user-detail")


class _PageData(Struct):
    scopes: _Scopes = field(default_factory=_Scopes, name="__DEFAULT_SCOPE__")


class _Embed(Struct):
    author_url: str
    author_name: str | None = None
    author_unique_id: Name | None = None
    title: str | None = None
    embed_product_id: str | None = None


class TiktokPage(Provider):
    name = "tiktok-page"
    service = PAGES
    source_types = frozenset({"video", "profile"})
    probe = f"{HOME}/@tiktok"

    async def read(self, route: Route) -> Reading:
        reply = expect_ok(await self.http.fetch(Request(url=address(route), service=PAGES)))
        detail = _detail(reply.body, route)
        if route.source_type == "profile":
            info = detail.user_info
            if info.user is None:
                raise dated(reply.at, _refusal(detail))
            if info.user.unique_id.lower() != route.id and info.user.id != route.id:
                raise FaultError("unexpected reply: the page is of another account")
            return one_group(reply.at, creator=_account(info.user, info.stats_v2 or info.stats))
        item = detail.item_info.item_struct
        if item is None or detail.status_code:
            raise dated(reply.at, _refusal(detail))
        if item.id != route.id:
            raise FaultError("unexpected reply: the page is of another video")
        creator = _account(item.author, item.author_stats_v2 or item.author_stats)
        counts = promised((item.stats_v2 or item.stats).metrics())
        content = video(route, creator, item.desc, moment(item.create_time), metrics_latest=counts)
        return one_group(reply.at, content=content, creator=creator)


def _detail(body: bytes, route: Route) -> _Detail:
    from selectolax.lexbor import LexborHTMLParser

    script = LexborHTMLParser(body).css_first("script#__UNIVERSAL_DATA_FOR_REHYDRATION__")
    scopes = decode(script.text().encode(), _PageData).scopes if script else _Scopes()
    detail = scopes.profile if route.source_type == "profile" else scopes.video
    if detail is None:
        raise BlockedError("the page came without its data: a login wall or a bot check")
    return detail


def _refusal(detail: _Detail) -> ReadError:
    code, said = detail.status_code, detail.status_msg
    # 10204 is also what a blocked address gets, so only its wording shows a deletion.
    if code == _NOT_AVAILABLE and ("status_deleted" in said or "doesn't exist" in said):
        return NotFoundError("TikTok says that the video is deleted or never was")
    if code == _NO_ACCOUNT:
        return NotFoundError("TikTok has no such account")
    if code in _PRIVATE or "status_self_see" in said:
        return PrivateError("its owner has made it private")
    if code:
        return BlockedError(f"not served to us (status {code}: {brief(said)})")
    return FaultError("unexpected reply: the page's data holds no video or account")


def _account(user: _User, counts: AuthorCounts | None) -> Account:
    return author(
        user.id,
        user.unique_id,
        user.signature,
        user.bio_link.link,
        display_name=user.nickname or None,
        created_at=moment(user.create_time),
        metrics_latest=counts.metrics() if counts else None,
        data=given(verified=user.verified, privateAccount=user.private_account),
    )


class TiktokOembed(Provider):
    name = "tiktok-oembed"
    service = OEMBED
    source_types = frozenset({"video", "profile"})
    probe = f"{HOME}/@tiktok"

    async def read(self, route: Route) -> Reading:
        request = Request(url=OEMBED.base_url, service=OEMBED, params={"url": address(route)}, follow=False)
        reply = await self.http.fetch(request)
        if reply.status == 400:
            raise BlockedError(
                "it is deleted, private or not served in this region; oEmbed does not say which"
            )
        embed = decode(expect_ok(reply).body, _Embed)
        if route.source_type == "profile":
            return one_group(
                reply.at, creator=author(None, route.id or "", stub=True, display_name=embed.author_name)
            )
        if embed.embed_product_id != route.id or not embed.author_unique_id:
            raise FaultError("unexpected reply: it does not name this video and its author")
        creator = author(None, embed.author_unique_id, stub=True, display_name=embed.author_name)
        return one_group(reply.at, content=video(route, creator, embed.title, None), creator=creator)
