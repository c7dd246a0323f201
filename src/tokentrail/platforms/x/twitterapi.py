"""twitterapi.io: paid, batched, and the only provider that reads a community by its id."""

from __future__ import annotations

from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from tokentrail.model.errors import (
    FaultError,
    MaybeGoneError,
    NotFoundError,
    OutageError,
    PaidUnavailableError,
    ReadError,
    SuspendedError,
)
from tokentrail.model.objects import Account, Venue
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.replies import Name, NumericId, brief, dated, decode, error_body, one_group
from tokentrail.platforms.x import objects
from tokentrail.platforms.x.entities import Entities, Url, as_written, destinations, marked_up_post
from tokentrail.platforms.x.fields import ABSENT, part
from tokentrail.platforms.x.metrics import account_metrics, community_metrics, post_metrics
from tokentrail.platforms.x.quotes import Tweet, read_with_quotes, unread

if TYPE_CHECKING:
    from tokentrail.net.lookup_batcher import LookupBatcher

TWITTERAPI = Service(
    name="twitterapi",
    base_url="https://api.twitterapi.io",
    rate=Rate(3, 1),
    key_setting="twitterapi_key",
    needs_key=True,
    paid=True,
    timeout=30,
)

_POST_USD, _ACCOUNT_USD, _COMMUNITY_USD = 0.00015, 0.00018, 0.0002
_BATCH_SIZE = 50
_STOP_SECONDS = 900


class _Urls(Struct):
    urls: list[Url] | None = None


class _BioEntities(Struct):
    url: _Urls | None = None
    description: _Urls | None = None


class _Bio(Struct):
    description: str | None = None
    entities: _BioEntities | None = None


class _User(Struct, rename="camel"):
    id: NumericId
    user_name: Name
    name: str | None = None
    description: str | None = None
    entities: _BioEntities | None = None
    profile_bio: _Bio | None = field(default=None, name="profile_bio")
    location: str | None = None
    created_at: str | None = None
    protected: bool | None = None
    profile_picture: str | None = None
    is_blue_verified: bool | None = None
    verified_type: str | None = None
    followers: int | None = None
    following: int | None = None
    statuses_count: int | None = None
    favourites_count: int | None = None
    media_count: int | None = None


class _Member(Struct):
    """The vendor documents a community's creator as a `_User`; its clients read this spelling."""

    id: NumericId
    screen_name: Name
    name: str | None = None
    description: str | None = None
    created_at: str | None = None
    profile_image_url_https: str | None = None
    followers_count: int | None = None
    following_count: int | None = None
    statuses_count: int | None = None


class _Tweet(Struct, rename="camel"):
    id: NumericId
    text: str
    author: _User
    created_at: str | None = None
    lang: str | None = None
    entities: Entities | None = None
    extended_entities: Entities | None = None
    in_reply_to_id: str | None = None
    in_reply_to_username: str | None = None
    community_info: Raw = ABSENT
    quoted: Raw = field(default=ABSENT, name="quoted_tweet")
    retweeted: _Tweet | None = field(default=None, name="retweeted_tweet")
    view_count: int | None = None
    like_count: int | None = None
    reply_count: int | None = None
    retweet_count: int | None = None
    quote_count: int | None = None
    bookmark_count: int | None = None


class _Topic(Struct):
    name: str | None = None


class _Community(Struct):
    name: str | None = None
    description: str | None = None
    created_at: str | int | None = None
    join_policy: str | None = None
    primary_topic: _Topic | None = None
    creator: Raw = ABSENT
    member_count: int | None = None
    moderator_count: int | None = None


class _Reference(Struct):
    id: NumericId


class _Availability(Struct, rename="camel"):
    unavailable: bool | None = None
    unavailable_reason: str | None = None
    message: str | None = None


class _Envelope(Struct):
    status: str | None = None
    msg: str | None = None
    tweets: list[Raw] | None = None
    users: list[Raw] | None = None
    data: Raw = ABSENT
    community_info: _Community | None = None


