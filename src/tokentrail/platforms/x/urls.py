"""X's URLs, and those of the mirrors that keep its paths."""

from datetime import datetime

from tokentrail.model.url import Address
from tokentrail.platforms.shapes import TEXT, Shape, Shapes, SourceType, fold_query, id_time, words

_EPOCH_MS = 1288834974657
_HANDLE = r"\w{1,15}"
_NUMBER = r"[1-9]\d{0,19}"
_NOT_ACCOUNTS = words(
    "i home explore search hashtag intent share settings messages notifications compose login logout signup"
    " account tos privacy about help jobs download communities lists oauth who_to_follow search-advanced"
)
_EMBED_MIRRORS = ("fxtwitter.com", "fixupx.com", "twittpr.com", "vxtwitter.com", "fixvx.com", "xfixup.com")
# By name alone: any other host with X's paths may be a forgery, which must not pass for the post.
_NITTERS = (
    "nitter.*",
    "nitter.net",
    "nitter.cz",
    "nitter.it",
    "nitter.space",
    "xcancel.com",
    "lightbrd.com",
    "twiiit.com",
)


def snowflake_time(id: str) -> datetime | None:
    """Ids from before November 2010 are counters, which would all decode to the epoch's first minutes."""
    return id_time((int(id) >> 22) + _EPOCH_MS, _EPOCH_MS + 600_000)


def _unwrap(address: Address) -> str | None:
    if address.path == "/" and address.fragment.startswith("!/"):
        return f"https://x.com{address.fragment[1:]}"
    after_login = address.query and address.param("redirect_after_login")
    if after_login:
        return f"https://x.com{after_login}" if after_login.startswith("/") else after_login
    return None


TWEET = SourceType(
    "tweet",
    "content",
    "https://x.com/{handle}/status/{id}",
    anonymous_url="https://x.com/i/status/{id}",
    time=snowflake_time,
)
PROFILE = SourceType("profile", "account", "https://x.com/{id}", str.lower)
USER_ID = SourceType("user_id", "account", "https://x.com/i/user/{id}")
COMMUNITY = SourceType("community", "venue", "https://x.com/i/communities/{id}", time=snowflake_time)
GROUP_CHAT = SourceType(
    "group_chat",
    "venue",
    "https://x.com/i/chat/group_join/g{id}/{code}",
    anonymous_url="https://x.com/i/chat/group_join/g{id}",
    time=snowflake_time,
)
SEARCH = SourceType("search", "search", "https://x.com/search?q={id}", fold_query)
HASHTAG = SourceType("search", "search", SEARCH.url, lambda tag: fold_query(f"#{tag}"))
INTENT = SourceType("intent", "search", "https://x.com/intent/post?text={id}")
TREND = SourceType("trend", "content", "https://x.com/i/trending/{id}", time=snowflake_time)
PAGE = SourceType("page", "content", "https://x.com/i/{id}")
SHORT = SourceType("short", "short", "https://t.co/{id}")

_COMPOSE = r"/(?:intent/(?:tweet|post)|share|compose/(?:tweet|post))"

SHAPES = Shapes(
    "x",
    home="https://x.com",
    hosts=(
        *("x.com", "twitter.com", "pro.x.com"),
        *_NITTERS,
        *_EMBED_MIRRORS,
        *(f"*.{mirror}" for mirror in _EMBED_MIRRORS),
    ),
    fields=dict.fromkeys(("twitter", "x"), "https://x.com/{}"),
    kept_params=("conversation",),
    unwrap=_unwrap,
    shapes=(
        Shape("tweet by id", TWEET, rf"(?:/i|/web|/i/web)?/status(?:es)?/(?P<id>{_NUMBER})"),
        Shape("tweet", TWEET, rf"/(?!i/)@?(?P<handle>{_HANDLE})/(?:status(?:es)?|article)/(?P<id>{_NUMBER})"),
        Shape("tweet under no real handle", TWEET, rf"/[^/]+/status(?:es)?/(?P<id>{_NUMBER})"),
        Shape("profile", PROFILE, rf"/(?!{_NOT_ACCOUNTS}\b)@?(?P<id>{_HANDLE})(?![^\x00-\x7f]|\.\w)"),
        Shape("community", COMMUNITY, rf"(?:/i)?/communities/(?P<id>{_NUMBER})"),
        Shape("group chat", GROUP_CHAT, rf"/i/chat/group_join/g(?P<id>{_NUMBER})(?:/(?P<code>[a-z0-9]+))?"),
        Shape("user id", USER_ID, rf"/i/user/(?P<id>{_NUMBER})"),
        Shape("search", SEARCH, "/search", ("q", TEXT)),
        Shape("hashtag", HASHTAG, r"/hashtag/#?(?P<id>[^/\s]+)"),
        Shape("trend", TREND, rf"/i/trending/(?P<id>{_NUMBER})"),
        Shape("page", PAGE, r"/i/(?P<id>(?-i:lists|spaces|broadcasts|article|events|grok/share)/\w+)"),
        Shape("intent on a name", PROFILE, "/intent/(?:user|follow)", ("screen_name", _HANDLE)),
        Shape("intent on a user id", USER_ID, "/intent/(?:user|follow)", ("user_id", _NUMBER)),
        Shape("intent on a tweet", TWEET, "/intent/(?:like|favorite|retweet)", ("tweet_id", _NUMBER)),
        Shape("intent to post", INTENT, _COMPOSE, ("text", TEXT)),
        Shape("intent to reply", TWEET, _COMPOSE, ("in_reply_to", _NUMBER)),
        Shape("intent to share", INTENT, _COMPOSE, ("url", TEXT)),
        Shape("short link", SHORT, r"/(?P<id>[a-z0-9]+)(?!\.\w)", host="t.co"),
    ),
)
