"""What a post's URL says of its author and its time, against what is known. Anyone can forge both."""

from datetime import datetime, timedelta

from tokentrail.index.keys import claimed_key, route_of
from tokentrail.index.users import Keys
from tokentrail.model.objects import Account, AnyObject, Content, ObjectType
from tokentrail.model.route import Route
from tokentrail.model.tokens import Entry
from tokentrail.platforms.registry import traits_of
from tokentrail.query import words
from tokentrail.query.loaders.subjects import handle_target, handles_of

_CLOCK_SKEW = timedelta(seconds=60)


def author_key(post: Content) -> tuple[ObjectType, str | None]:
    """The account or venue whose handle belongs in the post's URL."""
    type = traits_of(post.platform).post_url_names
    return type, post.creator if type == "account" else post.venue


def true_url(url: str | None, author: AnyObject | None) -> str | None:
    """A post's URL under its real author, or under nobody while that is unknown."""
    route = route_of(url)
    return (route and _url_under(route, _handle(author))) or url


def post_label(url: str, author: AnyObject | None) -> str:
    """For a URL from `true_url`. A social site's post has no URL without a handle, so the label leaves it out."""
    label, route = words.label(None, url, url), route_of(url)
    if route and route.platform == "web" and route.handle and not _handle(author):
        return label.replace(f"/@{route.handle}/", "/…/", 1)
    return label


def mismatched_handle(url: str | None, author: AnyObject | None) -> str | None:
    """The handle in a post's URL, if the store has never seen the post's author under it."""
    if not isinstance(author, Account) or not author.handle:
        return None
    route = route_of(url)
    if route is None or route.handle is None or route.handle in handles_of(author):
        return None
    return route.handle if _url_under(route, None) else None


def claimed_handle(kind: str, found: AnyObject | None, url: str | None) -> str | None:
    """The handle that stands for this account or venue in the URLs of its posts."""
    if kind not in ("account", "venue"):
        return None
    if found and (handle := _handle(found)):
        return handle.lower() if traits_of(found.platform).post_url_names == kind else None
    route = route_of(url)
    if route is None or route.id is None or traits_of(route.platform).post_url_names != kind:
        return None
    by_handle = kind == "venue" or route.target == handle_target(route.platform, "account", route.id)
    return route.id.lower() if by_handle else None


def claimed_keys(platform: str | None, handle: str | None) -> Keys:
    return (claimed_key(platform, handle),) if platform and handle else ()


def is_impossible(entry: Entry, born_at: datetime) -> bool:
    """The time in its id had not come when the link was seen, so the id was made up."""
    # Format 1 dated every link of `--launch-links` at launch, however young its post.
    seen_at = entry.declared_at if entry.timing else max(entry.declared_at, entry.recorded_at)
    return born_at > seen_at + _CLOCK_SKEW


def _handle(found: AnyObject | None) -> str | None:
    """A subreddit's is `r/name`."""
    handle = None if found is None or isinstance(found, Content) else found.handle
    return handle and handle.rpartition("/")[2]


def _url_under(route: Route, handle: str | None) -> str | None:
    from tokentrail.platforms.routing import ROUTERS

    return ROUTERS[route.platform].url_under(route, handle) if route.platform in ROUTERS else None
