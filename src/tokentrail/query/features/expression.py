"""The filter of `--where`: an expression over the feature columns, which is parsed and never run as code.

Nulls follow SQL: a comparison with a null is unknown, so is its negation, and only a true row matches.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from functools import cache, reduce
from math import isfinite
from operator import eq
from typing import Any, NamedTuple, get_args

import pyarrow as pa
import pyarrow.compute as pc

from tokentrail.files.time_parser import parse_time
from tokentrail.index.as_of import Basis
from tokentrail.model.claim import Ownership
from tokentrail.model.errors import InputError, UsageError
from tokentrail.model.outcomes import AGES, Outcome
from tokentrail.model.status import Status
from tokentrail.model.tokens import MetadataState
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.platforms.web.urls import KINDS
from tokentrail.query.answers import Level
from tokentrail.query.features.columns import COLUMNS, PARTICULAR

MAX_LENGTH = 2000
"""Limit: the characters in a filter. A longer filter is refused."""
MAX_DEPTH = 32
"""Limit: the levels of nesting in a filter. A deeper filter is refused."""

_WORD = re.compile(
    r"""\s*(?:(?P<number>\.?[0-9](?:[eE][+-]|[\w.])*)|(?P<name>[^\W\d]\w*)|(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")"""
    r"|(?P<sign>[=!<>]=|<>|&&|\|\||\S))"
)
_SYNONYMS = {"=": "==", "<>": "!=", "&&": "and", "||": "or", "!": "not", "none": "null", "[": "(", "]": ")"}
_KEYWORDS = ("and", "or", "not", "in", "is", "null", "true", "false", "contains")
_COMPARISONS = {
    "==": "equal",
    "!=": "not_equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}
_ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_TYPES = {each.name: "number" if each.type in ("int", "float") else each.type for each in COLUMNS}
_NOUNS = {"number": "a number", "text": "text", "time": "a time", "bool": "true or false"}
_LABELS = {*Outcome.__struct_fields__, *(f"mcap_usd_{age}" for age in AGES)}


class _Word(NamedTuple):
    kind: str
    """`number`, `name`, `text`, `end`, or the keyword or sign itself."""
    start: int
    end: int


class _Term(NamedTuple):
    type: str
    source: str
    compute: Callable[[Any], Any]
    """From a record batch to an Arrow array, or to a scalar."""
    literal: Any = None


class Expression:
    """Raises a UsageError that names the mistake."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise UsageError(f"a filter must be text, not {text!r:.40}")
        if len(text) > MAX_LENGTH:
            raise UsageError(f"bad filter: it is over {MAX_LENGTH:,} characters long")
        self.text = text.strip().encode(errors="replace").decode()
        parser = _Parser(self.text)
        self._compute = parser.whole().compute
        self.columns = tuple(parser.columns)
        """Those that it names, in its order."""
        self.asks_for_empty_rows = "recorded" in self.columns or parser.asks_for_undated
        """A row is all null if its token has no launch time or was not recorded yet. That says nothing of the
        token, so such a row matches only a filter that names `recorded`, or asks for a missing launch time."""

    def matches(self, batch: Any) -> Any:
        """True or false for each row of a batch of features."""
        if "recorded" in self.columns:
            eligible = pc.is_valid(batch["mint"])
        elif self.asks_for_empty_rows:
            eligible = batch["recorded"]
        else:
            eligible = pc.and_(batch["recorded"], pc.is_valid(batch["launched_at"]))
        return pc.fill_null(pc.and_(eligible, self._compute(batch)), False)


class _Parser:
    """Recursive descent, with one method for each level of precedence. Types are checked on the way."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._words = [*_words(text), _Word("end", len(text), len(text))]
        self._at = self._depth = 0
        self.columns: dict[str, None] = {}
        self.asks_for_undated = False

    def whole(self) -> _Term:
        term = self._any()
        self._expect("end", "`and`, `or` or the end")
        return _condition(term)

    def _any(self) -> _Term:
        return self._joined("or", lambda: self._joined("and", self._negation))

    def _joined(self, keyword: str, operand: Callable[[], _Term]) -> _Term:
        start, terms = self._at, [operand()]
        while self._take(keyword):
            terms.append(operand())
        return _logical(keyword, terms, self._since(start))

    def _negation(self) -> _Term:
        start = self._at
        if not self._take("not"):
            return self._comparison()
        return _call("invert", "bool", _condition(self._nested(self._negation)), source=self._since(start))

    def _comparison(self) -> _Term:
        start, left, tests = self._at, self._sum(), []
        while sign := self._take(*_COMPARISONS):
            right = self._sum()
            tests.append(_compared(sign, left, right))
            left = right
        if tests:
            return _logical("and", tests, self._since(start))
        if self._take("is"):
            negated = self._take("not")
            self._expect("null", "`null`")
            self.asks_for_undated |= left.source.lower() == "launched_at" and not negated
            return _call("is_valid" if negated else "is_null", "bool", left, source=self._since(start))
        negated = self._take("not")
        if self._take("contains"):
            test = _contains(left, self._sum())
        elif self._take("in"):
            test = _logical("or", [_compared("==", left, each) for each in self._list()], "")
        elif negated:
            raise self._unexpected("`in` or `contains`")
        else:
            return left
        return (_call("invert", "bool", test) if negated else test)._replace(source=self._since(start))

    def _list(self) -> list[_Term]:
        self._expect("(", "a list in brackets (to look within text, write `COLUMN contains 'text'`)")
        items = [self._signed()]
        while self._take(",") and self._words[self._at].kind != ")":
            items.append(self._signed())
        self._expect(")", "`,` or `)`")
        return items

    def _sum(self) -> _Term:
        return self._arithmetic("+-", lambda: self._arithmetic("*/", self._signed))

    def _arithmetic(self, signs: str, operand: Callable[[], _Term]) -> _Term:
        start, first, steps = self._at, operand(), []
        while sign := self._take(*signs):
            steps.append((_ARITHMETIC[sign], _number(operand())))
        if not steps:
            return first
        _number(first)

        def compute(batch: Any) -> Any:
            value = first.compute(batch)
            for function, term in steps:
                value = pc.call_function(function, [value, term.compute(batch)])
                # What a division by zero gives is unknown, not large.
                value = pc.if_else(pc.is_finite(value), value, None)
            return value

        return _Term("number", self._since(start), compute)

    def _signed(self) -> _Term:
        start = self._at
        if not self._take("-"):
            return self._atom()
        return _call("negate", "number", _number(self._nested(self._signed)), source=self._since(start))

    def _atom(self) -> _Term:
        start = self._at
        kind = self._take("(", "name", "number", "text", "true", "false", "null")
        source = self._since(start)
        match kind:
            case "(":
                term = self._nested(self._any)
                self._expect(")", "`)`")
                return term
            case "name":
                return self._column(source)
            case "number":
                return _literal("number", source, _parse_number(source))
            case "text":
                return _literal("text", source, source[1:-1].replace(2 * source[0], source[0]))
            case "true" | "false":
                return _literal("bool", source, kind == "true")
            case "null":
                raise _mistake("nothing equals null: write `COLUMN is null` or `COLUMN is not null`")
        raise self._unexpected("a column or a value")

    def _column(self, source: str) -> _Term:
        name = source.lower()
        if name not in _TYPES:
            if name in _LABELS:
                raise _mistake(f"`{name}` is an outcome, which was not known yet, so it is no feature column")
            advice = _suggestion(name, _TYPES) or " Text goes in quotes."
            raise _mistake(
                f"there is no column `{source:.80}`.{advice} `tokentrail features --columns` lists the columns"
            )
        self.columns[name] = None
        if _TYPES[name] == "number":
            return _Term("number", name, lambda batch: batch[name].cast(pa.float64(), safe=False))
        return _Term(_TYPES[name], name, lambda batch: batch[name])

    def _nested(self, inner: Callable[[], _Term]) -> _Term:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _mistake(f"it is nested more than {MAX_DEPTH} deep")
        term = inner()
        self._depth -= 1
        return term

    def _take(self, *kinds: str) -> str | None:
        kind = self._words[self._at].kind
        if kind not in kinds:
            return None
        self._at += 1
        return kind

    def _expect(self, kind: str, wanted: str) -> None:
        if not self._take(kind):
            raise self._unexpected(wanted)

    def _unexpected(self, wanted: str) -> UsageError:
        kind, start, end = self._words[self._at]
        if kind in ("'", '"'):
            return _mistake(f"the quote at character {start + 1} is not closed")
        found = "the end" if kind == "end" else f"{self._text[start:end]!r:.40} at character {start + 1}"
        after = f" after `{self._text[:start].rstrip()[-60:]}`" if start else ""
        return _mistake(f"expected {wanted}{after}, but found {found}")

    def _since(self, start: int) -> str:
        return self._text[self._words[start].start : self._words[self._at - 1].end]


def _words(text: str) -> Iterator[_Word]:
    for found in _WORD.finditer(text):
        group = str(found.lastgroup)
        spelling = _SYNONYMS.get(found[group].lower(), found[group].lower())
        yield _Word(spelling if group == "sign" or spelling in _KEYWORDS else group, *found.span(group))


def _parse_number(source: str) -> float:
    try:
        if isfinite(value := float(source)):
            return value
    except ValueError:
        pass
    raise _mistake(
        f"`{source:.40}` is not a number: write it like 10000, 0.5 or 1e6, and durations in seconds"
    )


def _literal(type: str, source: str, value: object) -> _Term:
    scalar = pa.scalar(value, pa.timestamp("ms", "UTC") if type == "time" else None)
    return _Term(type, source, lambda _: scalar, value)


def _call(function: str, type: str, *terms: _Term, source: str = "") -> _Term:
    return _Term(
        type, source, lambda batch: pc.call_function(function, [each.compute(batch) for each in terms])
    )


def _logical(keyword: str, terms: list[_Term], source: str) -> _Term:
    if len(terms) == 1:
        return terms[0]._replace(source=terms[0].source or source)
    join = pc.and_kleene if keyword == "and" else pc.or_kleene
    conditions = [_condition(each) for each in terms]
    return _Term("bool", source, lambda batch: reduce(join, (each.compute(batch) for each in conditions)))


def _compared(sign: str, left: _Term, right: _Term) -> _Term:
    left, right = _as_value_of(right, left), _as_value_of(left, right)
    if left.type != right.type:
        raise _mistake(f"{_described(left)}, but {_described(right)}")
    if sign not in ("==", "!=") and left.type == "bool":
        raise _mistake(f"{_described(left)}, so `{sign}` does not apply")
    return _call(_COMPARISONS[sign], "bool", left, right)


def _as_value_of(column: _Term, term: _Term) -> _Term:
    """Quoted text may stand for a time, or have to be one of a few values."""
    if not isinstance(term.literal, str):
        return term
    if column.type == "time":
        try:
            return _literal("time", term.source, parse_time(term.literal))
        except InputError as fault:
            raise _mistake(f"{_described(column)}: {fault}") from None
    _check_choice(column, term.literal, eq)
    return term


def _check_choice(column: _Term, text: str, fits: Callable[[str, str], bool]) -> None:
    choices = [*map(str, _choices().get(column.source, ()))]
    for part in filter(None, text.split(",")) if column.source == "platforms" else [text]:
        if choices and not any(fits(each, part) for each in choices):
            advice = _suggestion(part.lower(), choices)
            raise _mistake(
                f"`{column.source}` is never {part!r:.40}.{advice} Its values: {', '.join(choices)}"
            )


@cache
def _choices() -> dict[str, Iterable[object]]:
    """A misspelt value would match nothing, and under `!=` everything."""
    # It loads the HTML parser, which most filters should not pay for.
    from tokentrail.extract.patterns import Pattern

    of_each_kind: dict[str, Iterable[object]] = {
        "status": Status,
        "ownership": Ownership,
        "platform": PLATFORMS,
        "level": get_args(Level),
        "pattern": Pattern,
    }
    return {
        **{f"{kind}_{name}": values for kind in PARTICULAR for name, values in of_each_kind.items()},
        "basis": get_args(Basis),
        "metadata": get_args(MetadataState),
        "page_kind": KINDS,
        "platforms": PLATFORMS,
    }


def _contains(term: _Term, part: _Term) -> _Term:
    if term.type != "text" or not isinstance(part.literal, str):
        raise _mistake(
            f"`contains` takes a text column and quoted text, not `{term.source}` and `{part.source}`"
        )
    _check_choice(term, part.literal, lambda choice, text: text.lower() in choice.lower())
    return _Term(
        "bool", "", lambda batch: pc.match_substring(term.compute(batch), part.literal, ignore_case=True)
    )


def _condition(term: _Term) -> _Term:
    if term.type != "bool":
        raise _mistake(f"{_described(term)}, not a condition: compare it, or write `is not null` after it")
    return term


def _number(term: _Term) -> _Term:
    if term.type != "number":
        raise _mistake(f"{_described(term)}, and arithmetic needs numbers")
    return term


def _described(term: _Term) -> str:
    return f"`{term.source:.80}` is {_NOUNS[term.type]}"


def _suggestion(word: str, known: Iterable[str]) -> str:
    known = list(known)
    close = [each for each in known if each.endswith(f"_{word}")][:3] or get_close_matches(word, known, 1)
    return f" Did you mean {' or '.join(f'`{each}`' for each in close)}?" if close else ""


def _mistake(detail: str) -> UsageError:
    return UsageError(f"bad filter: {detail}")
