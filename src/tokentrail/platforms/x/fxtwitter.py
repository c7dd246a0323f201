"""FxTwitter's API v2: posts and profiles with every count, and no key."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from tokentrail.model.errors import (
    MaybeGoneError,
    NotFoundError,
    PrivateError,
    ReadError,
    SuspendedError,
    WithheldError,
)
from tokentrail.model.objects import Account
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.replies import Name, NumericId, dated, decode, one_group, present
from tokentrail.platforms.x import objects
from tokentrail.platforms.x.fields import ABSENT, parse_time, part, unexpected
from tokentrail.platforms.x.metrics import account_metrics, post_metrics
from tokentrail.platforms.x.quotes import Tweet, read_with_quotes, unread

FXTWITTER = Service(name="fxtwitter", base_url="https://api.fxtwitter.com", rate=Rate(1000, 60))

_ABOUT = {"about_account": "1"}
_TOMBSTONES: dict[str | None, tuple[type[ReadError], str]] = {
    "deleted": (NotFoundError, "the post was deleted"),
    "suspended": (SuspendedError, "the account is suspended"),
    "private": (PrivateError, "the account is protected"),
    "blocked": (WithheldError, "the post is withheld"),
}
_UNEXPLAINED = (MaybeGoneError, "not found")
"""It answers the same when it cannot reach X."""


class _Link(Struct, frozen=True):
    url: str | None = None


class _Facet(Struct):
    type: str
    original: str | None = None
    replacement: str | None = None


class _RichText(Struct):
    facets: list[_Facet] = []


class _Verification(Struct):
    verified: bool | None = None
    type: str | None = None


class _Renames(Struct):
    count: Annotated[int, Meta(ge=0, le=1_000_000)] | None = None
    last_changed_at: str | None = None


class _About(Struct):
    based_in: str | None = None
    source: str | None = None
    username_changes: _Renames | None = None


class _Note(Struct):
    text: str
    facets: list[_Facet] = []


class _User(Struct):
    id: NumericId
    screen_name: Name
    name: str | None = None
    description: str | None = None
    raw_description: _RichText | None = None
    location: str | None = None
    joined: str | None = None
    protected: bool | None = None
    website: _Link | None = None
    avatar_url: str | None = None
    verification: _Verification | None = None
    followers: int | None = None
    following: int | None = None
    statuses: int | None = None
    tweets: int | None = None
    likes: int | None = None
    media_count: int | None = None
    about_account: Raw = ABSENT


class _Community(Struct):
    id: NumericId
    name: str | None = None
    description: str | None = None
    created_at: str | None = None
    topic: str | None = None
    join_policy: str | None = None
    creator: Raw = ABSENT


class _Media(Struct):
    all: list[_Link] = []


class _ReplyingTo(Struct):
    screen_name: str | None = None
    status: str | None = None


class _Range(Struct):
    key: int | str | None = None


class _Block(Struct, rename="camel"):
    text: str = ""
    entity_ranges: list[_Range] = []


class _EntityData(Struct):
    markdown: str | None = None
    url: str | None = None


class _Entity(Struct):
    data: _EntityData | None = None


class _KeyedEntity(Struct):
    key: int | str
    value: _Entity


class _Blocks(Struct, rename="camel"):
    blocks: list[_Block] = []
    entity_map: list[_KeyedEntity] | dict[str, _Entity] = []


class _Article(Struct):
    title: str | None = None
    preview_text: str | None = None
    content: _Blocks | None = None


class _Status(Struct):
    id: NumericId
    text: str
    author: _User
    created_at: str | None = None
    lang: str | None = None
    possibly_sensitive: bool | None = None
    raw_text: _RichText | None = None
    media: _Media | None = None
    card: _Link | None = None
    article: _Article | None = None
    replying_to: _ReplyingTo | None = None
    community: Raw = ABSENT
    community_note: Raw = ABSENT
    quote: Raw = ABSENT
    likes: int | None = None
    replies: int | None = None
    reposts: int | None = None
    quotes: int | None = None
    bookmarks: int | None = None
    views: int | None = None


class _Tombstone(Struct):
    id: NumericId | None = None
    reason: str | None = None


class _StatusReply(Struct):
    status: _Status


class _ProfileReply(Struct):
    user: _User


class _Refusal(Struct):
    code: int | None = None
    reason: str | None = None
    status: _Tombstone | None = None


class FxTwitter(Provider):
    name = "fxtwitter"
    service = FXTWITTER
    source_types = frozenset({"tweet", "profile", "user_id"})
    probe = "https://x.com/jack/status/20"

    async def read(self, route: Route) -> Reading:
        if route.source_type == "tweet":
            return await read_with_quotes(str(route.id), self._ask_post)
        reply = await self._get(f"profile/{'id:' if route.source_type == 'user_id' else ''}{route.id}")
        return one_group(reply.at, creator=_account(decode(reply.body, _ProfileReply).user))

    async def _ask_post(self, id: str) -> tuple[Tweet, datetime]:
        """For a retweet's id the answer is the original, as on X itself."""
        reply = await self._get(f"status/{id}")
        status = decode(reply.body, _StatusReply).status
        return _post(status, _quote(status)), reply.at

    async def _get(self, path: str) -> Reply:
        # It answers an address that it does not know with a redirect to its home page.
        request = Request(
            url=f"{FXTWITTER.base_url}/2/{path}",
            service=FXTWITTER,
            params=_ABOUT,
            optional_params=tuple(_ABOUT),
            follow=False,
        )
        reply = await self.http.fetch(request)
        if reply.status != 200:
            raise dated(reply.at, _refusal(reply))
        return reply


