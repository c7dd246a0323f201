"""Which token a page presents as its own."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from msgspec.structs import replace

from tokentrail.extract.address_candidates import (
    candidates,
    candidates_in_markup,
    candidates_in_story,
    glued_candidates,
)
from tokentrail.extract.claim_evidence import Evidence
from tokentrail.extract.document import Document, strip_tags, visible_text
from tokentrail.extract.labels.layout import (
    NO_SECTION,
    Section,
    is_own_link,
    label_of_markup,
    label_of_section,
)
from tokentrail.extract.labels.placeholders import has_placeholder
from tokentrail.extract.labels.prose import tells_of_another, warns_of
from tokentrail.extract.labels.vocabulary import OF_TOKENS, TICKER, WORD, Label, offers_to_trade
from tokentrail.extract.literal_search import Scan, decoded, holds_any, places
from tokentrail.extract.location import Location
from tokentrail.extract.regex import regex
from tokentrail.extract.scripts import Script
from tokentrail.extract.visibility import Visibility
from tokentrail.model.claim import SLOT, Claim

_MOST_WEIGHED = 30
_MOST_PLACES = 10
_MOST_LABELS = 200
_MOST_NAME_WORDS = 3
_REACH = 700
_SECTION_REACH = 2000
_ATTRIBUTE = regex(r"""([\w:-]{1,40})\s*=\s*(?:"([^"]*)|'([^']*)|([^\s"']*))$""")
_NAMES = regex(r"""\s(?:id|class|name|aria-label)=["']([^"']{1,80})""")
_ID = regex(r"""\sid=["']([^"']{1,80})""")
_TAG_NAME = regex(r"<(\w+)")
_TO_COPY = regex(r"copy|clip|^data-(?:address|text|value)\b|^title\b", re.IGNORECASE)
_OUTLINE = regex(rb"<h([2-4])[^<>]{0,300}+>((?s:.){0,200}?)</h[2-4]|</section|<footer|<h1")
_CLASS = regex(r"""class=["'][^"']{1,80}["']""")
_READ_ONLY = regex(r"\s(?:readonly|disabled)\b", re.IGNORECASE)
_COMMAND = regex(r"\$ \w|/\w|(?:npx|curl|python) ")
_BUTTON = regex(r"btn|button|\bcta\b", re.IGNORECASE)
_TITLE_PARTS = regex(r"\s[-–—]\s|[|·•:(),]")
_SLOT_LABEL = Scan(
    r"(?<![a-zA-Z])C\.?A\b|(?<![a-zA-Z.])ca ?:|(?i:(?<=[ck])ontra[ckt]|\bmint\b|(?<=oke)n address)|合|コ|컨|онтракт",
    *(
        "CA",
        "C.A",
        "ca:",
        "ca :",
        "ontra",
        "ONTRA",
        "Mint",
        "mint",
        "MINT",
        "n address",
        "n Address",
        "N ADDRESS",
    ),
    *("合约", "合約", "コントラクト", "컨트랙트", "онтракт"),
)
_CROSSES = Scan(r"(?<=>)(?:x{8,50}|X{8,50})(?:pump)?\s*<", "xxxxxxxx", "XXXXXXXX")
_SLOT_NAME = Scan(r"""="(?:ca|contract)(?:[-_]?(?i:address|text|value|box))?[" ]""", '="ca', '="contract')
_SLOT = regex(rb"""<(?:input[^<>]{0,200}?\svalue="([^"<>]{1,60})"|[^<>]{1,300}+>\s*+([^<]{1,60})<)""")
_CONTRACT_WORDS = (b">CA<", b"CA:", b"ontract", b"ONTRACT")
_FIELD = regex(r"""\svalue=["']([^"'<>]{1,60}+)["'][^<>]{0,300}+>""")


class SiteClaim(NamedTuple):
    claim: Claim
    is_settled: bool = False
    """Whether the site names its mint so plainly that no further script could change the verdict."""


def read_mentions(document: Document, url: str, *, readable: bool) -> Claim:
    """For an article, which may tell of any token and presents none as its own."""
    found = candidates_in_story(document.markup)
    if not found:
        return Claim(readable=readable)
    evidence = Evidence()
    _kept(evidence, [each for each in found if each not in url.partition("?")[2]])
    return evidence.claim(readable=readable)


def read_claim(
    document: Document,
    summary: str | None,
    url: str,
    location: Location,
    files: Mapping[str, bytes],
    *,
    may_have_slot: bool,
) -> SiteClaim:
    """`url` is the page's as it was requested, and `files` are its scripts and JSON by URL."""
    markup, in_markup = candidates_in_markup(document.markup)
    glued = glued_candidates(markup)
    in_markup += [mints[0] for mints in glued]
    scripts = [Script(document.code), *(Script(code, name) for name, code in files.items())]
    found_in: dict[str, str] = {}

    def has_empty_slot(*, loading: bool = True) -> bool:
        if _has_empty_slot(document, summary, loading=loading):
            return True
        for script in scripts:
            of_tokens = document.speaks_of_tokens or holds_any(script.code, OF_TOKENS)
            if script.has_empty_slot(of_tokens=of_tokens, loading=loading):
                if script.url:
                    found_in[SLOT] = script.url
                return True
        return False

    def unless_loading(claim: Claim) -> Claim:
        """A script may replace "CA: Loading…" with a server's answer, which is not seen here."""
        runs_code = len(document.scripts) > len(document.linked_data)
        if claim.placeholder and runs_code and not has_empty_slot(loading=False):
            return replace(claim, placeholder=False, readable=False)
        return claim

    if not in_markup and not any(script.addresses for script in scripts):
        return SiteClaim(
            unless_loading(Claim(placeholder=may_have_slot and has_empty_slot(), found_in=found_in))
        )

    evidence = Evidence(_own_names(document, location.host))
    page = _Markup(document, markup, unquote_plus(url), evidence)
    for address in _kept(evidence, in_markup)[:_MOST_WEIGHED]:
        page.weigh(address)
    in_document = {*in_markup, *scripts[0].addresses}
    has_label = holds_any(markup, _CONTRACT_WORDS) or any(script.has_label for script in scripts)
    # A token list must not use up the room for addresses before the site's own file is reached.
    for script in sorted(scripts, key=lambda script: len(script.addresses)):
        kept, earlier = _kept(evidence, script.addresses), set(evidence.supported)
        script.weigh(evidence, [each for each in kept if each not in page.url], site_has_label=has_label)
        if script.url:
            found_in = {each: script.url for each in kept if each not in in_document} | found_in
            found_in |= dict.fromkeys(set(evidence.supported) - earlier, script.url)
    page.shown.update(_kept(evidence, [mints[-1] for mints in glued if mints[0] in page.shown]))

    claim = unless_loading(evidence.claim(has_empty_slot))
    if evidence.has_labelled:
        shown = [each for each in claim.addresses if each in page.shown or page.abbreviates(each)]
        # A template's old CA may stand in the markup, and be replaced before anyone reads it.
        is_replaced = any(
            any(evidence.is_named(each) and each not in shown for each in script.addresses)
            and script.fills(page.names_around(claim.presented))
            for script in scripts
        )
        return SiteClaim(replace(claim, addresses=tuple(shown), readable=not is_replaced), is_settled=True)
    claim = replace(claim, found_in=found_in)
    # A page for the token in its URL may be a launchpad's, whose scripts are about the launchpad's own token.
    asked = {*candidates(page.url.encode())} - page.shown - {*claim.presented}
    if asked and claim.presented and (asked & in_document or claim.presented[0] in found_in):
        others = tuple(each for each in claim.addresses if each not in asked)
        return SiteClaim(replace(claim, addresses=others, readable=False), is_settled=True)
    return SiteClaim(claim, any(map(evidence.is_named, claim.presented)))


def _kept(evidence: Evidence, found: list[str]) -> list[str]:
    return [each for each in found if evidence.add_hidden(each)]


def _own_names(document: Document, host: str) -> frozenset[str]:
    """The short parts of the title, which are names and not slogans, and the host's first label.

    The tickers in the title and the first heading keep their `$`.
    """
    names = {host.removeprefix("www.").partition(".")[0]}
    for part in _TITLE_PARTS.split((document.title or "").lower()):
        if len(words := WORD.findall(part)) <= _MOST_NAME_WORDS:
            names.update(words, ["".join(words)])
    headings = " ".join([document.title or "", *(each.text for each in document.h1[:1])])
    return frozenset(names.union(f"${each}" for each in TICKER.findall(headings.lower()) if each != "sol"))


def _has_empty_slot(document: Document, summary: str | None, *, loading: bool) -> bool:
    markup = document.markup
    slots = []
    for name in islice(_SLOT_NAME.all(markup), _MOST_WEIGHED):
        if slot := _SLOT.match(markup, markup.rfind(b"<", max(0, name.start() - 200), name.start())):
            slots.append(f"CA: {decoded(slot[1] or slot[2])}")
    # The text is taken only around a label, as all of it would cost more than the rest of the reading.
    end = 0
    for label in islice(_SLOT_LABEL.all(markup), _MOST_LABELS):
        if label.end() + _REACH // 2 > end:
            end = label.end() + _REACH
            start = markup.rfind(b"<", max(0, label.start() - _REACH), label.start())
            piece = _FIELD.sub(r">\1 ", decoded(markup[start if start >= 0 else label.start() : end]))
            slots.append(visible_text(piece))
    if slots and _CROSSES.first(markup):
        return True
    text = "\n| and |\n".join([summary or "", *slots])
    return has_placeholder(text, of_tokens=document.speaks_of_tokens, loading=loading)


class _Markup:
    """Weighs the places where the markup has an address, and notes the addresses that a reader sees."""

    def __init__(self, document: Document, markup: bytes, url: str, evidence: Evidence) -> None:
        self.url = url
        self.shown: set[str] = set()
        self._markup = markup
        self._document = document
        self._evidence = evidence
        self._visibility = Visibility(document, markup)

    def weigh(self, address: str) -> None:
        markup = self._markup
        for at in places(markup, address.encode())[:_MOST_PLACES]:
            before = decoded(markup[max(0, at - _REACH) : at])
            if self._is_echo(address, before):
                continue
            rest = decoded(markup[at + len(address) : at + _REACH])
            section = _section(markup[max(0, at - _SECTION_REACH) : at])
            tag = before[max(before.rfind("<"), 0) :]
            attribute = _ATTRIBUTE.search(tag) if ">" not in tag else None
            if attribute is None or attribute[1].lower() == "value":
                self._weigh_written(address, at, before, tag if attribute else "", rest, section)
            else:
                self._weigh_attribute(address, at, before.removesuffix(tag), attribute, rest, section)

    def abbreviates(self, address: str) -> bool:
        """Whether the text shows it as "7GCi…W2hr", as a site with two tokens may show its second."""
        short = rf"{address[:3]}\w{{0,12}} ?(?:\.{{2,}}|…) ?\w{{0,12}}{address[-3:]}"
        if address in self.url:  # "Referred by 7GCi…W2hr" is an echo.
            return False
        return address[:3].encode() in self._markup and bool(re.search(short, self._document.text))

    def names_around(self, addresses: Iterable[str]) -> Iterator[str]:
        """The ids and classes of the elements whose text or value is one of these."""
        for address in addresses:
            for at in places(self._markup, address.encode())[:_MOST_PLACES]:
                tag = decoded(self._markup[max(0, at - _REACH) : at]).rpartition("<")[2]
                yield from " ".join(_NAMES.findall(tag)).split()

    def _is_echo(self, address: str, before: str) -> bool:
        """Whether the page repeats a piece of its URL here, as a search box or a link to itself does."""
        lead, found, _ = self.url.partition(address)
        return bool(found) and unquote_plus(strip_tags(before[-60:])).endswith(lead[-3:])

    def _weigh_written(
        self, address: str, at: int, before: str, field: str, rest: str, section: Section
    ) -> None:
        """In the text, or as the value of the input whose tag begins with `field`."""
        evidence, shown = self._evidence, not self._visibility.hides(at)
        lead, after = visible_text(before.removesuffix(field)), "" if field else visible_text(f"<b>{rest}")
        is_sample = self._is_quoted(at, lead)
        label = Label.NONE if is_sample else evidence.add_written(address, lead, after, section, shown=shown)
        # A search page shows whatever its URL asks for, but never calls that its contract.
        is_warned_of = label is Label.ANOTHERS and warns_of(lead, after)
        if shown and not is_warned_of and (address not in self.url or label is Label.MINT):
            self.shown.add(address)
        if is_sample:
            return
        tag = before[max(before.rfind("<"), 0) :]
        names = " ".join(_NAMES.findall(tag))
        if not names and not field:
            tag = before[-150:]
            names = " ".join(_NAMES.findall(tag)[-1:])
        # The box for a wallet often borrows the mint's class.
        if label is Label.SOMETHING_ELSE or _is_class_shared(tag, address, self._markup, at):
            names = " ".join(name for name in _ID.findall(tag) if name in names)
        if section.label is not Label.ANOTHERS and label_of_markup(names) is Label.MINT:
            evidence.add_named(address, Label.MINT)

    def _is_quoted(self, at: int, lead: str) -> bool:
        """Whether it stands in a code sample, an embedded post or a menu of tokens, or is struck out."""
        around = self._visibility.elements(at)
        if "pre" in around:
            line = lead.rpartition("\n")[2].strip()
            is_argument = bool(_COMMAND.match(line)) and self._evidence.label(lead) is not Label.MINT
            return is_argument or lead.endswith(('"', "'", "/", "="))
        is_post = (
            "blockquote" in around and b"twitter-tweet" in self._markup[max(0, at - _SECTION_REACH) : at]
        )
        return is_post or bool(around & {"option", "del"}) or ("code" in around and lead.endswith(('"', "'")))

    def _weigh_attribute(
        self, address: str, at: int, before: str, attribute: re.Match[str], rest: str, section: Section
    ) -> None:
        evidence, tag = self._evidence, attribute.string
        name, value = attribute[1].lower(), strip_tags(attribute[2] or attribute[3] or attribute[4] or "")
        if name == "placeholder" and not _READ_ONLY.search(tag + rest.partition(">")[0]):
            evidence.add_reference(address)  # an example of what to type
            return
        if name == "content":
            evidence.add_written(address, unquote(value), rest.partition('"')[0], shown=False)
            return
        lead, text = visible_text(before), _element_text(tag, rest)
        if name in ("href", "src") or "://" in value:
            if not tag.startswith("<img"):  # A logo is shown for any token.
                is_button = bool(_BUTTON.search(" ".join(_NAMES.findall(tag + rest.partition(">")[0]))))
                is_own = address in text or is_own_link(text, evidence.names, is_button=is_button)
                is_listed = section.label is Label.ANOTHERS
                refers = not is_own or is_listed or tells_of_another(lead.rpartition("\n")[2])
                evidence.add_link(address, unquote(value), refers=refers, sells=offers_to_trade(text))
                # A visitor who presses "Buy" gets this token, whatever else the page says.
                if offers_to_trade(text) and address not in self.url and not self._visibility.hides(at):
                    self.shown.add(address)
        elif section.label is not Label.ANOTHERS:
            label = Label.NONE
            is_copied = _TO_COPY.search(f"{name} {value}") and address not in text
            if is_copied and section.label is not Label.NOT_A_MINT:
                # What a button copies is named on it, or else before it.
                label = evidence.label(f"{lead}\n{text}")
            named = label_of_markup(f"{' '.join(_NAMES.findall(tag))} {name} {value}")
            if label in (Label.MINT, Label.NONE) and named is not Label.ANOTHERS:
                evidence.add_named(address, label if named is Label.NONE else named)


def _section(before: bytes) -> Section:
    """What the headings over this place say, the nearest first."""
    level = b"9"
    for found in reversed([*_OUTLINE.finditer(before)]):
        if not found[1]:
            break
        if found[1] < level:
            level = found[1]
            heading = strip_tags(decoded(found[2]))
            if (label := label_of_section(heading)) is not Label.NONE:
                return Section(label, heading, partial(visible_text, f"<b{decoded(before[found.end() :])}"))
    return NO_SECTION


def _is_class_shared(tag: str, address: str, markup: bytes, at: int) -> bool:
    near = markup[max(0, at - _SECTION_REACH) : at + _SECTION_REACH]
    return any(near.count(each.encode()) > near.count(address.encode()) for each in _CLASS.findall(tag)[-1:])


def _element_text(tag: str, rest: str) -> str:
    """The text of the element whose start tag begins with `tag` and goes on in `rest`."""
    name = _TAG_NAME.match(tag)
    if not name or name[1].lower() not in ("a", "button", "span", "div", "code", "p"):
        return ""
    return visible_text(tag + rest.partition(f"</{name[1]}>")[0]).strip()
