"""The archive's copies of a token's site, as text, each with what changed since the copy before."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from difflib import SequenceMatcher
from typing import NamedTuple

from tokentrail.extract.document import Document, clean, lines_of
from tokentrail.net.evidence_archive import Capture, EvidenceArchive
from tokentrail.query.answers import Card

_MOST_COPIES = 30
_MOST_LINES, _LONGEST_LINE, _MOST_MARKUP = 300, 1000, 400_000


class SiteCopy(NamedTuple):
    url: str
    at: datetime
    status: int
    lines: list[str]
    """What a reader sees without scripts."""
    cut: bool
    """The page has more text than `lines`."""
    changes: list[tuple[str, str]] | None
    """Lines that were `removed` or `added`. None for an address's first copy."""


class SiteCopies(NamedTuple):
    shown: list[SiteCopy]
    """Oldest first. Of very many, the first and the latest."""
    total: int


def archive_keys(card: Card, *, sites_only: bool = False) -> set[str]:
    entries = [each for each in card.entries if not sites_only or each.source_type == "web_site"]
    return {key for each in entries for key in (each.target, each.origin, each.url) if key}


def captures_of(archive: EvidenceArchive, keys: set[str], until: datetime) -> list[Capture]:
    """Oldest first. It blocks."""
    return [each for each in archive.find(*keys) if each.at <= until] if keys else []


def site_copies(archive: EvidenceArchive, card: Card) -> SiteCopies:
    captures = captures_of(archive, archive_keys(card, sites_only=True), card.as_of)
    pages = [each for each in captures if not _is_script(each)]
    chosen = pages[:1] + pages[1:][1 - _MOST_COPIES :]
    return SiteCopies(list(_compared(chosen)), len(pages))


def _compared(pages: Iterable[Capture]) -> Iterator[SiteCopy]:
    latest: dict[str, list[str]] = {}
    for page in pages:
        every, before = _text(page), latest.get(page.url)
        lines = latest[page.url] = [line[:_LONGEST_LINE] for line in every[:_MOST_LINES]]
        changes = None if before is None else list(_changes(before, lines))
        yield SiteCopy(page.url, page.at, page.status, lines, lines != every, changes)


def _changes(before: list[str], after: list[str]) -> Iterator[tuple[str, str]]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            yield from (("removed", line) for line in before[start:end])
            yield from (("added", line) for line in after[new_start:new_end])


def _text(page: Capture) -> list[str]:
    if 300 <= page.status < 400 and (location := page.headers.get("location")):
        return [f"Leads to {location}"]
    markup = Document(page.body, page.headers.get("content-type")).markup[:_MOST_MARKUP]
    return list(filter(None, map(clean, lines_of(markup.decode(errors="replace")).splitlines())))


def _is_script(capture: Capture) -> bool:
    """The file that gave a verdict is archived with the page."""
    content_type = capture.headers.get("content-type", "").lower()
    return "script" in content_type or "json" in content_type