class _Complaint(Struct):
    detail: str | None = None
    message: str | None = None


class TwitterApi(Provider):
    name = "twitterapi"
    service = TWITTERAPI
    source_types = frozenset({"tweet", "profile", "user_id", "community"})
    probe = "https://x.com/jack/status/20"

    async def read(self, route: Route) -> Reading:
        id = str(route.id)
        if route.source_type == "tweet":
            return await read_with_quotes(id, self._ask_post)
        if route.source_type == "community":
            return await self._read_community(id)
        if route.source_type == "user_id":
            return _account_reading(await _item(self._accounts, id))
        reply, answer = await self._get("user/info", {"userName": id}, _ACCOUNT_USD)
        return _account_reading(_only(answer.data, reply))

    async def _ask_post(self, id: str) -> tuple[Tweet, datetime]:
        reply = await _item(self._posts, id)
        tweet = decode(reply.body, _Tweet)
        # A retweet's wrapper has the original's counts and a cut copy of its text.
        return _post(tweet.retweeted or tweet), reply.at

    async def _read_community(self, id: str) -> Reading:
        reply, answer = await self._get("community/info", {"community_id": id}, _COMMUNITY_USD)
        info = answer.community_info
        if info is None or info == _Community():
            raise dated(reply.at, NotFoundError("no such community"))
        creator = _creator(info)
        return one_group(reply.at, venue=_community(id, info, creator), venue_creator=creator)

    @cached_property
    def _posts(self) -> LookupBatcher[str, Reply]:
        return self._batcher("tweets", "tweet_ids", _POST_USD)

    @cached_property
    def _accounts(self) -> LookupBatcher[str, Reply]:
        return self._batcher("user/batch_info_by_ids", "userIds", _ACCOUNT_USD)

    def _batcher(self, path: str, parameter: str, usd_each: float) -> LookupBatcher[str, Reply]:
        from tokentrail.net.lookup_batcher import LookupBatcher

        return LookupBatcher(
            partial(self._get_many, path, parameter, usd_each), size=_BATCH_SIZE, http=self.http
        )

    async def _get_many(
        self, path: str, parameter: str, usd_each: float, ids: list[str]
    ) -> dict[str, Reply | ReadError]:
        """Each item as a reply of its own, so that a malformed one fails alone."""
        reply, answer = await self._get(path, {parameter: ",".join(ids)}, usd_each * len(ids), tuple(ids))
        items = answer.users if answer.tweets is None else answer.tweets
        if items is None:
            raise FaultError("unexpected reply: it holds no list of results")
        given = {found.id: _only(item, reply) for item in items if (found := part(item, _Reference))}
        # An item with no readable id may be the very one that seems to be left out.
        unreadable = len(given) < len(items) and items is answer.tweets
        missing = (
            FaultError("unexpected reply: a post has no id") if unreadable else MaybeGoneError("not found")
        )
        return {id: given.get(id) or dated(reply.at, missing) for id in ids}

    async def _get(
        self, path: str, params: dict[str, str], usd: float, items: tuple[str, ...] = ()
    ) -> tuple[Reply, _Envelope]:
        url = f"{TWITTERAPI.base_url}/twitter/{path}"
        reply = await self.http.fetch(
            Request(url=url, service=TWITTERAPI, params=params, items=items, cost_usd=usd)
        )
        if reply.status in (401, 402, 403):
            reason = "twitterapi is out of credit" if reply.status == 402 else "twitterapi rejects the key"
            await self.http.stop(TWITTERAPI, reason, _STOP_SECONDS)
            raise (PaidUnavailableError if reply.status == 402 else OutageError)(reason)
        if reply.status != 200:
            complaint = error_body(reply, _Complaint)
            raise FaultError(f"HTTP {reply.status}: {brief(complaint.detail or complaint.message)}")
        answer = decode(reply.body, _Envelope)
        if answer.status == "error":
            said = brief(answer.msg)
            error = NotFoundError if "not found" in said.lower() and not items else FaultError
            raise dated(reply.at, error(said))
        return reply, answer


