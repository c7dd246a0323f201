"""GitHub: repositories and their owners, through the REST API."""

from __future__ import annotations

import re
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct

from tokentrail.model.errors import NotFoundError, OutageError, SuspendedError, ThrottledError
from tokentrail.model.objects import Account, Content, Text
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.net.priority import request_priority
from tokentrail.net.process_limits import Slots
from tokentrail.platforms.contract import Platform, Provider
from tokentrail.platforms.counts import metrics, promised
from tokentrail.platforms.replies import (
    Name,
    account,
    brief,
    dated,
    decode,
    error_body,
    expect_ok,
    given,
    moment,
    one_group,
    present,
    urls_in,
)

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

GITHUB = Service(
    name="github",
    base_url="https://api.github.com",
    rate=Rate(60, 3600),
    keyed_rate=Rate(5000, 3600),
    pause=60,
    key_setting="github_token",
    key_place="bearer",
)
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_BY_ID = "github:owner_id:"
_RENAMED_TO = re.compile(r"/repositories/\d{1,20}$")
_BAD_TOKEN_SECONDS = 600
_Id = Annotated[int, Meta(gt=0, le=2**63 - 1)]


class _Owner(Struct):
    id: _Id
    login: Name
    type: str | None = None
    name: str | None = None
    bio: str | None = None
    description: str | None = None
    blog: str | None = None
    twitter_username: str | None = None
    created_at: datetime | None = None
    followers: int | None = None
    following: int | None = None
    public_repos: int | None = None
    public_gists: int | None = None


class _Upstream(Struct):
    full_name: str


class _Repository(Struct):
    id: _Id
    name: Name
    owner: _Owner
    description: str | None = None
    homepage: str | None = None
    topics: list[str] = []
    language: str | None = None
    created_at: datetime | None = None
    pushed_at: datetime | None = None
    fork: bool | None = None
    parent: _Upstream | None = None
    archived: bool | None = None
    stargazers_count: int | None = None
    forks_count: int | None = None
    subscribers_count: int | None = None
    open_issues_count: int | None = None


class _Block(Struct):
    reason: str = "no reason given"


class _Failure(Struct):
    message: str = ""
    block: _Block | None = None


class Rest(Provider):
    name = "github"
    service = GITHUB
    source_types = frozenset({"repository", "owner"})
    probe = "https://github.com/python/cpython"

    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        super().__init__(http, settings, cache)
        self._line = Slots()

    async def read(self, route: Route) -> Reading:
        if route.source_type == "owner":
            path = f"/user/{route.id}" if route.target.startswith(_BY_ID) else f"/users/{route.id}"
            reply = await self._checked(await self._get(path))
            return one_group(reply.at, creator=_profile(decode(reply.body, _Owner)))
        reply = await self._get(f"/repos/{route.id}")
        # Followed here, so that the second call keeps to the rate limit and the user's endpoint too.
        if moved := _RENAMED_TO.search(reply.headers.get("location", "")):
            reply = await self._get(moved[0])
        repository = decode((await self._checked(reply)).body, _Repository)
        owner = _account(repository.owner, stub=True)
        return one_group(reply.at, content=_content(repository), creator=owner)

    async def _get(self, path: str) -> Reply:
        request = Request(url=GITHUB.base_url + path, service=GITHUB, headers=_HEADERS, follow=False)
        # GitHub asks for one call at a time, and counts parallel ones against a secondary limit.
        await self._line.enter(GITHUB.name, 1, max(request_priority.get().max_wait, 1))
        try:
            return await self.http.fetch(request)
        finally:
            self._line.leave(GITHUB.name)

    async def _checked(self, reply: Reply) -> Reply:
        if reply.status == 200:
            return reply
        failure = error_body(reply, _Failure)
        if failure.block:
            raise dated(reply.at, SuspendedError(f"GitHub took it down ({brief(failure.block.reason)})"))
        if reply.status == 404 and failure.message == "Not Found":
            raise dated(reply.at, NotFoundError("GitHub says that it is missing, deleted or private"))
        if reply.status == 401:
            # After a few of these, GitHub turns away the user's good tokens too.
            reason = "github rejects github_token (HTTP 401)"
            await self.http.stop(GITHUB, reason, _BAD_TOKEN_SECONDS)
            raise OutageError(reason)
        if reply.status == 403 and (wait := _limit_wait(reply, failure)):
            reason = "github's rate limit is used up"
            await self.http.stop(GITHUB, reason, wait)
            raise ThrottledError(reason, retry_after=wait)
        return expect_ok(reply)


def _limit_wait(reply: Reply, failure: _Failure) -> float | None:
    """Seconds, if this 403 is a rate limit."""
    retry_after, reset = (reply.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
    spent = reply.headers.get("x-ratelimit-remaining") == "0"
    if retry_after.isdecimal():
        seconds = float(retry_after)
    elif spent and reset.isdecimal():
        seconds = float(reset) - reply.at.timestamp()
    else:
        return 60 if spent or "rate limit" in failure.message.lower() else None
    return min(max(seconds, 1), 3600)


def _account(owner: _Owner, **fields: Any) -> Account:
    url = f"https://github.com/{owner.login}"
    return account("github", str(owner.id), owner.login, url=url, data=given(type=owner.type), **fields)


def _profile(owner: _Owner) -> Account:
    bio = owner.bio or owner.description or None
    on_x = owner.twitter_username and f"https://x.com/{owner.twitter_username}"
    counts = metrics(
        followers=owner.followers,
        following=owner.following,
        public_repos=owner.public_repos,
        public_gists=owner.public_gists,
    )
    return _account(
        owner,
        display_name=owner.name or None,
        bio=bio,
        created_at=moment(owner.created_at),
        metrics_latest=promised(counts),
        outbound_urls=present(owner.blog, on_x, *urls_in(bio)),
    )


def _content(repository: _Repository) -> Content:
    full_name = f"{repository.owner.login}/{repository.name}"
    pushed_at = moment(repository.pushed_at)
    counts = metrics(
        stargazers_count=repository.stargazers_count,
        forks_count=repository.forks_count,
        subscribers_count=repository.subscribers_count,
        open_issues_count=repository.open_issues_count,
    )
    return Content(
        # Repositories and accounts are numbered apart, so a bare number could name one of each.
        key=f"github:repository:{repository.id}",
        platform="github",
        url=f"https://github.com/{full_name}",
        subtype="repository",
        text=Text(full_name, repository.description or None),
        published_at=moment(repository.created_at),
        tags=repository.topics,
        metrics_latest=promised(counts),
        outbound_urls=present(repository.homepage, *urls_in(repository.description)),
        data=given(
            language=repository.language,
            pushed_at=pushed_at and pushed_at.isoformat(),
            fork=repository.fork,
            parent=repository.parent and repository.parent.full_name,
            archived=repository.archived,
        ),
    )


def _route_by_id(owner: Account) -> Route:
    id = owner.key.removeprefix("github:")
    url = f"{GITHUB.base_url}/user/{id}"
    return Route(platform="github", kind="account", source_type="owner", id=id, target=_BY_ID + id, url=url)


PLATFORM = Platform(providers=(Rest,), route_by_id=_route_by_id)
