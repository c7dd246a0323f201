"""Bytes in, a `Page` out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from msgspec import structs
from propcache import cached_property

from tokentrail.extract import embeds, resources
from tokentrail.extract.claims import SiteClaim, read_claim, read_mentions
from tokentrail.extract.document import LONGEST_TITLE, Document, clean, strip_tags
from tokentrail.extract.location import Location, locate, locate_page, may_stand_for
from tokentrail.extract.patterns import Pattern, is_shell, judge_unusable, judge_values
from tokentrail.extract.published import find_published
from tokentrail.extract.standards import Standards
from tokentrail.extract.titles import Site, find_title
from tokentrail.model.claim import Claim, Ownership
from tokentrail.model.errors import UsageError

_LONGEST_SUMMARY = 2000
"""Limit: the characters that are kept of a page's summary."""
_MOST_TAGS = 50
"""Limit: the keywords that are kept of a page."""
_LONGEST_REFRESH_SECONDS = 10
_REFRESH = re.compile(r"""\s*(\d{1,6})[\d.]*\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_NOSCRIPT_REFRESH = re.compile(rb"<noscript>\s*<meta[^<>]{0,500}refresh", re.IGNORECASE)
_MARKUP = re.compile(r"</[a-z]+>|<br ?/?>")


@dataclass(frozen=True, kw_only=True)
class Page:
    """What one page holds. A missing value is None, never an empty string."""

    key: str
    """The canonical URL where it can be believed, else the page's own; normalised."""
    title: str | None
    summary: str | None
    published_at: datetime | None
    """In the page's own offset, or UTC where it gives none."""
    image: str | None
    pattern: Pattern
    pattern_reason: str
    filled_by: dict[str, str]
    """The standard or rule that gave each field its value."""
    canonical: str | None
    feed_url: str | None
    oembed_url: str | None
    refresh_url: str | None
    """Where a meta refresh sends the visitor."""
    site_name: str | None
    is_news: bool
    _keywords: list[str] = field(repr=False)
    _keywords_source: str = field(repr=False)
    _is_article: bool = field(repr=False)
    _is_story: bool = field(repr=False)
    _unusable: bool = field(repr=False)
    _url: str = field(repr=False)
    _base: str = field(repr=False)
    _location: Location = field(repr=False)
    _scripts: Mapping[str, bytes] = field(repr=False)
    _is_walled: bool = field(repr=False)
    _is_unfilled: bool = field(repr=False)
    _document: Document = field(repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.tags:
            self.filled_by["tags"] = self._keywords_source

    @property
    def tags(self) -> list[str]:
        """Only an article's keywords are about the page."""
        return self._keywords if self.pattern is Pattern.ARTICLE else []

    @property
    def wants_feed(self) -> bool:
        """Whether the feed that it declares could fill something in."""
        complete = self.pattern in (Pattern.ARTICLE, Pattern.SUMMARY, Pattern.UNFILLED)
        return bool(self.feed_url) and not complete and not (self.summary and self.published_at)

    @cached_property
    def tracking_ids(self) -> list[str]:
        return embeds.tracking_ids(self._document)

    @cached_property
    def has_tracking(self) -> bool:
        return bool(self.tracking_ids) or embeds.loads_analytics(self._document)

    @cached_property
    def has_token_tool(self) -> bool:
        return embeds.has_token_tool(self._document)

    @cached_property
    def frame_url(self) -> str | None:
        """The page that this one shows in a frame, if it shows nothing else."""
        return None if self._is_story or self._is_walled else resources.only_frame(self._document, self._base)

    @cached_property
    def script_urls(self) -> list[str]:
        """The site's own unread scripts and JSON files, likeliest first. Empty once ownership is settled."""
        if self._is_story or self._is_walled or not self._may_be_token_site or self.is_settled:
            return []
        return resources.own_scripts(self._document, self._base, self._location, self._scripts)

    def with_scripts(self, scripts: Mapping[str, bytes]) -> "Page":
        """This page with more of its scripts or JSON files, by URL. They are read, and never run."""
        return replace(self, _scripts={**self._scripts, **scripts})

    @property
    def claim(self) -> Claim:
        return self._site_claim.claim

    @property
    def is_settled(self) -> bool:
        """Whether it names its mint so plainly that no further script could change the verdict."""
        return self._site_claim.is_settled

    @cached_property
    def _is_blank(self) -> bool:
        """A page with no title is P6, yet its body may be there to read. A shell with a summary is the reverse."""
        document = self._document
        return is_shell(document) or (not document.title and document.short_text(0) is not None)

    @cached_property
    def _may_be_token_site(self) -> bool:
        """On a deep page about something else, "Contract: five years" is no slot and no script is worth a request."""
        return self._location.is_home or self._is_blank or self._document.speaks_of_tokens

    @cached_property
    def _site_claim(self) -> SiteClaim:
        readable = self._is_unfilled or not (self._is_walled or self._is_blank)
        if self._is_story:
            return SiteClaim(read_mentions(self._document, self._url, readable=readable))
        claim, is_settled = read_claim(
            self._document,
            self.summary,
            self._url,
            self._location,
            self._scripts,
            may_have_slot=self._may_be_token_site,
        )
        # What a blank page's scripts do not say may still come from a server.
        has_verdict = (claim.presented or claim.placeholder) and not self._is_walled
        if not has_verdict and (not readable or self.frame_url):
            claim = structs.replace(claim, readable=False, placeholder=False)
        return SiteClaim(claim, is_settled)

    def ownership(self, mint: str) -> Ownership:
        """Whether the page shows this token's address, another's, a stand-in or none."""
        return self.claim.verdict(mint)

    def with_feed_item(self, title: str | None, summary: str | None, published_at: datetime | None) -> "Page":
        """This page with its gaps filled from its own item in its feed, and its pattern judged again."""
        if published_at and published_at.tzinfo is None:
            published_at = published_at.replace(tzinfo=UTC)
        title, summary = (clean(title) or "")[:LONGEST_TITLE] or None, _prose(summary)
        offered = {"title": title, "summary": summary, "published_at": published_at}
        # A wall's, a shell's or the whole site's values are not this page's, so they count as missing.
        distrusted = self._unusable and self.pattern is not Pattern.UNFILLED and title is not None
        kept = {name: None if distrusted else getattr(self, name) for name in offered}
        filled = [name for name in offered if offered[name] and not kept[name]]
        if not filled or (self._unusable and not distrusted):
            return self
        title, summary = kept["title"] or title, kept["summary"] or summary
        published_at = kept["published_at"] or published_at
        judged = judge_values(
            title=bool(title), summary=bool(summary), article=bool(published_at) or self._is_article
        )
        sources = {name: source for name, source in self.filled_by.items() if kept.get(name, True)}
        return replace(
            self,
            title=title,
            summary=summary,
            published_at=published_at,
            pattern=judged.pattern,
            pattern_reason=judged.reason,
            filled_by=sources | dict.fromkeys(filled, "feed"),
            _unusable=False,
        )


def read_page(
    body: bytes, url: str, content_type: str | None = None, *, scripts: Mapping[str, bytes] | None = None
) -> Page:
    """Read a page that came from `url` (the last one, after redirects). Nothing is requested.

    `scripts` holds any of the site's scripts and JSON files by URL; `Page.script_urls` names those worth having.
    """
    if isinstance(body, str):
        raise UsageError("read_page takes the page's bytes, such as a response's `content`, and not text")
    location = locate_page(url)
    document = Document(body, content_type)
    standards = Standards(document, url if "://" in url else location.url)
    site = Site(document, standards, location)

    headline = find_title(document, standards, location, site)
    title = headline.text if headline else None
    summary, summary_source = _summary(standards)
    image, image_source = _image(standards)
    keywords, keywords_source = _keywords(standards)
    unusable = judge_unusable(document, standards, location, site, title, summary)
    published_at, date_source = find_published(document, standards, location, headline) or (None, None)
    judged = unusable or judge_values(
        title=bool(title), summary=bool(summary), article=bool(published_at) or standards.is_article
    )
    canonical = _canonical(standards, location)
    sources = {
        "title": headline.source if headline else None,
        "summary": summary_source,
        "published_at": date_source,
        "image": image_source,
    }
    return Page(
        key=canonical or location.url,
        title=title,
        summary=summary,
        published_at=published_at,
        image=image,
        pattern=judged.pattern,
        pattern_reason=judged.reason,
        filled_by={name: source for name, source in sources.items() if source},
        canonical=canonical,
        feed_url=standards.link("feed"),
        oembed_url=standards.link("oembed"),
        refresh_url=_refresh(document, standards, location),
        site_name=standards.meta("og:site_name"),
        is_news=standards.is_news,
        _keywords=keywords,
        _keywords_source=keywords_source,
        _is_article=standards.is_article,
        _is_story=standards.is_story and not location.is_home,
        _unusable=unusable is not None,
        _url=url,
        _base=standards.base,
        _location=location,
        _scripts=dict(scripts or {}),
        _is_walled=judged.pattern is Pattern.GATED,
        _is_unfilled=judged.pattern is Pattern.UNFILLED,
        _document=document,
    )


def _prose(text: str | None) -> str | None:
    """Descriptions and feed items are often HTML."""
    if text and _MARKUP.search(text := text[: 4 * _LONGEST_SUMMARY]):
        text = strip_tags(text)
    return (clean(text) or "")[:_LONGEST_SUMMARY].rstrip() or None


def _summary(standards: Standards) -> tuple[str | None, str | None]:
    if text := _prose(standards.meta("og:description")):
        return text, "og:description"
    chain = (
        (next(standards.linked("articleBody"), None), "json-ld:articleBody"),
        (standards.meta("description"), "meta:description"),
        (standards.meta("twitter:description"), "twitter:description"),
        (next(standards.linked("description"), None), "json-ld:description"),
    )
    return next(((text, source) for value, source in chain if (text := _prose(value))), (None, None))


def _image(standards: Standards) -> tuple[str | None, str | None]:
    if url := standards.meta_url("og:image") or standards.meta_url("og:image:url"):
        return url, "og:image"
    if url := standards.linked_image():
        return url, "json-ld:image"
    if url := standards.meta_url("twitter:image"):
        return url, "twitter:image"
    return None, None


def _keywords(standards: Standards) -> tuple[list[str], str]:
    for values, source in (
        (standards.linked("keywords"), "json-ld:keywords"),
        (standards.metas("article:tag"), "article:tag"),
    ):
        words = dict.fromkeys(word.strip() for value in values for word in value.split(","))
        if tags := [word for word in words if 0 < len(word) <= 100][:_MOST_TAGS]:
            return tags, source
    return [], ""


def _canonical(standards: Standards, location: Location) -> str | None:
    declared = standards.link("canonical")
    canonical = location if declared == location.url else locate(declared)
    return canonical.url if canonical and may_stand_for(location, canonical) else None


def _refresh(document: Document, standards: Standards, location: Location) -> str | None:
    found = _REFRESH.match(standards.refresh or "")
    if not found or int(found[1]) > _LONGEST_REFRESH_SECONDS:
        return None
    # On a page that has something to show, this is only a way out for browsers without scripts.
    if _NOSCRIPT_REFRESH.search(document.markup) and (standards.meta("og:title") or len(document.text) > 200):
        return None
    url = standards.resolve(found[2])
    destination = locate(url)
    return url if destination and destination.url != location.url else None
