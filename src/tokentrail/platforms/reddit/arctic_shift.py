"""Arctic Shift, a keyless archive of Reddit. It reads a post when new, and again after about 36 hours."""

from __future__ import annotations

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from tokentrail.model.errors import FaultError, InconclusiveError, ReadError
from tokentrail.model.objects import Content, Text
from tokentrail.model.reading import Group, Reading
from tokentrail.model.route import Route
from tokentrail.model.status import Status
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.platforms.batches import Batches
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.counts import count, unless_empty
from tokentrail.platforms.reddit.objects import (
    HOME,
    Id,
    bare,
    post,
    post_counts,
    subreddit,
    unless_erased,
    user,
)
from tokentrail.platforms.replies import (
    Name,
    brief,
    decode,
    expect_ok,
    given,
    moment,
    one_group,
    urls_in,
)

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

T = TypeVar("T")

ARCTIC_SHIFT = Service(
    name="arctic-shift", base_url="https://arctic-shift.photon-reddit.com/api", rate=Rate(120, 60)
)
_BATCH = 50
"""It takes 500 ids, but so many whole posts would pass the cap on a reply's size."""
_SETTLED_SECONDS = 3600


class _Meta(Struct):
    retrieved_2nd_on: float | None = None
    was_deleted_later: bool | None = None
    removal_type: str | None = None


class _Thing(Struct, kw_only=True):
    """A post or a comment, under Reddit's own names."""

    id: Id
    subreddit: Name
    created_utc: float
    subreddit_id: Id | None = None
    subreddit_subscribers: int | None = None
    author: Name | None = None
    author_fullname: Id | None = None
    score: int | None = None
    retrieved_on: float | None = None
    meta: _Meta = field(default_factory=_Meta, name="_meta")

    title: str | None = None
    selftext: str | None = None
    url: str | None = None
    num_comments: int | None = None
    num_crossposts: int | None = None
    over_18: bool | None = None
    removed_by_category: str | None = None
    crosspost_parent: Id | None = None
    crosspost_parent_list: list[_Thing] | None = None

    body: str | None = None
    link_id: Id | None = None
    score_hidden: bool | None = None


class _Subreddit(Struct):
    id: Id
    display_name: Name
    title: str | None = None
    public_description: str | None = None
    created_utc: float | None = None
    subscribers: int | None = None
    retrieved_on: float | None = None


class _User(Struct):
    author: Name
    id: Id | None = None


class _Results(Struct):
    data: list[Raw] | None = None
    error: str | None = None


class ArcticShift(Provider):
    name = "arctic-shift"
    service = ARCTIC_SHIFT
    source_types = frozenset({"post", "comment", "subreddit", "user"})
    probe = f"{HOME}/r/IAmA/comments/z1c9z/"

    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        super().__init__(http, settings, cache)
        self._things = {
            kind: Batches(
                http,
                partial(self._by_id, f"{kind}s"),
                _Thing,
                lambda thing: bare(thing.id),
                absent=_absent,
                size=_BATCH,
            )
            for kind in ("post", "comment")
        }

    async def read(self, route: Route) -> Reading:
        id = route.id or ""
        if route.source_type == "subreddit":
            return await self._subreddit(id)
        if route.source_type == "user":
            return await self._user(id)
        return _reading(route, *await self._things[route.source_type].get(id.rpartition("/")[2]))

    async def _subreddit(self, name: str) -> Reading:
        found, at = await self._first("subreddits", _Subreddit, subreddit=name)
        if found and found.display_name.lower() == name:
            venue = subreddit(
                found.id,
                found.display_name,
                found.subscribers,
                stub=False,
                description=found.public_description or None,
                created_at=moment(found.created_utc),
                outbound_urls=urls_in(found.public_description),
                observed_at=_crawled(found.retrieved_on, at),
                data=given(title=found.title),
            )
            return one_group(at, venue=venue)
        # Its lists of subreddits and users are seldom updated; a new one is known only from its posts.
        latest, at = await self._first("posts", _Thing, subreddit=name, sort="desc")
        if latest is None or latest.subreddit.lower() != name:
            raise _absent()
        return one_group(at, venue=_group("root", latest, None, at).venue)

    async def _user(self, name: str) -> Reading:
        found, at = await self._first("users", _User, author=name)
        if found and found.author.lower() == name:
            return one_group(at, creator=user(found.id, found.author))
        latest, at = await self._first("posts", _Thing, author=name, sort="desc")
        if latest is None or (latest.author or "").lower() != name:
            raise _absent()
        return one_group(at, creator=user(latest.author_fullname, latest.author))

    async def _first(self, resource: str, shape: type[T], **query: str) -> tuple[T | None, datetime]:
        items, at = await self._get(f"{resource}/search", query | {"limit": "1"})
        return decode(items[0], shape) if items else None, at

    async def _by_id(self, resource: str, ids: list[str]) -> tuple[list[Raw], datetime]:
        return await self._get(f"{resource}/ids", {"ids": ",".join(ids)}, tuple(ids))

    async def _get(
        self, path: str, params: dict[str, str], ids: tuple[str, ...] = ()
    ) -> tuple[list[Raw], datetime]:
        url = f"{ARCTIC_SHIFT.base_url}/{path}"
        reply = await self.http.fetch(Request(url=url, service=ARCTIC_SHIFT, params=params, items=ids))
        answer = decode(expect_ok(reply).body, _Results)
        if answer.data is None:
            raise FaultError(f"unexpected reply: {brief(answer.error or 'it has no data')}")
        return answer.data, reply.at


