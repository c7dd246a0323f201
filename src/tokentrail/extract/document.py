"""A page's source, cut into the parts that the reader looks at.

No tree of the whole page is built. That alone would cost as much as all the rest, and HTML's tree
construction is quadratic in nesting, in a tag's attributes and in unclosed formatting tags, so a small
hostile page could hold a core for minutes. Linear scans find the few tags that matter, and the HTML parser
sees only those. Every pattern here is possessive and accepts the end of input, so none scans twice.

The parts stay UTF-8 bytes, and only the pieces that are used become text.
"""

import re
from codecs import BOM_UTF8
from html import unescape
from itertools import compress, filterfalse, islice
from typing import NamedTuple

from propcache import cached_property
from selectolax.lexbor import LexborHTMLParser
from stringzilla import rfind
from w3lib.encoding import html_encoding, html_to_unicode

from tokentrail.extract.labels.vocabulary import GAP, OF_TOKENS
from tokentrail.extract.literal_search import Scan, decoded, holds_any

LONGEST_TITLE = 500
"""Limit: the characters that are kept of a page's title."""
_MOST_BYTES = 4 * 1024 * 1024
"""Limit: the bytes of a page that `read_page` reads. Its time is linear in the page's size, whatever the
nesting.
"""
_MOST_TAGS = 1000
"""Limit: the meta and link tags that are read of a page."""
_LONGEST_TAG = 16_000
"""Limit: the bytes in one meta or link tag that is read."""
_MOST_TAG_BYTES = 300_000
_MOST_SENTENCES = 200
_MOST_HEADINGS = 12
_LONGEST_HEADING = 4000
_LONGEST_SNIPPET = 4000
_MOST_TEXT_MARKUP = 400_000

_ATTRIBUTES = r"""[^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+'|)[^>=]*+)*+"""
_FLAGS = re.IGNORECASE | re.ASCII


def _until(ending: str) -> str:
    return rf"[^<]*+(?:<(?!{ending})[^<]*+)*+"


_PARTS = re.compile(
    (
        # The first three letters turn most tags away at once.
        r"<(?=[smlbSMLB!][ceitvaCEITVA-][rtnygsRTNYGS-])(?:"
        # Kept whole, so that a `<script>` inside a description opens nothing.
        rf"(?<=(<))((?i:meta|link|base)\s{_ATTRIBUTES}>?)"
        # Only names ignore case, which is slower.
        rf"|(?i:script)(?=[\s>])(([^<>]*+){_until('/(?i:script)')})(?:</[^>]*+>?)?"
        rf"|(?i:style)(?=[\s>]){_until('/(?i:style)')}(?:</[^>]*+>?)?"
        # A block closes a drawing that was left open, as it does in a browser.
        rf"|(?i:svg)(?=[\s>]){_until('(?i:/svg|/?div|/a>|p[ >]|h[1-6]|meta |script)')}(?i:</svg>)?"
        r"|!--(?:-?>|[^-]*+(?:-(?!-!?>)[^-]*+)*+(?:--!?>)?)"
        r")"
    ).encode()
)
_UNREAD_META = re.compile(
    rb'meta (?:name|property)="(?:viewport|robots|generator|theme-|msapplication|apple-|google|fb:|al:'
    rb"|twitter:(?:card|site|creator|label|data|app|url)|og:image:(?:width|height|type|alt))"
)
"""A third of all meta tags, which it saves time not to parse."""
_READ_LINK = re.compile(rb"canonical|application/(?:rss|atom|[^>]{0,20}oembed)")
"""Most links are to styles and icons."""
_LINKED_DATA = re.compile(rb"/(?i:ld(?:\+|&#x2b;|&#43;)json)")
_TITLE = re.compile(rf"<title(?:\s[^<>]*+)?>({_until('/title|/head|body')})".encode(), _FLAGS)
_H1 = Scan(rf"<[hH]1(?=[\s>]){_ATTRIBUTES}>?({_until('/?[hH][1-6]')})", "<h1", "<H1")
_TAG = re.compile(rf"<[a-zA-Z/!?]{_ATTRIBUTES}>?")
_BLOCK = re.compile(r"<(?=/?(?:div|p|br|li|tr|h[1-6]|section|header|footer|nav|button|dt)[\s/>])", _FLAGS)
_NOT_BODY = re.compile(
    rf"<(?:title[\s>]{_until('/title|/head|body')}|noscript[\s>]{_until('/noscript')})",
    _FLAGS,
)
_SENTENCE = re.compile(rb'>\s*+[^<>="]{15,2000}+(?=<)')
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\ufeff\ud800-\udfff]")
_HUGE_REFERENCE = re.compile(r"&#\d{10,}")
_NEIGHBOURS = re.compile(r"(</\w{1,10}>) ?(?=<\w)")
_BARE_AMPERSAND = re.compile(r"&(?!amp;|#\w{1,8};)")

Attributes = dict[str, str | None]


def clean(text: str | None) -> str | None:
    """One line of text with its entities decoded, or None. Publishers often escape twice."""
    if not text:
        return None
    text = _decode(text)
    if text.isprintable() and "  " not in text:  # The space is the only blank that counts as printable.
        return text.strip() or None
    text = " ".join(text.split())
    return (text if text.isprintable() else _CONTROLS.sub("", text).strip()) or None


