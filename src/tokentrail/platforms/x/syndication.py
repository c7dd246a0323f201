"""The endpoint behind X's embedded posts: few counts, but X's own word on whether a post exists."""

import math
from datetime import datetime

from msgspec import Raw, Struct, field

from tokentrail.model.errors import (
    InconclusiveError,
    MaybeGoneError,
    NotFoundError,
    PrivateError,
    ReadError,
    SuspendedError,
    WithheldError,
)
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.platforms.contract import Provider
from tokentrail.platforms.replies import Name, NumericId, brief, dated, decode
from tokentrail.platforms.x import objects
from tokentrail.platforms.x.entities import Entities, Media, marked_up_post
from tokentrail.platforms.x.fields import ABSENT, part, unexpected
from tokentrail.platforms.x.metrics import post_metrics
from tokentrail.platforms.x.quotes import Tweet, read_with_quotes, unread

SYNDICATION = Service(name="syndication", base_url="https://cdn.syndication.twimg.com", rate=Rate(5, 5))

_BASE_36 = "0123456789abcdefghijklmnopqrstuvwxyz"
_TOMBSTONE_WORDS: dict[str, type[ReadError]] = {
    "suspended": SuspendedError,
    "deleted": NotFoundError,
    "no longer exists": NotFoundError,
    "limits who can view": PrivateError,
    "age-restricted": WithheldError,
    "withheld": WithheldError,
}


class _User(Struct):
    id_str: NumericId
    screen_name: Name
    name: str | None = None
    profile_image_url_https: str | None = None


class _Tweet(Struct):
    id_str: NumericId
    text: str
    user: _User
    created_at: str | None = None
    lang: str | None = None
    possibly_sensitive: bool | None = None
    entities: Entities | None = None
    media: list[Media] | None = field(default=None, name="mediaDetails")
    in_reply_to_status_id_str: str | None = None
    in_reply_to_screen_name: str | None = None
    note_tweet: dict[str, Raw] | None = None
    quoted_tweet: Raw = ABSENT
    favorite_count: int | None = None
    conversation_count: int | None = None
    reply_count: int | None = None
    retweet_count: int | None = None


class _Reference(Struct):
    id_str: NumericId


class _Prose(Struct):
    text: str = ""


class _Tombstone(Struct):
    text: _Prose = field(default_factory=_Prose)


class _Envelope(Struct):
    type: str | None = field(default=None, name="__typename")
    tombstone: _Tombstone = field(default_factory=_Tombstone)


class Syndication(Provider):
    name = "syndication"
    service = SYNDICATION
    source_types = frozenset({"tweet"})
    probe = "https://x.com/jack/status/20"

    async def read(self, route: Route) -> Reading:
        return await read_with_quotes(str(route.id), self._ask_post)

    async def _ask_post(self, id: str) -> tuple[Tweet, datetime]:
        params = {"id": id, "lang": "en", "token": _token(id)}
        url = f"{SYNDICATION.base_url}/tweet-result"
        reply = await self.http.fetch(Request(url=url, service=SYNDICATION, params=params))
        if reply.status == 404:
            # It also answers so to a client that it dislikes.
            raise dated(reply.at, MaybeGoneError("not found"))
        if reply.status != 200:
            raise unexpected(reply)
        if not decode(reply.body, dict[str, Raw]):
            raise dated(reply.at, NotFoundError("X has no such post"))
        envelope = decode(reply.body, _Envelope)
        if envelope.type == "TweetTombstone":
            raise dated(reply.at, _explained(envelope.tombstone.text.text))
        tweet = decode(reply.body, _Tweet)
        return _post(tweet, _quote(tweet)), reply.at


def _token(id: str) -> str:
    """`id / 1e15 * pi` in base 36, without zeros or the point. The last digit may differ from JavaScript's."""
    number = int(id) / 1e15 * math.pi
    places = math.ceil(-math.log(math.ulp(number or 1), 36))
    numerator, denominator = number.as_integer_ratio()
    scaled = (2 * numerator * 36**places + denominator) // (2 * denominator)
    digits = ""
    while scaled:
        scaled, digit = divmod(scaled, 36)
        digits = _BASE_36[digit] + digits
    return digits.replace("0", "")


def _explained(prose: str) -> ReadError:
    said = brief(prose.removesuffix("Learn more"))
    # A tombstone that gives no known reason also stands for live posts that need a login.
    error = next(
        (error for words, error in _TOMBSTONE_WORDS.items() if words in said.lower()), InconclusiveError
    )
    return error(f"X does not show the post: {said}")


def _quote(tweet: _Tweet) -> Tweet | None:
    if quoted := part(tweet.quoted_tweet, _Tweet):
        return _post(quoted, None)
    reference = part(tweet.quoted_tweet, _Reference)
    return unread(reference.id_str) if reference else None


def _post(tweet: _Tweet, quote: Tweet | None) -> Tweet:
    replies = tweet.reply_count if tweet.conversation_count is None else tweet.conversation_count
    content = marked_up_post(
        tweet.id_str,
        tweet.text,
        tweet.entities,
        tweet.media,
        created=tweet.created_at,
        metrics=post_metrics(likes=tweet.favorite_count, replies=replies, retweets=tweet.retweet_count),
        lang=tweet.lang,
        possibly_sensitive=tweet.possibly_sensitive,
        in_reply_to_status_id=tweet.in_reply_to_status_id_str,
        in_reply_to_screen_name=tweet.in_reply_to_screen_name,
        truncated=tweet.note_tweet is not None or None,
    )
    user = tweet.user
    author = objects.account(
        user.id_str, user.screen_name, name=user.name, avatar=user.profile_image_url_https, stub=True
    )
    return Tweet(content, author, quote=quote)
