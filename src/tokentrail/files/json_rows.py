"""JSON Lines, and JSON documents of any size."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, TextIO

import msgspec

from tokentrail.files.cells import addresses_in
from tokentrail.files.column_names import OTHER, SURE, UNKNOWN, VAGUE, name_of
from tokentrail.files.lines import MAX_ROW_CHARS, TOO_LONG, Line, Records, fault_of, is_filler
from tokentrail.model.addresses import is_launched, is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.token_input import BadRow

MAX_DEPTH = 64
"""Limit: the levels of nesting in JSON. A deeper record is rejected, as is an object of over 10,000 fields
in a JSON document.
"""
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_ITEMS_JUDGED = 20

_BETWEEN = re.compile(r"(?:[\s,]+|(?://|```|# )[^\n]*)*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_decode_line = msgspec.json.Decoder().decode
_decode_at = json.JSONDecoder(strict=False).raw_decode


def read_json_lines(lines: Iterable[Line]) -> Records:
    for number, line in lines:
        try:
            record = _decode_line(line)
        except (ValueError, RecursionError):
            record = None
        if type(record) is dict and len(line) <= MAX_ROW_CHARS and not _too_deep(record, line):
            yield from _placed(_tokens_in(record), f"line {number}")
        elif fault := fault_of(line):
            yield BadRow(f"line {number}", fault)
        elif not is_filler(line):
            # Rarer lines go the slow way: NaN, a comma at the end, a list.
            try:
                yield from _Document(line.rstrip(), io.StringIO(), number).records()
            except InputError as error:
                yield BadRow(f"line {number}", str(error))


def read_json(head: str, rest: TextIO, first_line: int) -> Records:
    """`head` is the text already taken from `rest`."""
    document = _Document(head, rest, first_line)
    try:
        yield from document.records()
    except InputError as error:
        yield BadRow(f"line {document.line}", f"{error}; the rest of the file was not read")


def _placed(records: list[Any], where: str) -> Records:
    for number, record in enumerate(records, 1):
        yield where if len(records) == 1 else f"{where}, record {number}", record


def _tokens_in(value: Any) -> list[Any]:
    """The value itself, or the items of those lists in it that look more like tokens than the value does."""
    if type(value) is not dict:
        return [value]
    if _names_mint(keys := tuple(value)):
        if type(next(iter(value.values()))) is dict and all(
            type(v) is dict and "0" in v for v in value.values()
        ):
            rows = dict.fromkeys(row for cells in value.values() for row in cells)  # as pandas saves a table
            return [{name: cells.get(row) for name, cells in value.items()} for row in rows]
        return [value]
    if _is_token(keys) or not (lists := list(_lists(value, ""))):
        return [value]
    ranks = [
        max((_mint_rank(item, path) for item in items[:_ITEMS_JUDGED]), default=OTHER)
        for path, items in lists
    ]
    if max(ranks) <= (own := _mint_rank(value, "")):
        names = (name_of(key) for key, item in value.items() if type(item) is str)
        is_row = own > OTHER or any(name.mint_rank >= VAGUE or name.field == "name" for name in names)
        return [value] if is_row or any(items for _, items in lists) else []  # an empty page of results
    least = min(max(ranks), SURE)
    if least == VAGUE + 1:  # one list with a launchpad's mint in it does not rule out another without
        least = VAGUE
    chosen = [items for rank, (_, items) in zip(ranks, lists, strict=True) if rank >= least]
    # A list of the same objects as a chosen list holds tokens too, whatever its name.
    shapes = [items[0].keys() for items in chosen if items and type(items[0]) is dict]
    for rank, (_, items) in zip(ranks, lists, strict=True):
        if VAGUE <= rank < least and items and type(items[0]) is dict:
            chosen += [items] if items[0].keys() in shapes else []
    return [item for items in chosen for item in items]


@lru_cache(maxsize=1024)
def _is_token(keys: tuple[str, ...]) -> bool:
    names = list(map(name_of, keys))
    return any(name.field == "symbol" for name in names) and any(name.mint_rank == VAGUE for name in names)


@lru_cache(maxsize=1024)
def _names_mint(keys: tuple[str, ...]) -> bool:
    return any(name_of(key).is_mint and not name_of(key).plain.endswith(("ts", "es")) for key in keys)


def _lists(value: dict[str, Any], path: str) -> Iterator[tuple[str, list[Any]]]:
    """An object keyed by addresses or by numbers is a list too."""
    if value and all(map(is_mint, value)):
        yield path, [row for key, item in value.items() for row in _keyed(key, item)]
    elif value and all(key.isdigit() for key in value):
        yield path, list(value.values())
    else:
        for key, inner in value.items():
            if type(inner) is dict:
                yield from [(path, _keyed(key, inner))] if is_mint(key) else _lists(inner, f"{path}{key}.")
            elif type(inner) is list:
                yield f"{path}{key}.", inner


def _keyed(key: str, item: Any) -> list[Any]:
    """A list that names its own mints is a token's pools or a wallet's tokens, and the key adds nothing to it."""
    if type(item) is list and item and _mint_rank(item[0], "") >= SURE:
        return item
    return [{"key": key} | (item if type(item) is dict else {"value": item})]


def _mint_rank(value: Any, path: str) -> int:
    """How surely the likeliest address in a value, outside its lists, is a mint."""
    if type(value) is dict:
        ranks = (
            _mint_rank(item, f"{path}{key}.")
            for key, item in value.items()
            if not (key.isdigit() or is_mint(key))
        )
        return max(ranks, default=OTHER)
    if type(value) is not str or len(value) > 300 or len(found := addresses_in(value)) != 1:
        return OTHER
    rank = name_of(path).mint_rank
    if rank == UNKNOWN:  # a list's own name does not make `address` any less likely
        rank = max(rank, name_of(path.strip(".").rpartition(".")[2]).mint_rank)
    return rank + (rank <= VAGUE and is_launched(found[0]))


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
        self._fault: str | None = None
        self._least_rank = UNKNOWN

    def records(self) -> Records:
        while self._peek():
            yield from self._records("", 0)

    def _records(self, path: str, depth: int) -> Records:
        if depth > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        opener, where = self._peek(), f"line {self.line}"
        if opener == "[":
            yield from self._list(path)
        elif opener == "{" and (value := self._whole()) is None:
            yield from self._object(path, depth)
        else:
            yield from self._checked(value if opener == "{" else self._value(), where, path)

    def _list(self, path: str) -> Records:
        self._advance(self._at + 1)
        count, wanted = 0, not path
        while not self._closes("]"):
            count += 1  # a whole file may be one line
            where = f"line {self.line}, record {count}" if count > 1 else f"line {self.line}"
            item = self._value()
            if wanted and type(item) is dict and not self._fault and len(found := _tokens_in(item)) == 1:
                yield where, found[0]
                continue
            is_page = type(item) is list and all(type(each) is dict for each in item)
            for record in item if is_page else [item]:
                # Under a name, a list counts from its first address on, unless the name says it holds others.
                wanted = wanted or bool(self._fault) or self._counts(record, path)
                yield from self._checked(record, where, "") if wanted else ()

    def _object(self, path: str, depth: int) -> Records:
        """One that is too large or too damaged to be decoded at once."""
        where, wrapped = f"line {self.line}", False
        members: dict[str, Any] = {}
        self._advance(self._at + 1)
        while not self._closes("}"):
            key = self._value()
            if not isinstance(key, str) or not self._closes(":"):
                raise InputError("not valid JSON: a name and a colon were expected")
            if is_mint(key) or key.isdigit():
                wrapped, place, item = True, f"line {self.line}", self._value()
                for row in [item] if key.isdigit() else _keyed(key, item):
                    yield from self._checked(row, place, path)
            elif self._peek() in "[{" and not _names_mint(tuple(members)):
                if (item := self._whole()) is not None and _tokens_in({key: item}) == [{key: item}]:
                    members[key] = item
                    continue
                wrapped = True
                inner = self._records(f"{path}{key}.", depth + 1)
                yield from inner if item is None else _placed(_tokens_in({key: item}), where)
            else:
                members[key] = self._value()
            if len(members) > 10_000:
                raise InputError("an object has more than 10,000 fields")
        if not wrapped or _names_mint(tuple(members)):
            yield from self._checked(members, where, path)

    def _checked(self, value: Any, where: str, path: str) -> Records:
        fault, self._fault = self._fault, None
        if fault:
            yield BadRow(where, fault)
        elif not path or self._counts(value, path):
            yield from _placed(_tokens_in(value), where)

    def _counts(self, value: Any, path: str) -> bool:
        """After a list that is surely of tokens, a list of other addresses is not."""
        rank = _mint_rank(value, path)
        self._least_rank = SURE if rank >= SURE else self._least_rank
        return rank >= (min(self._least_rank, VAGUE) if type(value) is dict else self._least_rank)

    def _whole(self) -> Any:
        """The next value if it is sound and within a row's size. Otherwise None, and nothing is taken."""
        before = self._at, self.line, self._fault
        with suppress(InputError):
            value = self._value()
            if not self._fault:
                return value
        self._at, self.line, self._fault = before
        return None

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
            if self._text[self._at : self._at + 1] != "{" and (
                between := _BETWEEN.match(self._text, self._at)
            ):
                self._advance(between.end())
            if len(self._text) - self._at > MAX_ROW_CHARS or not (more := self._rest.read(MAX_ROW_CHARS)):
                return self._text[self._at : self._at + 1]
            self._text, self._at = self._text[self._at :] + more, 0

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to
