"""When a page was published. A wrong date is worse than none, so only articles are guessed at."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from propcache import cached_property

from tokentrail.extract.dates import calendar_day, find_dates, parse_date
from tokentrail.extract.document import Document, strip_tags
from tokentrail.extract.literal_search import Scan, decoded, holds_any, places
from tokentrail.extract.location import Location
from tokentrail.extract.standards import Standards
from tokentrail.extract.titles import Title

Dated = tuple[datetime | None, str]

_PUBLISHED_NAME = re.compile(
    r"publi(?:sh|cation)(?:ed)?[_.:-]?(?:date|time|at|on)|(?:date|first)[_.:-]?(?:publi|created|issued|posted)"
    r"|pub[_-]?(?:date|time)|(?:creat(?:ion|ed?)|release|display|post|article)[_.:-]?(?:date|time)"
    r"|(?:^|[.:-])(?:issued|created|published)$"
)
_URL_DAY = re.compile(
    r"(?<![0-9a-zA-Z])(20[0-3]\d|199\d)(?:([/_-])(\d\d?)\2(\d\d?)|/?(\d\d)/?(\d\d))(?![0-9a-zA-Z])"
)
_URL_MONTH = re.compile(r"/(20[0-3]\d|199\d)/(0[1-9]|1[0-2])/")
_LANGUAGE = re.compile(rb"""<html[^<>]{0,500}?lang=["']?([\w-]+)""", re.IGNORECASE)
_ITEMPROP = Scan(r"""(?<=["' =])datePublished""", "datePublished")
_DATE_ATTRIBUTE = re.compile(r"""\s(?:datetime|content|title)=["']([^"'<>]{6,60})""", re.IGNORECASE)
_TIME = Scan(
    r"""<(?:time|abbr|relative-time)(?>[^<>]{0,300}?\sdatetime=|[^<>]{0,300}?\stitle=)["']([^"'<>]{6,60}+)[^<>]{0,300}+>""",
    "<time",
    "<abbr",
    "<relative-time",
)
_DATE_CLASS = re.compile(
    rb"""class=["'](?>[^"'<>]{0,100}?(?:(?<![a-z])(?:date|datum|time|publi|posted|created|byline|meta)"""
    rb"|[a-z]Date|postdate|postmeta))[^<>]{0,300}+>"
)
_PUBLISHED_WORDS = re.compile(
    r"publi|posted|written|veröffentlicht|erstellt|geschrieben|verfasst|gepostet|datum|date:"
    r"|stand:|posté|pubblicat"
    r"|mise en ligne|geplaatst|опублик|发布|發布|发表|公開|投稿|입력|등록"
)
_UPDATED_WORDS = re.compile(
    r"updat|modifi|edited|aktualis|geändert|änderung|bearbeitet|mis à jour|actualiz|atualiz"
    r"|aggiorna|обновл|更新|수정"
)
_MASTHEAD = re.compile(rb"(?s:.*)</(?:nav|header)>")
# The rest of a line up to its full stop, or the next line where a tag has set the date apart.
_REST_OF_SENTENCE = re.compile(
    r"(?:\n(?=[a-z,.]))?[^\n]{0,200}?(?:(?<![A-Z])(?<![ap]\.m)[.!?][\"”]?(?:\n|$)|。)"
)
_WORD = re.compile(r"[\u3040-\u9fff]{2}|(?<!\w)[a-zà-ÿа-я]+")
_FEWEST_SENTENCE_WORDS = 5
_LONGEST_BYLINE = 130
_BEFORE_HEADLINE = 1500
_AFTER_HEADLINE = 8000
_ELEMENT = 500
_MOST_CANDIDATES = 12
_MOST_MARKUP = 600_000
_FEWEST_PARAGRAPHS = 5
_STORY_PATH = re.compile(r"\d{4}|[^\W_][-_+][^\W_]++[-_+][^\W_]|[?&](?:p|id)=\d")


def find_published(
    document: Document, standards: Standards, location: Location, title: Title | None
) -> tuple[datetime, str] | None:
    search = _Search(document, standards, location, title)
    return next(((moment, source) for moment, source in search.candidates() if moment), None)


