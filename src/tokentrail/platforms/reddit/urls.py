"""Reddit's URLs. A post's `handle` is its subreddit; a comment's id is `POST/COMMENT`."""

from tokentrail.model.url import Address
from tokentrail.platforms.shapes import TEXT, Shape, Shapes, SourceType, fold_query

_ID = r"[a-z0-9]{1,13}"
_SUBREDDIT = r"\w{2,24}"
_USER = r"[\w-]{1,24}"
_THREAD = rf"(?:/r/(?P<handle>{_SUBREDDIT})|/(?:r|u|user)/[^/]+)?/comments/(?P<id>{_ID})"


def _unwrap(address: Address) -> str | None:
    if address.host == "out.reddit.com" or address.path == "/media":
        return address.param("url")
    return address.param("dest") if address.path.startswith(("/login", "/over18")) else None


POST = SourceType(
    "post",
    "content",
    "https://www.reddit.com/r/{handle}/comments/{id}/",
    str.lower,
    anonymous_url="https://www.reddit.com/comments/{id}/",
)
COMMENT = SourceType(
    "comment",
    "content",
    "https://www.reddit.com/r/{handle}/comments/{id}/comment/{id2}/",
    str.lower,
    anonymous_url="https://www.reddit.com/comments/{id}/comment/{id2}/",
)
SUBREDDIT = SourceType("subreddit", "venue", "https://www.reddit.com/r/{id}/", str.lower)
USER = SourceType("user", "account", "https://www.reddit.com/user/{id}/", str.lower)
SEARCH = SourceType("search", "search", "https://www.reddit.com/search/?q={id}", fold_query)
SHORT = SourceType("short", "short", "https://www.reddit.com/{id}")

SHAPES = Shapes(
    "reddit",
    home="https://www.reddit.com",
    hosts=("reddit.com", "*.reddit.com"),
    own_paths=("*.redd.it",),
    fields={"reddit": "https://www.reddit.com/user/{}"},
    spellings={r"/?([ru]/[\w-]+)/?": r"https://www.reddit.com/\1"},
    unwrap=_unwrap,
    shapes=(
        Shape("comment", COMMENT, rf"{_THREAD}/[^/]+/(?P<id2>{_ID})"),
        Shape("post", POST, _THREAD),
        Shape("gallery", POST, rf"/(?:gallery|tb)/(?P<id>{_ID})"),
        Shape("share link", SHORT, r"/(?P<id>(?:r|u|user)/[\w-]+/s/[a-z0-9]+)"),
        Shape("search", SEARCH, r"(?:/r/\w+)?/search", ("q", TEXT)),
        Shape("feed", None, "/(?:r/(?:all|popular|random)|u(?:ser)?/me)"),
        Shape("user", USER, rf"/(?:u/|user/|r/u_)(?P<id>{_USER})"),
        Shape("subreddit", SUBREDDIT, rf"/r/(?P<id>{_SUBREDDIT})"),
        Shape("shared post", POST, rf"/(?P<id>{_ID})$", host="redd.it"),
    ),
)
