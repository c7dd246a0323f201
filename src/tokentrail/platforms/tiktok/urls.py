"""TikTok's URLs."""

from datetime import datetime

from tokentrail.model.url import Address
from tokentrail.platforms.shapes import TEXT, Shape, Shapes, SourceType, fold_query, id_time

_YEAR_2014_MS = 1_388_534_400_000
_HANDLE = r"[\w.]{0,63}\w"
_ID = r"[1-9]\d{0,19}"
_CODE = r"(?P<id>[a-z0-9]+)"


def issue_time(id: str) -> datetime | None:
    """When the id was issued, which may be before the post went public."""
    return id_time((int(id) >> 32) * 1000, _YEAR_2014_MS)


def _unwrap(address: Address) -> str | None:
    if address.path.startswith("/link/"):
        return address.param("target")
    return address.param("redirect_url") if address.path == "/login" else None


VIDEO = SourceType(
    "video",
    "content",
    "https://www.tiktok.com/@{handle}/video/{id}",
    anonymous_url="https://www.tiktok.com/@/video/{id}",
    time=issue_time,
)
PROFILE = SourceType("profile", "account", "https://www.tiktok.com/@{id}", str.lower)
SEARCH = SourceType("search", "search", "https://www.tiktok.com/search?q={id}", fold_query)
TOPIC = SourceType("search", "search", SEARCH.url, lambda slug: fold_query(slug.replace("-", " ")))
TAG = SourceType("tag", "search", "https://www.tiktok.com/tag/{id}", str.lower)
SHORT = SourceType("short", "short", "https://www.tiktok.com/t/{id}")

SHAPES = Shapes(
    "tiktok",
    home="https://www.tiktok.com",
    hosts=("tiktok.com", "tiktokv.com", "vxtiktok.com", "tnktok.com"),
    fields={"tiktok": "https://www.tiktok.com/@{}"},
    unwrap=_unwrap,
    shapes=(
        Shape("video", VIDEO, rf"/@(?:(?P<handle>{_HANDLE})|[^/]*)/(?:video|photo)/(?P<id>{_ID})"),
        Shape("video by id", VIDEO, rf"/(?:(?:share/)?video|embed(?:/v2)?|player/v1|v)/(?P<id>{_ID})"),
        Shape("profile", PROFILE, rf"/@(?P<id>{_HANDLE})"),
        Shape("search", SEARCH, "/search", ("q", TEXT)),
        Shape("topic", TOPIC, r"/(?:discover|channel)/(?P<id>[^/]+)"),
        Shape("tag", TAG, r"/tag/(?P<id>[^/\s.]+)"),
        Shape("short link", SHORT, f"/t/{_CODE}"),
        Shape("short link on vm", SHORT, f"/{_CODE}", host="vm.tiktok.com"),
        Shape("short link on vt", SHORT, f"/{_CODE}", host="vt.tiktok.com"),
    ),
)
