"""A token's link fields and description, as the list of values that become its entries."""

import re
from collections.abc import Iterator

from tokentrail.model.route import Route, Unparseable
from tokentrail.platforms.pasting import trim
from tokentrail.platforms.routing import ROUTERS, may_be_cut, route, split_links

MAX_ENTRIES = 16

LinkValue = tuple[str, str, Route | Unparseable]

_PLATFORM_HOSTS = "|".join(
    re.escape(host) for router in ROUTERS.values() for host in sorted(router.hosts) if "*" not in host
)
_IN_LINK = r"[^\s<>\"\u2000-\u2bff\u3000-\u303f\uff00-\uffef\U0001f000-\U0001faff]"
# Thai, Japanese, Chinese and Korean go on after a link with no space. A path or query that starts in them is whole.
_PROSE_GOES_ON = r"\.\.\.|(?<=[A-Za-z0-9])[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
# Case must count here, or the Kelvin sign among the symbols would shut out `k`.
_REST = rf"(?-i:(?={_IN_LINK})(?:(?!\.\.\.)[!#-;=@-~])*+(?:(?!{_PROSE_GOES_ON}){_IN_LINK}+)?)"
# A bare domain in prose is more often a mention ("live on pump.fun") or a missing space than a link.
_IN_PROSE = re.compile(
    rf"(?:https?://|(?<![\w.@/-])(?:www\.|(?:{_PLATFORM_HOSTS})/)){_REST}"
    rf"|\b(?:web|website|site)\s?:\s*(?P<labelled>[\w-]+\.{_REST})",
    re.IGNORECASE,
)
_MAY_HOLD_LINK = re.compile(r"\.\w|://").search


def link_values(links: list[tuple[str, str]], description: str | None) -> list[LinkValue]:
    """(field, raw value, route) for each link. A field that names one target twice gives it once."""
    values: dict[tuple[str, str], LinkValue] = {}
    for field, raw, found in _candidates(links, description):
        values.setdefault((field, found.target or raw), (field, raw, found))
        if len(values) == MAX_ENTRIES:
            break
    return list(values.values())


def urls_in_text(text: str) -> Iterator[tuple[str, Route]]:
    """The links in a piece of prose, each as typed and as routed."""
    if _MAY_HOLD_LINK(text):
        for match in _IN_PROSE.finditer(text):
            link = trim(match["labelled"] or match[0])
            links = split_links(link)
            if text.startswith(("...", "…"), match.end()):
                # The ellipsis may have cut a post's id. Otherwise it is the sentence's, and no part of the link.
                raw, found = links[-1]
                if may_be_cut(found) and not may_be_cut(cut := route(f"{raw}…")):
                    links[-1] = f"{raw}…", cut
            yield from ((raw, found) for raw, found in links if isinstance(found, Route))


def _candidates(links: list[tuple[str, str]], description: str | None) -> Iterator[LinkValue]:
    for field, value in links:
        if value and not value.isspace():
            for raw, found in split_links(value, field):
                yield field, raw, found
    if description:
        for raw, found in urls_in_text(description):
            yield "description", raw, found
