"""The page's own headline, without the site's name and the sections that publishers add to it."""

import re
from functools import lru_cache
from typing import NamedTuple

from tokentrail.extract.document import LONGEST_TITLE, Document, Heading
from tokentrail.extract.location import Location
from tokentrail.extract.standards import Standards

# Titles are cleaned, so their only blank is the space. `re` skips quickly to a literal first character.
_SEPARATOR = re.compile(r"( (?:[-–—|·•»«›/~]{1,2} |::? |[|｜] ?)|\| ?|｜ ?)")
_MASTHEAD = re.compile(
    r"""href=["'](?:https?://[^/"']+)?/?(?<!["'])["']|rel=["']home|site[-_]?(?:title|name)|blog[-_]?name""",
    re.I,
)
_WORD = re.compile(r"[^\W_]+")


@lru_cache(maxsize=64)
def letters(text: str) -> str:
    """What stays the same when a title is typeset another way."""
    return "".join(_WORD.findall(text.casefold()))


class Title(NamedTuple):
    text: str
    source: str
    heading: Heading | None = None
    """Where it stands in the page, if that is known."""


class Site:
    """The names that a site goes by."""

    def __init__(self, document: Document, standards: Standards, location: Location) -> None:
        declared = standards.site_names()
        # Some plug-ins give the page's whole title, which ends in the name, as the site's name.
        declared = [name for name in declared if name == declared[0] or not name.endswith(f" {declared[0]}")]
        mastheads = [
            heading.text
            for heading in document.h1
            if len(heading.text) < 80 and _MASTHEAD.search(heading.markup) and not location.is_home
        ]
        host = location.host.removeprefix("www.")
        names = [*declared, *(_SEPARATOR.split(name)[0] for name in declared), *mastheads, host]
        self._names = {name for name in map(letters, names + host.split(".")[:-1]) if len(name) > 1}

    def is_called(self, text: str) -> bool:
        name = letters(text)
        return name in self._names or name.removeprefix("the").removeprefix("www") in self._names

    def leads(self, title: str) -> bool:
        """As in "Example - news for everyone"."""
        return self.is_called(_SEPARATOR.split(title)[0])

    def is_named_in(self, text: str) -> bool:
        """Whether this is the name with few other words, as in "Example News"."""
        name = letters(text)
        return self.is_called(text) or any(
            (len(own) > 3 and own in name and len(name) <= len(own) + 16)
            or (len(name) > 3 and name in own and 2 * len(name) >= len(own))
            for own in self._names
        )


def declared_titles(document: Document, standards: Standards) -> list[Title]:
    chain = (
        (standards.meta("og:title"), "og:title"),
        (next(standards.linked("headline"), None), "json-ld:headline"),
        (standards.meta("title"), "meta:title"),
        (document.title, "title"),
        (standards.meta("twitter:title"), "twitter:title"),
    )
    return [Title(text[:LONGEST_TITLE], source) for text, source in chain if text]


def find_title(document: Document, standards: Standards, location: Location, site: Site) -> Title | None:
    declared = declared_titles(document, standards)
    if location.is_home and declared and not standards.is_article:
        return declared[0]  # The site's name is this page's title.
    headings = [h for h in document.h1 if len(h.text) <= LONGEST_TITLE and not site.is_called(h.text)]
    own = [title for title in declared if not site.is_called(title.text)]
    if not own:
        first_heading = headings[0] if headings and (standards.is_article or not declared) else None
        if heading := _heading_like(headings, location.path) or first_heading:
            return Title(heading.text, "h1", heading)
        return declared[0] if declared else None

    first = own[0]
    bare = _without_site(first.text, site)
    if heading := _heading_within(headings, own, site) or _heading_like(headings, bare):
        return Title(
            heading.text, first.source if heading.text == first.text else f"{first.source}+h1", heading
        )
    return first if bare == first.text else Title(bare, f"{first.source}-site")


def _heading_within(headings: list[Heading], titles: list[Title], site: Site) -> Heading | None:
    """The longest heading that makes up a good part of a declared title."""
    if not headings:
        return None
    wholes = [letters(_without_site(text, site)) for text in {title.text for title in titles}]
    # "Story | Name of the blog": a heading that is the title's short tail is the masthead.
    parts = _SEPARATOR.split(titles[0].text)
    tail = letters(parts[-1]) if len(parts) > 1 and len(parts[-1]) < len(parts[0]) else None
    for heading in sorted(headings, key=lambda heading: -len(heading.text)):
        part = letters(heading.text)
        within = part and any(part in whole and 3 * len(part) >= len(whole) for whole in wholes)
        if within and (part != tail or site.is_named_in(parts[0])) and not site.is_called(heading.text):
            return heading
    return None


def _heading_like(headings: list[Heading], title: str) -> Heading | None:
    """The heading that says much the same in other words: the title was written for search engines."""
    words = set(_WORD.findall(title.casefold()))
    for heading in headings:
        its_words = set(_WORD.findall(heading.text.casefold()))
        if len(words & its_words) >= max(2, min(len(words), len(its_words)) / 3):
            return heading
    return None


def _without_site(title: str, site: Site) -> str:
    parts = _SEPARATOR.split(title)  # Texts, with the separators between them.
    for index in range(2, len(parts), 2):
        if site.is_named_in(parts[index]) or site.is_called("".join(parts[index:])):
            return "".join(parts[: index - 1]).strip() or title
    if len(parts) > 1 and site.is_named_in(parts[0]):
        return "".join(parts[2:]).strip() or title
    lead, colon, rest = title.partition(": ")
    return rest if colon and site.is_called(lead) else title