class _Search:
    def __init__(
        self, document: Document, standards: Standards, location: Location, title: Title | None
    ) -> None:
        self._document = document
        self._markup = document.markup[:_MOST_MARKUP]
        self._standards = standards
        self._location = location
        self._title = title

    def candidates(self) -> Iterator[Dated]:
        yield from self._declared()
        if not self._looks_like_article():
            return
        # /2020/05/ in the address rules out the dates of comments and of other stories.
        month = _URL_MONTH.search(self._location.path)
        for moment, source in self._guessed():
            if moment and (not month or (moment.year, moment.month) == (int(month[1]), int(month[2]))):
                yield moment, source

    def _looks_like_article(self) -> bool:
        if self._standards.is_article or self._location.is_home:
            return self._standards.is_article
        markup = self._markup
        return bool(
            _STORY_PATH.search(self._location.path)
            or holds_any(markup, (b"<article", b"datePublished"))
            or len(places(markup, b"</p>", most=_FEWEST_PARAGRAPHS)) >= _FEWEST_PARAGRAPHS
        )

    @cached_property
    def _month_first(self) -> bool | None:
        found = _LANGUAGE.search(self._markup, 0, 3000)
        language = (
            (decoded(found[1]) if found else self._standards.meta("og:locale") or "")
            .lower()
            .replace("_", "-")
        )
        if language == "en-us" or (
            language == "en" and self._location.host.endswith((".com", ".gov", ".edu", ".org"))
        ):
            return True
        return None if language in ("", "en") else False

    def _parse(self, value: str | None) -> datetime | None:
        return parse_date(value, self._month_first) if value else None

    def _declared(self) -> Iterator[Dated]:
        standards = self._standards
        for value in standards.linked("datePublished"):
            yield self._parse(value), "json-ld:datePublished"
        yield self._parse(standards.meta("article:published_time")), "article:published_time"
        yield self._parse(standards.meta("itemprop:datepublished")), "itemprop"
        for name in standards.meta_names():
            if len(name) < 60 and _PUBLISHED_NAME.search(name):
                yield self._parse(standards.meta(name)), f"meta:{name}"
        for name in ("dateCreated", "uploadDate"):
            yield self._parse(next(standards.linked(name), None)), f"json-ld:{name}"

    def _guessed(self) -> Iterator[Dated]:
        yield from self._itemprop()
        in_url = self._in_url()
        if in_url:
            # The same day with its time is better than the day alone.
            times = (self._parse(decoded(found[1])) for found in islice(_TIME.all(self._markup), 3))
            yield next((t for t in times if t and t.date() == in_url.date()), None), "time"
            yield in_url, "url"
        yield from self._near_headline()
        yield from self._marked()

    def _in_url(self) -> datetime | None:
        found = _URL_DAY.search(self._location.path)
        return found and calendar_day(int(found[1]), int(found[3] or found[5]), int(found[4] or found[6]))

    def _itemprop(self) -> Iterator[Dated]:
        if found := _ITEMPROP.first(self._markup):
            start = self._markup.rfind(b"<", 0, found.start())
            element = self._markup[max(start, 0) : found.end() + 300]
            attribute = _DATE_ATTRIBUTE.search(decoded(element.partition(b">")[0]))
            yield self._parse(attribute and attribute[1]) or self._first_date(element), "itemprop"

    def _first_date(self, markup: bytes) -> datetime | None:
        text = " ".join(strip_tags(decoded(markup)).split())[:120]
        return next((day for day, _, _ in find_dates(text, self._month_first)), None)

    @cached_property
    def _headline_at(self) -> int | None:
        title = self._title
        if title is None:
            return None
        if title.heading:
            return title.heading.start
        markup = self._markup
        body = max(markup.find(b"</head>"), markup.find(b"</title>"), 0)
        for at in places(markup, title.text[:25].encode(), body):
            lead = markup[max(0, at - _ELEMENT) : at]
            if (tag := lead.rstrip()).endswith(b">"):
                return at - len(lead) + len(tag)
        return self._document.h1[-1].start if self._document.h1 else None

    def _near_headline(self) -> Iterator[Dated]:
        at = self._headline_at
        if at is None:
            return
        start = self._markup.find(b"<", max(0, at - _BEFORE_HEADLINE), at + 1)
        if start >= 0 and (masthead := _MASTHEAD.match(self._markup, start, at)):
            start = masthead.end()  # The date up there is today's.
        before = _bylines(self._markup[start:at]) if start >= 0 else ""
        text = before + "\n" + _bylines(self._markup[at : at + _AFTER_HEADLINE])
        headline_end = len(before) + len(self._title.text if self._title else "")
        scored = []
        for day, begin, end in islice(find_dates(text, self._month_first), _MOST_CANDIDATES):
            line_start, line_end = text.rfind("\n", 0, begin) + 1, text.find("\n", end)
            line = text[line_start : line_end if line_end >= 0 else None]
            lead = text[max(0, begin - 30) : begin].lower()
            distance = 3 * (len(before) - end) if end <= len(before) else begin - headline_end
            if distance < 0:
                continue  # The headline's own date is the date of what it tells.
            if _UPDATED_WORDS.search(lead):
                distance += 300
            elif _PUBLISHED_WORDS.search(lead):
                distance //= 3
            elif len(line) > _LONGEST_BYLINE or _is_in_sentence(text, line_start, begin, end):
                continue
            if distance < 700:
                is_time = line.startswith("\0")
                scored.append(
                    (
                        distance,
                        begin,
                        (is_time and self._parse(line[1:])) or day,
                        "time" if is_time else "text",
                    )
                )
        for _, _, moment, source in sorted(scored):
            yield moment, source

    def _marked(self) -> Iterator[Dated]:
        """The first thing after the headline that the markup calls a time or date."""
        at = self._headline_at or 0
        time = _TIME.first(self._markup, at)
        classes = _DATE_CLASS.finditer(self._markup, at, time.start() if time else len(self._markup))
        for found in islice(classes, _MOST_CANDIDATES):
            if not time or found.end() + _ELEMENT < time.start():
                yield self._first_date(self._markup[found.end() : found.end() + _ELEMENT]), "text"
        yield self._parse(decoded(time[1]) if time else None), "time"


def _is_in_sentence(text: str, line_start: int, begin: int, end: int) -> bool:
    """A byline is names and figures. A sentence has small words and a full stop, and dates what it tells of."""
    rest = _REST_OF_SENTENCE.match(text, end)
    if not rest:
        return False
    if begin == line_start and rest[0].startswith("\n"):
        line_start = text.rfind("\n", 0, max(0, begin - 1)) + 1
    sentence = text[line_start:begin] + rest[0]
    return len(_WORD.findall(sentence)) >= _FEWEST_SENTENCE_WORDS and not _PUBLISHED_WORDS.search(
        sentence.lower()
    )


def _bylines(markup: bytes) -> str:
    """Text with a line for each run between tags; a `<time>` gives its value, marked by a NUL."""
    marked = decoded(_TIME.pattern.sub(b"<br>\0\\1<br>", markup))
    runs = " ".join(strip_tags(marked, "\1").split()).split("\1")
    return "\n".join(filter(None, map(str.strip, runs)))
