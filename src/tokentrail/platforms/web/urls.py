"""Websites' URLs: every host that no platform owns."""

import re
from collections.abc import Mapping
from urllib.parse import quote_plus

from tokentrail.model.domains import list_of, owner_domain
from tokentrail.model.page_url import plain_page
from tokentrail.model.route import Route
from tokentrail.model.url import Address
from tokentrail.platforms.shapes import fold_query, id_time

KINDS = ("web_tool", "web_social", "web_social_post", "web_directory", "web_reference", "web_site")

_SOCIAL_POST = re.compile(r"/(?:@|users/)(\w{1,64})/(?:posts/|statuses/)?([1-9]\d{0,19})(?!\w)", re.ASCII)
_YEAR_2016_MS = 1_451_606_400_000

_COUNTRY = r"(?:com|[a-z]{2}|com?\.[a-z]{2})"
_SEARCH_ENGINES = re.compile(
    rf"(?P<q>google\.{_COUNTRY}/search|bing\.com/(?:\w+/)?search|duckduckgo\.com|search\.brave\.com/\w+"
    r"|ecosia\.org/search)"
    rf"|(?P<p>(?:\w+\.)?search\.yahoo\.{_COUNTRY}/search.*)|(?P<text>yandex\.{_COUNTRY}/(?:\w+/)?search)"
    r"|(?P<wd>baidu\.com/s)|(?P<query>search\.naver\.com/search\.naver)"
)
"""Each group is named for the parameter that holds the query."""
_WRAPPERS = re.compile(
    rf"(?P<google>google\.{_COUNTRY}/url)|(?P<images>google\.{_COUNTRY}/imgres)"
    r"|(?P<meta>(?:l|lm)\.(?:facebook|messenger)\.com/l\.php|l\.threads\.(?:net|com))"
)
_WRAPPED_IN = {"google": ("url", "q"), "images": ("imgrefurl",), "meta": ("u",)}
_AMP_CACHE = re.compile(rf"(?:google\.{_COUNTRY}/amp|[\w-]+\.cdn\.ampproject\.org/[cv])/s/(.+)")


class _Websites:
    hosts: frozenset[str] = frozenset()
    source_types = frozenset({*KINDS, "search", "short"})
    fields: Mapping[str, str] = {}
    spellings: Mapping[str, str] = {}

    def url_under(self, route: Route, handle: str | None) -> str | None:
        """A social post has no address without a handle."""
        if route.source_type != "web_social_post" or handle is None:
            return None
        return route.url.replace(f"/@{route.handle}/", f"/@{handle}/", 1)

    def route(self, address: Address, host: str) -> Route | str:
        plain = plain_page(address)
        host, path, query = plain.host, plain.path.rstrip("/"), plain.query and f"?{plain.query}"
        page = f"{host}{address.port}{path}"
        if inner := _wrapped(address, page, query):
            return inner
        if query and (search := _search(address, host, path)):
            return search
        listed = list_of(host)
        if listed == "social_post" and (post := _SOCIAL_POST.match(path)):
            return _social_post(address, host, post[1].lower(), post[2])
        if listed == "shortener" and path:
            return Route(
                platform="web",
                kind="short",
                source_type="short",
                target=f"web:short:{page}{query}",
                url=plain.request_url,
                request_url=address.request_url,
            )
        source_type = "web_social" if listed in ("social_post", "shortener") else f"web_{listed}"
        return Route(
            platform="web",
            kind="content",
            source_type=source_type,
            id=page + query,
            target=f"web:page:{page}{query}",
            url=plain.request_url,
            request_url=address.request_url,
            domain=owner_domain(host),
        )


def _wrapped(address: Address, page: str, query: str) -> str | None:
    if cached := _AMP_CACHE.match(page):
        return f"https://{cached[1]}"
    if query and (wrapper := _WRAPPERS.fullmatch(page)):
        return next(filter(None, map(address.param, _WRAPPED_IN[str(wrapper.lastgroup)])), None)
    return None


def _search(address: Address, host: str, path: str) -> Route | None:
    engine = _SEARCH_ENGINES.fullmatch(host + path)
    text = engine and fold_query(address.param(str(engine.lastgroup)) or "")
    if not engine or not text:
        return None
    return Route(
        platform="web",
        kind="search",
        source_type="search",
        target=f"web:search:{host}:{text}",
        url=f"https://{host}{path or '/'}?{engine.lastgroup}={quote_plus(text)}",
        domain=owner_domain(host),
    )


def _social_post(address: Address, host: str, handle: str, id: str) -> Route:
    return Route(
        platform="web",
        kind="content",
        source_type="web_social_post",
        id=id,
        target=f"web:post:{host}/{id}",
        url=f"https://{host}/@{handle}/{id}",
        request_url=address.request_url,
        domain=owner_domain(host),
        handle=handle,
        published_at=id_time(int(id) >> 16, _YEAR_2016_MS),
    )


SHAPES = _Websites()
