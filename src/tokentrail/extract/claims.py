"""Which token a page presents as its own."""

import re
from functools import partial
from itertools import islice
from urllib.parse import unquote

from tokentrail.extract.candidates import candidates, candidates_in_markup, glued_candidates
from tokentrail.extract.document import Document, lines_of, strip_tags
from tokentrail.extract.evidence import Evidence
from tokentrail.extract.labels.layout import (
    NO_SECTION,
    Section,
    is_own_constant,
    is_own_link,
    label_of_markup,
    label_of_section,
)
from tokentrail.extract.labels.placeholders import has_placeholder
from tokentrail.extract.labels.prose import tells_of_another
from tokentrail.extract.labels.words import GAP, WORD, Label, offers_to_trade
from tokentrail.extract.scan import Scan, decoded, places
from tokentrail.model.claim import Claim

_MOST_WEIGHED = 30
_MOST_PLACES = 10
_MOST_LABELS = 200
_MOST_NAME_WORDS = 3
_REACH = 700
_SECTION_REACH = 2000
_ATTRIBUTE = re.compile(r"""([\w:-]{1,40})\s*=\s*(?:"([^"]*)|'([^']*)|([^\s"']*))$""")
_NAMES = re.compile(r"""\s(?:id|class|name|aria-label)=["']([^"']{1,80})""")
_ID = re.compile(r"""\sid=["']([^"']{1,80})""")
_TAG_NAME = re.compile(r"<(\w+)")
_TO_COPY = re.compile(r"copy|clip|^data-(?:address|text|value)\b|^title\b", re.IGNORECASE)
_NEIGHBOURS = re.compile(r"(</\w{1,10}>) ?(?=<\w)")
_OUTLINE = re.compile(rb"<h([2-4])[^<>]{0,300}+>((?s:.){0,200}?)</h[2-4]|</section|<footer|<h1")
_CLASS = re.compile(r"""class=["'][^"']{1,80}["']""")
_BUTTON = re.compile(r"btn|button|\bcta\b", re.IGNORECASE)
_TITLE_PARTS = re.compile(r"\s[-–—]\s|[|·•:(),]")
_LINE_COMMENT = re.compile(rb"""(?<![:"'`\\/])//""")
_CONSTANT = re.compile(r"""(?:(?:const|let|var)\s+(\w{1,40})\s*=|\b(ca|CA|contract\w{0,8})\s*:)\s*["'`]$""")
_TEMPLATE_CONSTANT = Scan(r"""(?:(?<=ADDRESS|ONTRACT)|(?<=MINT|GOES)|(?<=_CA))_HERE["'`]""", "_HERE")
_SLOT_LABEL = Scan(
    r"C\.?A\b|(?<![a-zA-Z.])ca ?:|(?i:(?<=[ck])ontra[ckt]|mint\b|ddress)|合|コ|컨|онтракт",
    *("CA", "C.A", "ca:", "ca :", "ontra", "ONTRA", "Mint", "mint", "MINT", "ddress", "DDRESS"),
    *("合约", "合約", "コントラクト", "컨트랙트", "онтракт"),
)
_SLOT_NAME = Scan(r"""="(?:ca|contract)(?![a-z])""", '="ca', '="contract')
_SLOT = re.compile(rb"""<(?:input[^<>]{0,200}?\svalue="([^"<>]{1,60})"|[^<>]{1,300}+>\s*+([^<]{1,60})<)""")
_FIELD = re.compile(r"""\svalue=["']([^"'<>]{1,60}+)["'][^<>]{0,300}+>""")


def read_mentions(document: Document, *, readable: bool) -> Claim:
    """For an article, which may tell of any token and presents none as its own."""
    found = candidates(document.markup)
    if not found:
        return Claim(readable=readable)
    evidence = Evidence()
    _kept(evidence, found)
    return evidence.claim(readable=readable)


def read_claim(document: Document, summary: str | None, host: str, *, readable: bool) -> Claim:
    markup, in_markup = candidates_in_markup(document.markup)
    glued = glued_candidates(markup)
    in_markup += [mints[0] for mints in glued]
    code = document.code
    in_code = candidates(code)
    if not in_markup and not in_code:
        return Claim(placeholder=readable and _has_empty_slot(document, summary), readable=readable)
    evidence = Evidence(_own_names(document, host))
    for address in _kept(evidence, in_markup)[:_MOST_WEIGHED]:
        for at in places(markup, address.encode())[:_MOST_PLACES]:
            _weigh(evidence, address, markup, at)
    for address in _kept(evidence, in_code)[:_MOST_WEIGHED]:
        for at in places(code, address.encode())[:_MOST_PLACES]:
            if _is_own_constant(code[max(0, at - _SECTION_REACH) : at], evidence.names):
                evidence.add_named(address, Label.MINT)
    _kept(evidence, [mints[-1] for mints in glued])
    return evidence.claim(lambda: _has_empty_slot(document, summary), readable=readable)


def _kept(evidence: Evidence, found: list[str]) -> list[str]:
    return [each for each in found if evidence.add_hidden(each)]