def clean_url(text: str) -> str | None:
    """As `clean`, but `&region=` is a parameter and not the entity `&reg`."""
    return clean(_BARE_AMPERSAND.sub("&amp;", text) if "&" in text else text)


def _decode(text: str) -> str:
    # `unescape` raises on a number too long for `int`.
    return unescape(_HUGE_REFERENCE.sub("", text)) if "&" in text else text


def strip_tags(markup: str, separator: str = " ") -> str:
    return _decode(_TAG.sub(separator, markup))


def lines_of(markup: str, separator: str = " ") -> str:
    """The text of a piece of markup, with a line for each block."""
    return strip_tags(_BLOCK.sub("\n<", " ".join(markup.split())), separator)


def visible_text(markup: str) -> str:
    """As `lines_of`, with a `GAP` between neighbouring elements. The markup may begin inside a tag."""
    if markup.find(">") < markup.find("<"):
        markup = markup.partition(">")[2]
    marked = _NEIGHBOURS.sub("\\1\1", " ".join(markup.split()))
    text = re.sub("  +", " ", lines_of(marked + "\0").removesuffix("\0"))
    return re.sub("[ \1]*\1 ?", GAP, re.sub("[ \1]*\n[\\s\1]*", "\n", text))


class Heading(NamedTuple):
    text: str
    start: int
    end: int
    markup: str


class Document:
    def __init__(self, body: bytes, content_type: str | None) -> None:
        source = body[:_MOST_BYTES]
        if source[-5:].lower() == b"<meta":
            source += b">"  # w3lib 2.6.0 panics on input that ends there.
        if html_encoding(content_type, source) != "utf-8":
            source = html_to_unicode(content_type, source)[1].encode()
        self.source = source
        # By fives: other markup, "<", a declaration, a script, that script's attributes.
        parts = _PARTS.split(source.removeprefix(BOM_UTF8))
        self._declarations: list[bytes] = list(filter(None, parts[2::5]))
        self.scripts: list[bytes] = list(filter(None, parts[3::5]))
        """Each from just after `<script`: its attributes, then its code."""
        self.script_attributes: list[bytes] = list(compress(parts[4::5], parts[3::5]))
        self.linked_data = list(compress(self.scripts, map(_LINKED_DATA.search, self.script_attributes)))
        """The scripts that hold JSON-LD."""
        del parts[4::5], parts[3::4]
        self.markup = b"".join(filter(None, parts))
        """The source without scripts, styles, drawings and comments."""

    @cached_property
    def code(self) -> bytes:
        return b"\n".join(self.scripts)

    @cached_property
    def snippets(self) -> bytes:
        """The short scripts, such as vendors give out. Long scripts are bundles and data."""
        return b"\n".join([script for script in self.scripts if len(script) <= _LONGEST_SNIPPET])

    @cached_property
    def speaks_of_tokens(self) -> bool:
        return holds_any(self.markup, OF_TOKENS)

    def links(self) -> list[bytes]:
        return [tag for tag in self._declarations if tag[0] in b"lL"]

    def declarations(self) -> list[tuple[str | None, Attributes]]:
        """The name and attributes of the meta, base and link tags that can describe the page."""
        tags = [
            tag
            for tag in filterfalse(_UNREAD_META.match, self._declarations)
            if len(tag) <= _LONGEST_TAG and (tag[0] not in b"lL" or _READ_LINK.search(tag.lower()))
        ]
        body = LexborHTMLParser(decoded(b"<".join([b"<body>", *tags[:_MOST_TAGS]])[:_MOST_TAG_BYTES])).body
        return [(node.tag, node.attributes) for node in body.iter()] if body else []

    @cached_property
    def title(self) -> str | None:
        found = _TITLE.search(self.markup)
        text = clean(decoded(found[1][:_LONGEST_HEADING])) if found else None
        return text and text[:LONGEST_TITLE]

    @cached_property
    def h1(self) -> list[Heading]:
        headings = []
        for found in islice(_H1.all(self.markup), _MOST_HEADINGS):
            if len(found[0]) <= _LONGEST_HEADING:
                inner = decoded(found[1])
                if text := clean(lines_of(inner, "") if "<" in inner else inner):
                    headings.append(Heading(text, found.start(), found.end(), decoded(found[0])))
        return headings

    @cached_property
    def text(self) -> str:
        """What a reader sees, on one line. Of a very long page, its start and end."""
        markup, half = self.markup, _MOST_TEXT_MARKUP // 2
        if len(markup) > _MOST_TEXT_MARKUP:
            markup = markup[:half] + b"\"'>" + markup[-half:]
        return " ".join(strip_tags(_NOT_BODY.sub("", decoded(markup))).split())

    def is_in_noscript(self, at: int) -> bool:
        last = rfind(self.markup, b"noscript", 0, at)
        return last > 0 and self.markup.startswith(b"<", last - 1)

    def short_text(self, most: int) -> str | None:
        """The text, if it has no more than `most` characters. A long page is known as such at little cost."""
        if "text" not in self.__dict__:
            length = 0
            for run in islice(_SENTENCE.finditer(self.markup, len(self.markup) // 3), _MOST_SENTENCES):
                length += len(" ".join(decoded(run[0]).split()))
                if length > 2 * most:
                    if not self.is_in_noscript(run.end()):
                        return None
                    break
        return self.text if len(self.text) <= most else None
