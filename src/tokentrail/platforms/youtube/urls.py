"""YouTube's URLs."""

from tokentrail.model.url import Address
from tokentrail.platforms.shapes import TEXT, Shape, Shapes, SourceType, fold_query, words

_VIDEO = r"[\w-]{11}"
_NAME = r"(?u:[\w.·\u0300-\u036f\u0900-\u0e7f-]{0,99}[\w\u0300-\u036f\u0900-\u0e7f-])"
_NOT_CHANNELS = words(
    "about account ads attribution_link c channel clip creators e embed feed gaming hashtag howyoutubeworks"
    " kids live live_chat logout movies music new oembed playables playlist podcasts post premium redirect"
    " reporthistory results shorts signin source t upload user v watch watch_popup watch_videos yt"
)


def _unwrap(address: Address) -> str | None:
    if address.path == "/attribution_link" and (path := address.param("u")):
        return f"https://www.youtube.com/{path.lstrip('/')}"
    if address.host == "consent.youtube.com":
        return address.param("continue")
    return address.param("q") if address.path == "/redirect" else None


VIDEO = SourceType("video", "content", "https://www.youtube.com/watch?v={id}")
CHANNEL = SourceType("channel", "account", "https://www.youtube.com/channel/{id}")
HANDLE = SourceType("handle", "account", "https://www.youtube.com/@{id}", str.lower)
# `/user/NAME` and `/c/NAME` can be two different channels.
USER = SourceType("legacy", "account", "https://www.youtube.com/user/{id}", str.lower, namespace="user/")
CUSTOM = SourceType("legacy", "account", "https://www.youtube.com/c/{id}", str.lower, namespace="c/")
SEARCH = SourceType("search", "search", "https://www.youtube.com/results?search_query={id}", fold_query)
HASHTAG = SourceType("search", "search", SEARCH.url, lambda tag: fold_query(f"#{tag}"))

SHAPES = Shapes(
    "youtube",
    home="https://www.youtube.com",
    hosts=("youtube.com", "music.youtube.com", "gaming.youtube.com", "youtube-nocookie.com"),
    own_paths=("consent.youtube.com",),
    kept_params=("list",),
    fields={"youtube": "https://www.youtube.com/@{}"},
    unwrap=_unwrap,
    shapes=(
        Shape("watch", VIDEO, "/(?:watch|watch_popup|$)", ("v", _VIDEO)),
        Shape("embedded list", None, "/embed/(?:videoseries|live_stream)"),
        Shape("video", VIDEO, rf"/(?:shorts|live|embed|v|e|watch|source)/(?P<id>{_VIDEO})"),
        Shape("channel", CHANNEL, r"/channel/(?P<id>(?-i:UC)[\w-]{22})"),
        Shape("handle", HANDLE, rf"/@(?P<id>{_NAME})"),
        Shape("user", USER, rf"/user/(?P<id>{_NAME})"),
        Shape("search", SEARCH, "/results", ("search_query", TEXT)),
        Shape("search by q", SEARCH, "/results", ("q", TEXT)),
        Shape("hashtag", HASHTAG, r"/hashtag/(?P<id>[^/\s]+)"),
        Shape("custom name", CUSTOM, rf"/(?:c/|(?!{_NOT_CHANNELS}(?![\w-])))(?P<id>{_NAME})"),
        Shape("shared video", VIDEO, rf"/(?P<id>{_VIDEO})", host="youtu.be"),
    ),
)
