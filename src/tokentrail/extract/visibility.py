"""Whether a reader sees what stands at a place in the markup. Linked style sheets are not read."""

import re
from itertools import islice

from propcache import cached_property

from tokentrail.extract.document import Document
from tokentrail.extract.literal_search import Scan, decoded
from tokentrail.extract.regex import regex

_REACH = 3000
_MOST_RULES = 2000
_TAG = regex(r"<(/?)([a-zA-Z][\w-]*+)([^<>]*+)>")
_VOID = frozenset({"br", "hr", "img", "input", "meta", "link", "source", "wbr"})
_NOT_SHOWN = frozenset({"template", "noscript", "title"})
# Animations start from `opacity: 0`, and then an element has a transform too.
_HIDING = (
    r"display\s*:\s*none|visibility\s*:\s*hidden|font-size\s*:\s*0(?![.\d])|(?:left|top|indent)\s*:\s*-\d{4}"
    r"|(?<![\w-])color\s*:\s*transparent(?![^\"}]*clip)|[\"'{]\s*opacity\s*:\s*0\s*;?\s*[\"'}]"
)
_HIDING_STYLE = regex(_HIDING, re.IGNORECASE)
_HIDING_ATTRIBUTE = regex(r"""(?:^|\s)(?:hidden(?![\w-])|type=["']?hidden)""", re.IGNORECASE)
_VALUE = regex(r"""(?<!type)=\s*(?:"[^"]*+"|'[^']*+')""")
_NAMES = regex(r"""\s(class|id)=(?:["']([^"']*+)|([\w-]++))""")
_HIDING_CLASSES = frozenset({".hidden", ".d-none", ".sr-only", ".invisible", ".visually-hidden"})
_ON_WIDE_SCREENS = regex(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|inline|grid|table)")
_STYLE_SHEET = Scan(r"<style[^<>]{0,500}+>([^<]{0,200000}+)", "<style")
_MEDIA_RULE = regex(r"@media[^{}]{0,300}+\{(?:[^{}]*+\{[^{}]*+\})*+")
_RULE = regex(r"\}\s*+([.#][\w-]{1,80}+)\s*+(?=(\{[^{}]*+\}))")


class Visibility:
    def __init__(self, document: Document, markup: bytes) -> None:
        self._document = document
        self._markup = markup
        self._hiding = dict.fromkeys(_HIDING_CLASSES, True)

    def hides(self, at: int) -> bool:
        return any(self._is_hidden(name, attributes) for name, attributes in self._ancestors(at))

    def elements(self, at: int) -> set[str]:
        """The names of the elements around this place."""
        return {name for name, _ in self._ancestors(at)}

    def _ancestors(self, at: int) -> list[tuple[str, str]]:
        """The nearby elements that are open at this place. Inside a tag, that tag's element is the first."""
        markup = self._markup
        inside = markup.rfind(b"<", max(0, at - _REACH), at) > markup.rfind(b">", max(0, at - _REACH), at)
        end = markup.find(b">", at, at + _REACH) + 1 if inside else at
        ancestors: list[tuple[str, str]] = []
        closed: list[str] = []
        for slash, name, attributes in reversed(_TAG.findall(decoded(markup[max(0, at - _REACH) : end]))):
            name = name.lower()
            if slash:
                closed.append(name)
            elif name in closed:
                closed.remove(name)
            elif not closed and (name not in _VOID or (inside and not ancestors)):
                ancestors.append((name, attributes))
        return ancestors

    def _is_hidden(self, name: str, attributes: str) -> bool:
        if name in _NOT_SHOWN or _HIDING_STYLE.search(attributes):
            return True
        if _HIDING_ATTRIBUTE.search(_VALUE.sub("", attributes)):
            return True
        selectors = {
            ("#" if kind == "id" else ".") + each
            for kind, quoted, bare in _NAMES.findall(attributes)
            for each in (quoted or bare).split()
        }
        return any(map(self._is_hiding, selectors)) and not _ON_WIDE_SCREENS.search(attributes)

    def _is_hiding(self, selector: str) -> bool:
        """Whether the page's own styles hide this class or id on every screen."""
        if selector not in self._hiding:
            # A style sheet's `opacity: 0` is mostly the start of a fade.
            styles = (style.replace("opacity", "") for style in self._styles.get(selector, ()))
            self._hiding[selector] = any(map(_HIDING_STYLE.search, styles))
        return self._hiding[selector]

    @cached_property
    def _styles(self) -> dict[str, list[str]]:
        """By class or id, the styles that hold on every screen."""
        sheets = "".join(decoded(found[1]) for found in islice(_STYLE_SHEET.all(self._document.source), 20))
        styles: dict[str, list[str]] = {}
        for rule in islice(_RULE.finditer("}" + _MEDIA_RULE.sub("", sheets)), _MOST_RULES):
            styles.setdefault(rule[1], []).append(rule[2])
        return styles
