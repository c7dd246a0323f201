"""What a page declares about itself: meta tags, links and JSON-LD."""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from ada_url import join_url

from tokentrail.extract.document import Attributes, Document, clean, clean_url
from tokentrail.extract.literal_search import decoded

_MOST_BLOCKS = 30
"""Limit: the JSON-LD blocks that are read of a page."""
_MOST_NODES = 200
_LONGEST_BLOCK = 1_000_000
"""Limit: the characters in one JSON-LD block that is read."""
_LONGEST_URL = 4000
_ARTICLE_TYPES = ("article", "posting", "report")
_WORK_TYPES = ("page", "videoobject", "recipe", "review", "episode", "creativework", "blog", "howto")
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")
_NAMED_BY = {"property": "", "name": "", "itemprop": "itemprop:"}
"""The attributes that name a meta tag, each with the prefix under which it is kept."""
_NO_VALUES = frozenset({"undefined", "null", "none"})
_PLAIN_URL = re.compile(r"https://(?:[a-z0-9-]++\.)++[a-z]++(?:/(?![.%])[\w.~,+=&?-]*+)++", re.ASCII)
"""Most URLs are already as the parser would write them."""
_JSON = json.JSONDecoder(strict=False)  # Line breaks inside strings are the commonest fault.
_JSON_START = re.compile(r"(?<!CDATA)(?<!!)[\[{]")

Node = dict[str, Any]


class Standards:
    def __init__(self, document: Document, url: str) -> None:
        self.base = url
        """What its relative URLs are resolved against."""
        self._metas: dict[str, list[str]] = {}
        self._links: dict[str, str] = {}
        self.refresh: str | None = None
        self._declare(document.declarations())
        self.base = self.link("base") or url

        typed = [(_types(node), node) for node in _nodes(document)]
        articles = [(types, node) for types, node in typed if any(t.endswith(_ARTICLE_TYPES) for t in types)]
        works = [node for types, node in typed if not types or any(t.endswith(_WORK_TYPES) for t in types)]
        self._subjects = [node for _, node in articles] + works
        """The nodes that can stand for this page, the likeliest first."""
        self._typed = typed
        self.is_story = bool(articles) or "article:published_time" in self._metas
        """Stricter than `is_article`, which some site builders declare on every page."""
        self.is_article = bool(articles) or (self.meta("og:type") or "").lower().endswith("article")
        self.is_news = any(name.endswith("newsarticle") for types, _ in articles for name in types)

    def _declare(self, declarations: list[tuple[str | None, Attributes]]) -> None:
        metas = self._metas
        for tag, attributes in declarations:
            if tag != "meta":
                if href := attributes.get("href"):
                    self._links.setdefault("base" if tag == "base" else _link_role(attributes, href), href)
            elif content := attributes.pop("content", None):
                for attribute, name in attributes.items():
                    if name and attribute in _NAMED_BY:
                        metas.setdefault(_NAMED_BY[attribute] + name.strip().lower(), []).append(content)
                    elif name and attribute == "http-equiv" and name.lower() == "refresh":
                        self.refresh = self.refresh or content

    def meta_names(self) -> list[str]:
        return list(self._metas)

    def metas(self, name: str) -> Iterator[str]:
        for content in self._metas.get(name, ()):
            if (value := clean(content)) and value not in _NO_VALUES:
                yield value

    def meta(self, name: str) -> str | None:
        return next(self.metas(name), None) if name in self._metas else None

    def meta_url(self, name: str) -> str | None:
        for content in self._metas.get(name, ()):
            if (href := clean_url(content)) and href not in _NO_VALUES:
                return self.resolve(href)
        return None

    def link(self, role: str) -> str | None:
        """The address of the `canonical`, `feed` or `oembed` link."""
        return self.resolve(self._links.get(role))

    def resolve(self, href: str | None) -> str | None:
        """An absolute web address, or None."""
        if not href or not href.strip() or len(href) > _LONGEST_URL:
            return None
        if _PLAIN_URL.fullmatch(href):
            return href
        try:
            url = join_url(self.base, href)
        except ValueError:
            return None
        return url if url.startswith(("http://", "https://")) else None

    def linked(self, name: str) -> Iterator[str]:
        """The JSON-LD text values of this property of the page."""
        for node in self._subjects:
            for value in _listed(node.get(name)):
                text = value.get("@value") if isinstance(value, dict) else value
                if isinstance(text, str) and (cleaned := clean(text[: _LONGEST_URL * 2])):
                    yield cleaned

    def linked_image(self) -> str | None:
        for node in self._subjects:
            for image in _listed(node.get("image"))[:3]:
                if isinstance(image, dict) and isinstance(reference := image.get("@id"), str):
                    image = next((n for _, n in self._typed if n.get("@id") == reference), {}) | image
                href = image.get("url") or image.get("contentUrl") if isinstance(image, dict) else image
                if isinstance(href, str) and (url := self.resolve(clean_url(href))):
                    return url
        return None

    def site_names(self) -> list[str]:
        names: list[Any] = [self.meta("og:site_name"), self.meta("application-name")]
        names += [node.get("name") for types, node in self._typed if "website" in types]
        for node in self._subjects[:1]:
            names += [each.get("name") for each in _listed(node.get("publisher")) if isinstance(each, dict)]
        return [cleaned for name in names[:8] if isinstance(name, str) and (cleaned := clean(name[:200]))]


def _link_role(attributes: Attributes, href: str) -> str:
    relations = (attributes.get("rel") or "").lower().split()
    media_type = (attributes.get("type") or "").strip().lower()
    if "canonical" in relations:
        return "canonical"
    if media_type.endswith("+oembed"):
        return "oembed"
    return "feed" if media_type in _FEED_TYPES and "comments" not in href else "other"


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value[:_MOST_NODES] if isinstance(value, list) else [value]


def _types(node: Node) -> list[str]:
    return [name.lower() for name in _listed(node.get("@type")) if isinstance(name, str)]


def _nodes(document: Document) -> list[Node]:
    """The top nodes of every block that parses. What they list (comments, related stories) is left out."""
    waiting: deque[Any] = deque()
    for block in document.linked_data[:_MOST_BLOCKS]:
        code = decoded(block.partition(b">")[2])
        if len(code) <= _LONGEST_BLOCK and (start := _JSON_START.search(code)):
            try:
                waiting.append(_JSON.raw_decode(code, start.start())[0])
            except (ValueError, RecursionError):
                continue
    nodes = []
    for _step in range(_MOST_NODES):
        if not waiting:
            break
        value = waiting.popleft()
        if isinstance(value, list):
            waiting.extend(value[:_MOST_NODES])
        elif isinstance(value, dict):
            nodes.append(value)
            waiting.extend(value[name] for name in ("@graph", "mainEntity") if name in value)
    return nodes
