"""CSV as spreadsheets and scripts write it, and plain lists of mints."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from tokentrail.files.columns import layout_of
from tokentrail.files.lines import Line, fault_of, is_filler
from tokentrail.files.moments import shown
from tokentrail.files.rows import input_of_record, input_of_row
from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.token_input import BadRow, TokenInput

MAX_LINES_A_ROW = 500
_HEADER_WITHIN = 50
_SEPARATORS = ",;\t|"
_WORD = re.compile(r"[^\s,;|\"']+")


def read_text(lines: Iterator[Line]) -> Iterator[TokenInput | BadRow]:
    """The header is the line above the first mint that names the most known columns."""
    head: list[Line] = []
    best: tuple[tuple[int, bool, int], int, str, list[str]] | None = None
    for number, line in islice(lines, _HEADER_WITHIN):
        head.append((number, line))
        mints = [is_mint(word) for word in _WORD.findall(line[:10_000])]
        if any(mints) and (best or all(mints)):
            break
        for separator in () if any(mints) else _SEPARATORS:
            columns = _cells(line, separator)
            layout = layout_of(tuple(columns))
            score = (len(layout.used), not layout.mint_is_vague, len(columns))
            if layout.mint is not None and (not best or score > best[0]):
                best = (score, len(head), separator, columns)
    else:
        if not best and _is_table(head):
            names = shown(head[0][1].strip())
            raise InputError(f"no column is named mint (or token_address, address) in {names}")
    if best:
        _, after, separator, columns = best
        return _table(chain(head[after:], lines), separator, columns)
    return _mint_list(chain(head, lines))


def _is_table(head: list[Line]) -> bool:
    words = _WORD.findall(head[0][1][:10_000])
    return len(words) > 1 and any(mark in head[0][1] for mark in _SEPARATORS) and not any(map(is_mint, words))


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _mint_list(lines: Iterable[Line]) -> Iterator[TokenInput | BadRow]:
    rows = ((number, line) for number, line in lines if not is_filler(line) and not line.startswith("#"))
    for count, (number, line) in enumerate(rows):
        words = _WORD.findall(line.partition(" #")[0])
        if fault := fault_of(line):
            yield BadRow(f"line {number}", fault)
        elif len(words) < 2:
            yield from (input_of_record(word, "line", number) for word in words)
        elif not any(map(is_mint, words)):
            yield input_of_record(line, "line", number)
        elif count == 0 and all(map(is_mint, words)) and len(words) > 2:
            yield from (input_of_record(word, "line", number) for word in words)
        else:  # the second address may as well be the token's creator or pool
            yield BadRow(
                f"line {number}", "several values but no header: name the columns, or give one mint a line"
            )


def _table(lines: Iterator[Line], separator: str, columns: list[str]) -> Iterator[TokenInput | BadRow]:
    layout = layout_of(tuple(columns))
    width = max(at for at, name in enumerate(columns) if name.strip() or at == 0) + 1
    feed = _Feed(lines)
    reader = csv.reader(feed, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        feed.taken.clear()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            too_long = "field limit" in str(error) and len(feed.taken) == 1
            yield feed.reject(
                f"a cell has more than {csv.field_size_limit():,} characters"
                if too_long
                else "a quotation mark is not matched"
            )
            continue
        if cells is None:
            return
        number, line = feed.taken[0]
        if fault := fault_of(line if len(feed.taken) == 1 else "".join(text for _, text in feed.taken)):
            yield BadRow(f"line {number}", fault)
        elif not any(map(str.strip, cells)) or cells == columns or (len(cells) < width and is_filler(line)):
            continue
        elif len(cells) == 1 and is_mint(cells[0].strip()):
            yield input_of_record(cells[0], "line", number)
        elif len(cells) < width or any(map(str.strip, cells[len(columns) :])):
            yield feed.reject(f"{len(cells)} cells where the header has {width}")
        else:
            yield input_of_row(layout, cells, "line", number)


class _Feed:
    """Lines for the CSV reader, which can be taken back: a stray quotation mark must not swallow good rows."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self.taken: list[Line] = []
        self._lines = lines
        self._again: deque[Line] = deque()

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        if len(self.taken) == MAX_LINES_A_ROW:
            raise csv.Error("too many lines")
        self.taken.append(self._again.popleft() if self._again else next(self._lines))
        return self.taken[-1][1]

    def reject(self, reason: str) -> BadRow:
        self._again.extendleft(reversed(self.taken[1:]))
        return BadRow(f"line {self.taken[0][0]}", reason)
