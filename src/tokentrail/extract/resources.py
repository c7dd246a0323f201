"""The other files that make up a site: its own scripts and JSON, and the frame that is all of a page."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from ada_url import join_url

from tokentrail.extract.document import Document, clean_url
from tokentrail.extract.embeds import is_token_tool
from tokentrail.extract.literal_search import Scan, decoded
from tokentrail.extract.location import Location, locate
from tokentrail.extract.regex import regex

_MOST_NAMED = 200
_FRAME_TEXT = 300
_OWN_WORDS = regex(r"\w{32}|\b(?:CA|(?i:contract|buy))\b")
_SOURCE = regex(rb"""\s(?:src|href)\s*=\s*(?:"([^"]{1,2000})"|'([^']{1,2000})'|([^\s"'>]{1,2000}))""", re.I)
_PRELOAD = regex(rb"""modulepreload|as=["']?script""")
_FRAME = Scan(r"<(?i:i?frame)\s[^<>]{0,2000}", "<iframe", "<frame", "<IFRAME", "<FRAME")
_IMPORT = Scan(r"""(?:import|from)\s?\(?["'](\.{0,2}/[\w./-]{1,200}\.m?js)["']""", "import", "from")
_JSON = Scan(
    r"""(?:fetch|getJSON|\.get)\(\s*["'`]([\w./:-]{1,200}\.(?:json|txt))[?"'`]""",
    "fetch(",
    "getJSON(",
    ".get(",
)
_LIBRARY = regex(
    r"/(?:wp-includes|plugins|cdn-cgi|_vercel|node_modules)/"
    r"|/(?:jquery|polyfills?|framework|webpack|turbopack|bootstrap|gsap|swiper|three|tailwind|_\w+Manifest)\b[^/]*$",
    re.IGNORECASE,
)
_LIKELY = regex(r"(?:config|token|page|index|app|main|script|home)[^/]*$", re.IGNORECASE)


def own_scripts(document: Document, base: str, location: Location, read: Mapping[str, bytes]) -> list[str]:
    """The unread scripts and JSON files on the owner's domain that the document or a read script names.

    Well-known libraries are left out, and the files likeliest to hold the site's own words come first.
    """
    tags = [*document.script_attributes, *filter(_PRELOAD.search, document.links())]
    named = [*_sources(tags, base), *_named_in(document.code, base, base)]
    for url, code in read.items():
        named += _named_in(code, url, base)
    own = [
        url
        for url in dict.fromkeys(named)
        if url not in read
        and not _LIBRARY.search(url.partition("?")[0])
        and (place := locate(url))
        and place.owner == location.owner
    ]
    return sorted(own, key=lambda url: not _LIKELY.search(url))


def only_frame(document: Document, base: str) -> str | None:
    """The URL of the frame, if the page has nothing else to show. A chart is a part of a page, not a page."""
    if (text := document.short_text(_FRAME_TEXT)) is None:
        return None
    tags = [found[0] for found in islice(_FRAME.all(document.markup), _MOST_NAMED)]
    # Beside a frameset, any words are for browsers without frames.
    is_frameset = any(tag[:6].lower() == b"<frame" for tag in tags)
    if not is_frameset and (document.h1 or _OWN_WORDS.search(text)):
        return None
    # Tag managers put an invisible frame into most pages.
    shown = [tag for tag in tags if not is_token_tool(tag) and b"googletagmanager" not in tag]
    return next(_sources(shown, base), None)


def _sources(tags: Iterable[bytes], base: str) -> Iterator[str]:
    for found in islice(filter(None, map(_SOURCE.search, tags)), _MOST_NAMED):
        yield from _joined(base, clean_url(decoded(found[1] or found[2] or found[3])))


def _named_in(code: bytes, url: str, page_base: str) -> Iterator[str]:
    """A browser resolves an import against the script's URL, and a request against the page's."""
    for scan, base in ((_JSON, page_base), (_IMPORT, url)):
        for found in islice(scan.all(code), _MOST_NAMED):
            yield from _joined(base, decoded(found[1]))


def _joined(base: str, href: str | None) -> list[str]:
    try:
        url = join_url(base, href).partition("#")[0] if href else ""
    except ValueError:
        return []
    return [url] if url.startswith(("http://", "https://")) else []