async def _item(batcher: LookupBatcher[str, Reply], id: str) -> Reply:
    reply = await batcher.get(id)
    assert reply is not None, "a batch answers for every id"
    return reply


def _only(item: Raw, reply: Reply) -> Reply:
    return replace(reply, body=bytes(item))


def _account_reading(reply: Reply) -> Reading:
    state = decode(reply.body, _Availability)
    if state.unavailable:
        said = brief(state.unavailable_reason or state.message)
        if "suspend" in said.lower():
            raise dated(reply.at, SuspendedError("the account is suspended"))
        raise dated(reply.at, MaybeGoneError(f"the account is unavailable: {said}"))
    return one_group(reply.at, creator=_account(decode(reply.body, _User)))


def _post(tweet: _Tweet, quotes_left: int = 2) -> Tweet:
    content = marked_up_post(
        tweet.id,
        tweet.text,
        tweet.entities,
        tweet.extended_entities.media if tweet.extended_entities else None,
        created=tweet.created_at,
        metrics=post_metrics(
            views=tweet.view_count,
            likes=tweet.like_count,
            replies=tweet.reply_count,
            retweets=tweet.retweet_count,
            quotes=tweet.quote_count,
            bookmarks=tweet.bookmark_count,
        ),
        lang=tweet.lang,
        in_reply_to_status_id=tweet.in_reply_to_id,
        in_reply_to_screen_name=tweet.in_reply_to_username,
    )
    venue = creator = None
    if place := part(tweet.community_info, _Reference):
        info = part(tweet.community_info, _Community) or _Community()
        creator = _creator(info)
        venue = _community(place.id, info, creator)
    quote = _quote(tweet.quoted, quotes_left - 1) if quotes_left else None
    return Tweet(content, _account(tweet.author), venue, creator, quote)


def _quote(raw: Raw, quotes_left: int) -> Tweet | None:
    if quoted := part(raw, _Tweet):
        return _post(quoted, quotes_left)
    reference = part(raw, _Reference)
    return unread(reference.id) if reference else None


def _account(user: _User) -> Account:
    bio = user.profile_bio or _Bio()
    urls = [
        url
        for entities in (user.entities, bio.entities)
        if entities
        for place in (entities.url, entities.description)
        if place
        for url in place.urls or ()
    ]
    return objects.account(
        user.id,
        user.user_name,
        name=user.name,
        avatar=user.profile_picture,
        bio=as_written(user.description or bio.description or "", urls),
        created=user.created_at,
        metrics=account_metrics(
            followers=user.followers,
            following=user.following,
            posts=user.statuses_count,
            likes=user.favourites_count,
            media=user.media_count,
        ),
        links=destinations(urls),
        location=user.location,
        protected=user.protected,
        # `isVerified` is false even on verified organisations.
        verified=bool(user.verified_type) or user.is_blue_verified,
    )


def _creator(info: _Community) -> Account | None:
    if user := part(info.creator, _User):
        return _account(user)
    member = part(info.creator, _Member)
    if member is None:
        return None
    return objects.account(
        member.id,
        member.screen_name,
        name=member.name,
        avatar=member.profile_image_url_https,
        bio=member.description,
        created=member.created_at,
        metrics=account_metrics(
            followers=member.followers_count,
            following=member.following_count,
            posts=member.statuses_count,
            likes=None,
            media=None,
        ),
    )


def _community(id: str, info: _Community, creator: Account | None) -> Venue:
    return objects.community(
        id,
        name=info.name,
        description=info.description,
        # The format is unconfirmed; the id gives the same time.
        created=info.created_at if isinstance(info.created_at, str) else None,
        creator=creator,
        metrics=community_metrics(members=info.member_count, moderators=info.moderator_count),
        topic=info.primary_topic.name if info.primary_topic else None,
        join_policy=info.join_policy,
    )