def _absent() -> ReadError:
    """Never "not found": the archive lags, and lacks whatever it was too slow or not allowed to read."""
    return InconclusiveError("the archive does not hold it, or not yet")


def _crawled(unix_seconds: float | None, at: datetime) -> datetime:
    return min(moment(unix_seconds) or at, at)


def _reading(route: Route, thing: _Thing, at: datetime) -> Reading:
    root = _comment(route, thing, at) if route.source_type == "comment" else _post(thing, at)
    gone = _gone(thing)
    groups = [_group("root", thing, replace(root, status=Status.NOT_FOUND) if gone else root, at)]
    if original := _original(thing, at):
        groups = [replace(groups[0], parent_ref=original.ref), original]
    status = Status.NOT_FOUND if gone else Status.OK
    return Reading(groups=groups, root="root", observed_at=at, status=status, reason=gone)


def _original(crosspost: _Thing, at: datetime) -> Group | None:
    if crosspost.crosspost_parent_list:
        # The copy inside a crosspost was taken when the crosspost was first read.
        copy = replace(crosspost.crosspost_parent_list[0], retrieved_on=crosspost.retrieved_on)
        return _group("original", copy, _post(copy, at), at)
    if crosspost.crosspost_parent:
        return Group(ref="original", content=post(crosspost.crosspost_parent, None, None, stub=True))
    return None


def _settled(thing: _Thing) -> bool:
    """A read at the moment of posting always shows 1 vote and 0 comments, which are no measurement."""
    read_on = thing.meta.retrieved_2nd_on or thing.retrieved_on
    return read_on is None or read_on - thing.created_utc >= _SETTLED_SECONDS


def _gone(thing: _Thing) -> str | None:
    # A new post that a filter holds back is often let through later.
    if thing.meta.was_deleted_later or (thing.removed_by_category and _settled(thing)):
        how = thing.meta.removal_type or thing.removed_by_category
        return f"removed from Reddit ({brief(how)}); this is the archive's copy"
    return None


def _post(thing: _Thing, at: datetime) -> Content:
    counts = post_counts(thing.score, thing.num_comments, thing.num_crossposts)
    return post(
        thing.id,
        thing.subreddit,
        thing.title,
        thing.selftext,
        thing.url,
        published_at=moment(thing.created_utc),
        metrics_latest=counts if _settled(thing) else None,
        observed_at=_crawled(thing.meta.retrieved_2nd_on or thing.retrieved_on, at),
        data=given(over18=thing.over_18),
    )


def _comment(route: Route, thing: _Thing, at: datetime) -> Content:
    body = unless_erased(thing.body)
    score = count(thing.score, signed=True) if _settled(thing) and not thing.score_hidden else None
    return Content(
        key=f"reddit:t1_{bare(thing.id)}",
        platform="reddit",
        url=route.url,
        subtype="comment",
        stub=body is None,
        text=Text(body),
        published_at=moment(thing.created_utc),
        outbound_urls=urls_in(body),
        metrics_latest=unless_empty({"upVotes": score}),
        observed_at=_crawled(thing.meta.retrieved_2nd_on or thing.retrieved_on, at),
        data=given(link_id=thing.link_id),
    )


def _group(ref: str, thing: _Thing, content: Content | None, at: datetime) -> Group:
    crawled = _crawled(thing.retrieved_on, at)
    return Group(
        ref=ref,
        content=content,
        creator=user(thing.author_fullname, thing.author),
        venue=subreddit(
            thing.subreddit_id, thing.subreddit, thing.subreddit_subscribers, observed_at=crawled
        ),
    )