def _own_names(document: Document, host: str) -> frozenset[str]:
    """The short parts of the title, which are names and not slogans, and the host's first label."""
    names = {host.removeprefix("www.").partition(".")[0]}
    for part in _TITLE_PARTS.split((document.title or "").lower()):
        if len(words := WORD.findall(part)) <= _MOST_NAME_WORDS:
            names.update(words, ["".join(words)])
    return frozenset(names)


def _is_own_constant(before: bytes, names: frozenset[str]) -> bool:
    constant = _CONSTANT.search(decoded(before[-60:]))
    if not constant or not is_own_constant(constant[1] or constant[2], names):
        return False
    if before.rfind(b"/*") > before.rfind(b"*/") or _LINE_COMMENT.search(before, before.rfind(b"\n") + 1):
        return False
    # A property is whatever its object is, as in `rewardToken = {ca: ...}`.
    statement = decoded(before[-300:]).rpartition("{")[0].rpartition(";")[2].rpartition("\n")[2][-40:]
    return bool(constant[1]) or label_of_markup(statement) is not Label.ANOTHERS


def _has_empty_slot(document: Document, summary: str | None) -> bool:
    if _TEMPLATE_CONSTANT.first(document.code):
        return True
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
            slots.append(" ".join(strip_tags(piece).split()))
    return has_placeholder(" | and | ".join([summary or "", *slots]))


def _weigh(evidence: Evidence, address: str, markup: bytes, at: int) -> None:
    before = decoded(markup[max(0, at - _REACH) : at])
    rest = decoded(markup[at + len(address) : at + _REACH])
    section = _section(markup[max(0, at - _SECTION_REACH) : at])
    tag_start = max(before.rfind("<"), 0)
    tag = before[tag_start:]
    names = " ".join(_NAMES.findall(tag))
    attribute = _ATTRIBUTE.search(tag) if ">" not in tag else None
    if attribute is None or attribute[1].lower() == "value":
        lead, after = (before[:tag_start], "") if attribute else (before, _visible(f"<b>{rest}"))
        label = evidence.add_written(address, _visible(lead), after, section)
        if not names and not attribute:
            tag = before[-150:]
            names = " ".join(_NAMES.findall(tag)[-1:])
        # The box for a wallet often borrows the mint's class.
        if label is Label.SOMETHING_ELSE or _is_class_shared(tag, address, markup, at):
            names = " ".join(name for name in _ID.findall(tag) if name in names)
        if section.label is not Label.ANOTHERS and label_of_markup(names) is Label.MINT:
            evidence.add_named(address, Label.MINT)
        return
    name, value = attribute[1].lower(), strip_tags(attribute[2] or attribute[3] or attribute[4] or "")
    if name == "content":
        evidence.add_written(address, unquote(value), rest.partition('"')[0])
        return
    lead = _visible(before[:tag_start])
    text = _element_text(tag, rest)
    if name in ("href", "src") or "://" in value:
        if not tag.startswith("<img"):  # A logo is shown for any token.
            is_button = bool(_BUTTON.search(" ".join(_NAMES.findall(tag + rest.partition(">")[0]))))
            is_own = address in text or is_own_link(text, evidence.names, is_button=is_button)
            is_listed = section.label is Label.ANOTHERS
            refers = not is_own or is_listed or tells_of_another(lead.rpartition("\n")[2])
            evidence.add_link(address, unquote(value), refers=refers, sells=offers_to_trade(text))
    elif section.label is not Label.ANOTHERS:
        label = Label.NONE
        if (
            section.label is not Label.NOT_A_MINT
            and _TO_COPY.search(f"{name} {value}")
            and address not in text
        ):
            # What a button copies is named on it, or else before it.
            label = evidence.label(f"{lead}\n{text}")
            label = Label.MINT if label is Label.LIKELY else label
        named = label_of_markup(f"{names} {name} {value}")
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
                return Section(label, heading, partial(_visible, f"<b{decoded(before[found.end() :])}"))
    return NO_SECTION


def _is_class_shared(tag: str, address: str, markup: bytes, at: int) -> bool:
    near = markup[max(0, at - _SECTION_REACH) : at + _SECTION_REACH]
    return any(near.count(each.encode()) > near.count(address.encode()) for each in _CLASS.findall(tag)[-1:])


def _element_text(tag: str, rest: str) -> str:
    """The text of the element whose start tag begins with `tag` and goes on in `rest`."""
    name = _TAG_NAME.match(tag)
    if not name or name[1].lower() not in ("a", "button", "span", "div", "code", "p"):
        return ""
    return _visible(tag + rest.partition(f"</{name[1]}>")[0]).strip()


def _visible(before: str) -> str:
    """The text of markup that may begin inside a tag."""
    if before.find(">") < before.find("<"):
        before = before.partition(">")[2]
    marked = _NEIGHBOURS.sub("\\1\1", " ".join(before.split()))
    text = re.sub("  +", " ", lines_of(marked + "\0").removesuffix("\0"))
    return re.sub("[ \1]*\1 ?", GAP, re.sub("[ \1]*\n[\\s\1]*", "\n", text))