def _refusal(reply: Reply) -> ReadError:
    # A body that is not FxTwitter's own comes from a wall or a proxy in front of it.
    refusal = part(Raw(reply.body), _Refusal)
    if refusal and reply.status == 401 and refusal.code:
        error, reason = _TOMBSTONES["private"]
    elif refusal and reply.status == 404:
        error, reason = _TOMBSTONES.get((refusal.status or refusal).reason, _UNEXPLAINED)
    else:
        return unexpected(reply)
    return error(reason)


def _quote(status: _Status) -> Tweet | None:
    if quoted := part(status.quote, _Status):
        return _post(quoted, None)
    tombstone = part(status.quote, _Tombstone)
    if tombstone and tombstone.id:
        return unread(tombstone.id, _TOMBSTONES.get(tombstone.reason, _UNEXPLAINED)[0].status)
    return None


def _post(status: _Status, quote: Tweet | None) -> Tweet:
    facets = status.raw_text.facets if status.raw_text else []
    replying_to = status.replying_to or _ReplyingTo()
    links = _links(status.raw_text) or [(status.card or _Link()).url]
    body, article_links, is_whole = _article(status.article) if status.article else (None, [], True)
    is_blank = not (status.text or body or quote or any(links) or (status.media and status.media.all))
    content = objects.post(
        status.id,
        text=status.text,
        body=body,
        rich=bool(status.article and status.article.content and status.article.content.entity_map) or None,
        truncated=is_blank or not is_whole or None,
        created=status.created_at,
        metrics=post_metrics(
            views=status.views,
            likes=status.likes,
            replies=status.replies,
            retweets=status.reposts,
            quotes=status.quotes,
            bookmarks=status.bookmarks,
        ),
        media=[each.url.removesuffix("?name=orig") for each in status.media.all if each.url]
        if status.media
        else [],
        links=[*links, *article_links],
        mentions=[facet.original for facet in facets if facet.type == "mention"],
        hashtags=[facet.original for facet in facets if facet.type == "hashtag"],
        cashtags=[facet.original for facet in facets if facet.type == "symbol"],
        lang=status.lang,
        possibly_sensitive=status.possibly_sensitive,
        in_reply_to_status_id=replying_to.status,
        in_reply_to_screen_name=replying_to.screen_name,
        **_note(status),
    )
    author = _account(status.author, has_posted=True)
    place = part(status.community, _Community)
    if place is None:
        return Tweet(content, author, quote=quote)
    founder = part(place.creator, _User)
    creator = _account(founder) if founder else None
    venue = objects.community(
        place.id,
        name=place.name,
        description=place.description,
        created=place.created_at,
        creator=creator,
        topic=place.topic,
        join_policy=place.join_policy,
    )
    return Tweet(content, author, venue, creator, quote)


def _account(user: _User, *, has_posted: bool = False) -> Account:
    metrics = account_metrics(
        followers=user.followers,
        following=user.following,
        posts=user.tweets if user.statuses is None else user.statuses,
        likes=user.likes,
        media=user.media_count,
    )
    # Counts that X omits come back as 0, and an author with no posts gives that away.
    if has_posted and metrics and not any(metrics.values()):
        metrics = None
    verification = user.verification or _Verification()
    return objects.account(
        user.id,
        user.screen_name,
        name=user.name,
        avatar=user.avatar_url,
        bio=user.description,
        created=user.joined,
        metrics=metrics,
        links=[user.website.url if user.website else None, *_links(user.raw_description)],
        location=user.location,
        protected=user.protected,
        verified=verification.verified,
        verified_type=verification.type,
        **_about(user),
    )


def _about(user: _User) -> dict[str, Any]:
    """It takes FxTwitter a second call to X, which may fail: what is absent is unknown."""
    about = part(user.about_account, _About) or _About()
    renames = about.username_changes or _Renames()
    renamed_at = parse_time(renames.last_changed_at)
    return {
        "based_in": about.based_in,
        "connected_via": about.source,
        "rename_count": renames.count,
        "last_renamed_at": renamed_at and renamed_at.isoformat(),
    }


def _note(status: _Status) -> dict[str, Any]:
    note = part(status.community_note, _Note)
    if note is None:
        return {}
    return {
        "community_note": note.text.strip(),
        "community_note_urls": present(*_links(_RichText(note.facets))),
    }


def _links(text: _RichText | None) -> list[str | None]:
    return (
        [facet.replacement or facet.original for facet in text.facets if facet.type == "url"] if text else []
    )


def _article(article: _Article) -> tuple[str, list[str | None], bool]:
    """Its text, its links, and whether more than its preview came. Code and links lie apart from the text."""
    content = article.content or _Blocks()
    entities = content.entity_map
    if isinstance(entities, list):
        entities = {str(each.key): each.value for each in entities}
    lines, links = [article.title], []
    for block in content.blocks:
        inside = [
            entities.get(str(each.key), _Entity()).data or _EntityData() for each in block.entity_ranges
        ]
        lines += [block.text.strip(), *(each.markdown for each in inside)]
        links += [each.url for each in inside]
    lines += [] if content.blocks else [article.preview_text]
    return "\n".join(filter(None, lines)), links, bool(content.blocks)
