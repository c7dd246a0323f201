"""JSON Lines, and JSON documents of any size."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TextIO

import msgspec

from tokentrail.files.columns import layout_of, plain_name
from tokentrail.files.lines import MAX_ROW_CHARS, TOO_LONG, Line, fault_of, is_filler
from tokentrail.files.rows import input_of_record
from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.token_input import BadRow, TokenInput

MAX_DEPTH = 64
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

_WRAPPER = re.compile(
    r"\w*(?:tokens|coins|mints|launches)|data|items|results?|rows|records|list|pairs|response"
)
_BETWEEN = re.compile(r"(?:[\s,]+|(?://|```|# )[^\n]*)*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_decode_line = msgspec.json.Decoder().decode
_decode_at = json.JSONDecoder(strict=False).raw_decode


def read_json_lines(lines: Iterable[Line]) -> Iterator[TokenInput | BadRow]:
    for number, line in lines:
        try:
            record = _decode_line(line)
        except (ValueError, RecursionError):
            record = None
        plain = type(record) is dict and len(line) <= MAX_ROW_CHARS and not _may_wrap(tuple(record))
        if plain and not _too_deep(record, line):
            yield input_of_record(record, "line", number)
            continue
        if is_filler(line):
            continue
        if fault := fault_of(line):
            yield BadRow(f"line {number}", fault)
            continue
        # Rarer lines go the slow way: NaN, a comma at the end, a page of an API's results.
        try:
            yield from _Document(line.rstrip(), io.StringIO(), number).token_inputs()
        except InputError as error:
            yield BadRow(f"line {number}", str(error))


def read_json(head: str, rest: TextIO, first_line: int) -> Iterator[TokenInput | BadRow]:
    """`head` is the text already taken from `rest`."""
    document = _Document(head, rest, first_line)
    try:
        yield from document.token_inputs()
    except InputError as error:
        yield BadRow(f"line {document.line}", f"{error}; the rest of the file was not read")


@lru_cache(maxsize=1024)
def _may_wrap(keys: tuple[str, ...]) -> bool:
    return layout_of(keys).mint_is_vague and any(_wraps(key) or is_mint(key) for key in keys)


def _wraps(key: str) -> bool:
    return _WRAPPER.fullmatch(plain_name(key)) is not None


def _too_deep(value: Any, text: str) -> bool:
    if text.count("{") + text.count("[") <= MAX_DEPTH:
        return False
    level = [value]
    for _ in range(MAX_DEPTH):
        inner = (item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
        level = [item for item in inner if isinstance(item, dict | list)]
    return bool(level)


def _whole_characters(value: Any) -> Any:
    """Loggers cut text in the middle of an emoji, and no store takes the half that is left."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


class _Document:
    """Walks the lists and wrapping objects by hand, so that only one token at a time is in memory."""

    def __init__(self, head: str, rest: TextIO, first_line: int) -> None:
        self.line = first_line
        self._text, self._rest, self._at = head, rest, 0
        self._records = 0
        self._fault: str | None = None

    def token_inputs(self) -> Iterator[TokenInput | BadRow]:
        while self._peek():
            yield from self._tokens(0)

    def _tokens(self, depth: int) -> Iterator[TokenInput | BadRow]:
        if depth > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        opener = self._peek()
        if opener == "{":
            yield from self._object(depth)
        elif opener == "[":
            self._advance(self._at + 1)
            while not self._closes("]"):
                if self._peek() == "[":
                    yield from self._tokens(depth + 1)
                else:
                    line = self.line
                    yield self._token_input(self._value(), line)
        else:
            line = self.line
            yield self._token_input(self._value(), line)

    def _object(self, depth: int) -> Iterator[TokenInput | BadRow]:
        """One token; or tokens under a name such as `tokens`; or tokens by their mints."""
        line, wrapped, named = self.line, False, False
        members: dict[str, Any] = {}
        self._advance(self._at + 1)
        while not self._closes("}"):
            key = self._value()
            if not isinstance(key, str) or not self._closes(":"):
                raise InputError("not valid JSON: a name and a colon were expected")
            opener, value_line = self._peek(), self.line
            if opener in "[{" and _wraps(key) and not named:
                wrapped = True
                yield from self._tokens(depth + 1)
            elif opener == "{" and is_mint(key):
                wrapped = True
                yield self._token_input({"mint": key} | self._value(), value_line)
            else:
                members[key] = self._value()
                named = named or not layout_of((key,)).mint_is_vague
            if len(members) > 10_000:
                raise InputError("an object has more than 10,000 fields")
        if named or not wrapped:
            yield self._token_input(members, line)

    def _token_input(self, record: Any, line: int) -> TokenInput | BadRow:
        self._records += 1
        fault, self._fault = self._fault, None
        token_input = BadRow(f"line {line}", fault) if fault else input_of_record(record, "line", line)
        if isinstance(token_input, BadRow) and self._records > 1:  # a whole file may be one line
            return BadRow(f"{token_input.where}, record {self._records}", token_input.reason)
        return token_input

    def _value(self) -> Any:
        self._peek()
        try:
            value, end = _decode_at(self._text, self._at)
        except json.JSONDecodeError as error:
            cut_by_buffer = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
            if cut_by_buffer and len(self._text) - self._at > MAX_ROW_CHARS:
                raise InputError(TOO_LONG) from None
            self._advance(error.pos)
            raise InputError(f"not valid JSON: {error.msg.removesuffix(' at').lower()}") from None
        except RecursionError:
            raise InputError(_TOO_DEEP) from None
        except ValueError:
            raise InputError("holds a number with too many digits") from None
        text = self._text[self._at : end]
        self._advance(end)
        deep = isinstance(value, dict | list) and _too_deep(value, text)
        self._fault = self._fault or (_TOO_DEEP if deep else fault_of(text))
        return _whole_characters(value) if not deep and _SURROGATE.search(text) else value

    def _closes(self, mark: str) -> bool:
        following = self._peek()
        if not following:
            raise InputError("not valid JSON: it ends too early")
        if following == mark:
            self._advance(self._at + 1)
        return following == mark

    def _peek(self) -> str:
        """The next character that matters, with a whole row's worth of text buffered after it."""
        while True:
            if between := _BETWEEN.match(self._text, self._at):
                self._advance(between.end())
            if len(self._text) - self._at > MAX_ROW_CHARS or not (more := self._rest.read(MAX_ROW_CHARS)):
                return self._text[self._at : self._at + 1]
            self._text, self._at = self._text[self._at :] + more, 0

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to
