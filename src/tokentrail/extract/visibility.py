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
_NOT_SHOWN = frozenset({"template", "noscript", "title", "canvas", "iframe", "video", "audio", "datalist"})
_STRIKING = frozenset({"s", "del", "strike"})
# Animations start from `opacity: 0`, and then an element has a transform too.
_HIDING = (
    r"display\s*:\s*none|visibility\s*:\s*hidden|font-size\s*:\s*(?:0(?![.\d])|[01]?(?:\.\d+)?px)"
    r"|(?:left|top|indent)\s*:\s*-(?:\d{4}|999|\d{3}v[wh])|clip-path\s*:\s*inset\((?:50|100)%\)"
    r"|(?<![\w-])color\s*:\s*(?:transparent|rgba\([\d\s,]{5,20},\s*0\))(?![^\"}]*clip)"
    r"|[\"'{](?![^\"'{}]{0,300}?(?:trans(?:form|ition)|animation|will-change))"
    r"(?:[^\"'{}]{0,300}?;)?\s*+opacity\s*:\s*0(?:\.0+)?\s*[;\"'}]"
    r"|[\"'{](?![^\"'{}]{0,300}?(?:transition|animation|will-change))[^\"'{}]{0,300}?scale\(0\)"
    r"|[\"'{](?=[^\"'{}]{0,300}?overflow\s*:\s*hidden)"
    r"[^\"'{}]{0,300}?(?<![\w-])(?:height|width)\s*:\s*(?:0|[01]px)\s*[;\"'}]"
)
_HIDING_STYLE = regex(_HIDING, re.IGNORECASE)
_HIDING_ATTRIBUTE = regex(r"""(?:^|\s)(?:hidden(?![\w-])|type=["']?hidden)""", re.IGNORECASE)
_VALUE = regex(r"""(?<!type)=\s*(?:"[^"]*+"|'[^']*+')""")
_NAMES = regex(r"""\s(class|id)=(?:["']([^"']*+)|([\w-]++))""")
_HIDING_CLASSES = frozenset({".hidden", ".d-none", ".sr-only", ".invisible", ".visually-hidden"})
_ON_WIDE_SCREENS = regex(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|inline|grid|table)")
_STYLE_SHEET = Scan(r"<style[^<>]{0,500}+>([^<]{0,200000}+)", "<style")
_MEDIA_RULE = regex(r"@media[^{}]{0,300}+\{(?:[^{}]*+\{[^{}]*+\})*+")
_COMMENT = regex(r"/\*(?:[^*]|\*(?!/))*+(?:\*/)?")
_RULE = regex(r"\}([^{}]{1,1000}+)(?=(\{[^{}]*+\}))")


class Visibility:
    def __init__(self, document: Document, markup: bytes) -> None:
        self._document = document
        self._markup = markup
        self._hiding = dict.fromkeys(_HIDING_CLASSES, True)

    def hides(self, at: int) -> bool:
        return any(self._is_hidden(name, attributes) for name, attributes in self._ancestors(at))

    def elements(self, at: int) -> set[str]:
        """The names of the elements around this place. Whatever strikes its text out is a `del`."""
        return {
            "del" if name in _STRIKING or "line-through" in attributes else name
            for name, attributes in self._ancestors(at)
        }

    def _ancestors(self, at: int) -> list[tuple[str, str]]:
        """The nearby elements that are open at this place. Inside a tag, that tag's element is the first.

        What hides much more than that is mostly a whole page behind an "Enter" button.
        """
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
        bare = _VALUE.sub("", attributes)
        if _HIDING_ATTRIBUTE.search(bare) or (name == "dialog" and "open" not in bare):
            return True
        selectors = {
            element + ("#" if kind == "id" else ".") + each
            for kind, quoted, unquoted in _NAMES.findall(attributes)
            for each in (quoted or unquoted).split()
            for element in ("", name)
        }
        return any(map(self._is_hiding, selectors)) and not _ON_WIDE_SCREENS.search(attributes)

    def _is_hiding(self, selector: str) -> bool:
        """Whether the page's own styles hide this class or id on every screen."""
        if selector not in self._hiding:
            self._hiding[selector] = any(map(self._is_hiding_style, self._styles.get(selector, ())))
        return self._hiding[selector]

    def _is_hiding_style(self, style: str) -> bool:
        """Remembered, because hundreds of selectors may share one long style."""
        if style not in self._hiding:
            # A style sheet's `opacity: 0` is mostly the start of a fade.
            self._hiding[style] = bool(_HIDING_STYLE.search(style.replace("opacity", "")))
        return self._hiding[style]

    @cached_property
    def _styles(self) -> dict[str, list[str]]:
        """By class or id, the styles that hold on every screen."""
        sheets = "".join(decoded(found[1]) for found in islice(_STYLE_SHEET.all(self._document.source), 20))
        styles: dict[str, list[str]] = {}
        rules = _RULE.finditer("}" + _MEDIA_RULE.sub("", _COMMENT.sub("", sheets)))
        for rule in islice(rules, _MOST_RULES):
            style = rule[2]
            for selector in rule[1].split(","):
                styles.setdefault(selector.strip(), []).append(style)
        return styles
