"""What a script or JSON file says of the addresses in it. Nothing is run: only names and strings are read.

Bundles hold program ids, pools, token lists and examples too, so an address needs the same evidence as on a page.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from urllib.parse import unquote

from propcache import cached_property

from tokentrail.extract.address_candidates import candidates
from tokentrail.extract.claim_evidence import Evidence
from tokentrail.extract.document import visible_text
from tokentrail.extract.labels.layout import is_own_constant, label_of_markup
from tokentrail.extract.labels.placeholders import has_placeholder
from tokentrail.extract.labels.prose import is_denied
from tokentrail.extract.labels.vocabulary import ANOTHERS, CAMEL, OTHERS_SECTION, WORD, Label
from tokentrail.extract.literal_search import Scan, decoded, places
from tokentrail.extract.regex import regex
from tokentrail.model.addresses import is_launched

_MOST_WEIGHED = 30
_MOST_PLACES = 4
_MOST_USES = 6
_MOST_NAMESAKES = 500
_MOST_LABELS = 50
_MOST_LAUNCHED = 3
"""More launchpad mints than this in one file make a list, of which no link or ending singles one out."""
_REACH = 600
_INDENTED_REACH = 2000
_LOCAL_REACH = 8000
"""How far a minified name, which the next function uses for something else, is taken to mean the same."""

_ESCAPE = regex(r"\\(?<!\\\\)\\*+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([nrt\"'/]))")
_JOINT = regex(r"""["'](?:\.concat\(| ?\+) ?["']$""")
_COPIED = regex(r"""writeText\( ?["'`]$""")
_LINE_COMMENT = regex(rb"(?:^|[\s;{}>])//[^\n]{0,200}\Z")
_KEY = regex(r"""([\w$]{1,60})["']? ?([:=]) ?(?:(?:new )?[\w.]{0,30}PublicKey\()?["'`]$""")
_OPEN_STRING = regex(r"""["'`]((?:<\w[^<>]*+>|[^"'`]|(?<=\w)'(?=\w))*+)$""")
# The strings that a framework renders, as against class names, styles and tag names.
_TEXT = regex(
    r"""(?:\b(?:children|label|title|text|description|placeholder|value)"?: ?\[? ?|(?:null|\}), ?)"""
    r"""(?:"([^"]{1,200})"|'([^']{1,200})'|`([^`]{1,200})`)"""
)
_LABEL = Scan(
    r"""(?<=["'`>])(?:CA|C[oO][nN][tT][rR][aA][cC][tT](?: (?i:address))?)\b(?=:|\\*["'`<n]| [(:])""",
    *("CA", "Contract", "CONTRACT"),
)
_TEMPLATE_CONSTANT = Scan(
    r"(?:(?<=ADDRESS|ONTRACT)|(?<=MINT|GOES)|(?<=_CA))_HERE[\"'`]|(?<=ontract)AddressHere",
    "_HERE",
    "AddressHere",
)
_SHOWN = regex(rb"""(?:\$\{|(?:children|value): ?|(["'`]) ?(?:[,+]|\.concat\() ?)\Z""")
_NAME_END = regex(rb"(?![\w$.(\[:=])")
_VALUE = regex(rb"""\\*+["']?\s?:\s?\\*+["'](\w{32,44})""")
_SELECTOR = regex(rb"""(?:ById|ByClassName|Selector(?:All)?|\$)\(\s*["'`][#.]?([\w-]{1,80})["'`]""")
_SETS_TEXT = regex(rb"\.(?:(?:textContent|innerText|innerHTML|value)\s*=(?!=)|(?:text|html|val)\([^)])")
_IMAGE = regex(r"""[^\s"'`]*\.(?:png|jpe?g|webp|svg|gif)""")
_SAMPLE = regex(r"example|sample|placeholder|demo|mock|e\.g\.|\bcurl\b|\"pre\"|` ?(?:\{|const |import )")
_ITEM = regex(r"(?:\[|\} ?,) ?\{([^{}]*)$")
_NOT_SHOWN = regex(r"""(?:= ?\[|\) ?\|\||\b(?!copy|write|handleCopy)[a-zA-Z]{4,}\() ?["'`]$""")
"""The first of a list, the fallback for an input, or an argument of a call such as `useState` or `scan`."""


class Script:
    def __init__(self, code: bytes, url: str | None = None) -> None:
        self.code = code
        self.url = url
        """None for the document's inline scripts."""
        # Program ids are padded with ones. A site's own code follows its libraries, so the last come first.
        found = [each for each in reversed(candidates(code)) if "111111" not in each]
        self.addresses = sorted(found, key=lambda each: not is_launched(each))

    @cached_property
    def _labels(self) -> list[int]:
        return [found.start() for found in islice(_LABEL.all(self.code), _MOST_LABELS)]

    @property
    def has_label(self) -> bool:
        """Whether one of its strings is a label for a contract."""
        return bool(self._labels)

    def fills(self, names: Iterable[str]) -> bool:
        """Whether it selects an element by one of these ids or classes, and sets the text of elements."""
        selected = {found[1].decode() for found in _SELECTOR.finditer(self.code)}
        return not selected.isdisjoint(names) and bool(_SETS_TEXT.search(self.code))

    def has_empty_slot(self, *, of_tokens: bool, loading: bool) -> bool:
        return bool(_TEMPLATE_CONSTANT.first(self.code)) or any(
            has_placeholder(self._text_from(at), of_tokens=of_tokens, loading=loading)
            for at in self._labels
            if not self._is_comment(at)
        )

    def weigh(self, evidence: Evidence, addresses: list[str], *, site_has_label: bool) -> None:
        launched = sum(map(is_launched, self.addresses))
        for address in addresses[:_MOST_WEIGHED]:
            for at in places(self.code, address.encode())[:_MOST_PLACES]:
                if self._is_comment(at):
                    continue
                before, after = self._before(at), self._after(at + len(address))
                key = _KEY.search(before[-120:])
                if _is_anothers(before, after) or (key and key[2] == ":" and self._is_list(key[1], address)):
                    evidence.add_reference(address)
                    continue
                self._weigh_text(evidence, address, before, after, links=launched <= _MOST_LAUNCHED)
                if key and _calls_it_own(key, before, address, evidence.names):
                    evidence.add_named(address, Label.MINT)
                    continue
                if key and key[2] == "=":
                    for use in islice(self._uses(key[1], at), _MOST_USES):
                        lead = self._before(use).rstrip("\"'`")
                        self._weigh_text(evidence, address, lead, "", links=launched <= _MOST_LAUNCHED)
                # The only launchpad mint of a site that has a slot for one, or a button that copies it.
                is_offered = launched == 1 and (site_has_label or _COPIED.search(before))
                if is_offered and _stands_alone(key[1] if key else "", before, evidence.names):
                    evidence.add_named(address, Label.NONE)

    def _weigh_text(self, evidence: Evidence, address: str, before: str, after: str, *, links: bool) -> None:
        string = found[1] if (found := _OPEN_STRING.search(before)) else ""
        if "://" in (url := string.rpartition(" ")[2].rpartition('"')[2]):
            if links and not _IMAGE.match(after):
                evidence.add_link(address, unquote(url), refers=False)
        elif evidence.label(_rendered(before, string)) is Label.MINT:
            evidence.add_named(address, Label.MINT)

    def _uses(self, name: str, at: int) -> Iterator[int]:
        """Where a variable's value goes into a text or a link."""
        end = at + _LOCAL_REACH if len(name) == 1 else len(self.code)
        for place in takewhile(end.__ge__, places(self.code, name.encode(), at, most=_MOST_NAMESAKES)):
            found = _SHOWN.search(self.code, max(0, place - 12), place)
            if found and _NAME_END.match(self.code, place + len(name)):
                yield found.end(1) if found[1] else found.start()

    def _is_list(self, key: str, address: str) -> bool:
        """Whether the same key has another address as well, SOL's included."""
        starts = places(self.code, key.encode(), most=_MOST_NAMESAKES)
        values = (_VALUE.match(self.code, start + len(key)) for start in starts)
        return any(found and found[1].decode() != address for found in values)

    def _is_comment(self, at: int) -> bool:
        before = self.code[max(0, at - _INDENTED_REACH) : at]
        opened = before.rfind(b"/*")
        # `"image/*"` opens nothing.
        is_open = opened > before.rfind(b"*/") and not before[max(0, opened - 1) : opened].strip(
            b" \t\r\n;{},>"
        )
        return is_open or bool(_LINE_COMMENT.search(before[-210:]))

    def _before(self, at: int) -> str:
        """Where two strings are added up, it reads on into the first."""
        return _JOINT.sub("", _plain(self.code[max(0, at - _INDENTED_REACH) : at])[-_REACH:])

    def _after(self, at: int) -> str:
        return _plain(self.code[at : at + _INDENTED_REACH])[:_REACH]

    def _text_from(self, at: int) -> str:
        """The string that begins here, and the rendered strings after it."""
        after = self._after(at)
        string = re.split(
            r"""["'`](?![^<>]*>)|\$\{""" if self.code[at - 1] == ord(">") else "[\"'`]|\\$\\{", after
        )[0]
        rest = after[len(string) :]
        # A variable that follows may hold the address.
        if re.match(r"""\$\{|["'`] ?[,+] ?[\w$]+ ?[\]),;+]|["'`]\.concat""", rest):
            return ""
        rest = re.split(r"""children"?: ?[A-Za-z_$]""", rest, maxsplit=1)[0]
        return "\n".join([visible_text(f"<b>{string}"), *map("".join, _TEXT.findall(rest))])


def _plain(code: bytes) -> str:
    """On one line, and with the escapes of strings undone, however deeply the strings are nested."""
    return _ESCAPE.sub(_unescaped, re.sub(r"\s+", " ", decoded(code)))


def _unescaped(found: re.Match[str]) -> str:
    if found[3]:
        return "\n" if found[3] in "nrt" else found[3]
    return chr(int(found[1] or found[2], 16))


def _rendered(before: str, string: str) -> str:
    """The text that a reader would see before the address, whose own string begins with `string`."""
    earlier = map("".join, _TEXT.findall(before[: len(before) - len(string)]))
    # What lies between a closing quote and the address is code, and not the start of a string.
    own = "" if re.search(r"[{}\[\]=]", re.sub(r"<[^<>]*>", "", string)) else string
    return "\n".join([*earlier, "\n".join(visible_text(f"<b>{line}") for line in own.split("\n"))])


def _calls_it_own(key: re.Match[str], before: str, address: str, names: frozenset[str]) -> bool:
    name = key[1]
    if not is_own_constant(name, names):
        return False
    if "PublicKey" in key[0] and "contract" in name.lower() and not is_launched(address):
        return False  # code that calls a program calls that its contract too
    if key[2] == "=":
        # A minifier, which leaves no spaces, calls one variable in a few thousand `ca`.
        return len(name) > 2 or key[0].startswith(f"{name} ") or is_launched(address)
    # Records of any token have a `mint` or `tokenAddress`, and `staking: {contract: ...}` is no token at all.
    holder = re.split(r"[;,{}]", before.rpartition("{")[0])[-1]
    if (item := _ITEM.search(before)) and names.isdisjoint(WORD.findall(item[1].lower())):
        return False  # a list's record of some token
    return not name.lower().startswith(("mint", "token")) and label_of_markup(holder) is not Label.NOT_A_MINT


def _stands_alone(name: str, before: str, names: frozenset[str]) -> bool:
    """Whether it begins a string under no name that says what else it is."""
    if not before.endswith(tuple("\"'`\n")) or _NOT_SHOWN.search(before[-40:]):
        return False
    is_minified = len(name) < 3 or (len(name) == 3 and not (name.isalpha() and name.isupper()))
    return is_minified or name in ("children", "value", "address", "text") or is_own_constant(name, names)


def _is_anothers(before: str, after: str) -> bool:
    """By the name of its key or object, as in `rewardToken = {ca: ...}`, or by the words around it."""
    statement = before.rpartition(";")[2].rpartition("}")[2][-160:]
    words = CAMEL.sub(" ", re.sub(r"""class(?:Name)?"?[:=] ?"[^"]*"|https?:\S*""", " ", statement))
    words = words.lower().replace("_", " ")
    texts = " ".join(map("".join, _TEXT.findall(before))).lower()
    return bool(
        label_of_markup(words) is Label.ANOTHERS
        or _SAMPLE.search(words)
        or OTHERS_SECTION.search(f"{words} {texts}")
        or ANOTHERS.search(texts[-40:])
        or is_denied(after.partition('"')[0])
    )
