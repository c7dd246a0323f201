"""CSV as spreadsheets and scripts write it, and plain lists of mints."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from tokentrail.files.cells import BEHIND, addresses_in
from tokentrail.files.column_names import VAGUE, name_of
from tokentrail.files.lines import Line, Records, fault_of, is_filler
from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.pasted import parse_pasted
from tokentrail.model.token_input import BadRow

MAX_LINES_A_ROW = 500
"""Limit: the lines in one CSV row. A longer row is rejected, as is a row with a cell of over 131,072
characters.
"""
HEADER_WITHIN = 50
"""Limit: the lines within which a CSV file's header must stand. Otherwise the file is refused."""
_SEPARATORS = ",;\t|"
_WORD = re.compile(r"[^\s,;|\"']+")
_LABEL = re.compile(r"\b(\w{1,30})[\s:='\"]{1,5}\w{32}")


def read_text(lines: Iterator[Line]) -> Records:
    """The header is the line above the first address that best fits that row and names the most known columns."""
    head = list(islice(lines, HEADER_WITHIN + 1))
    first = next((at for at, (_, line) in enumerate(head) if _holds_data(line)), len(head))
    row = head[first][1] if first < len(head) else ""
    headers = []
    for at, (_, line) in enumerate(head[: min(first, HEADER_WITHIN)]):
        for separator in _SEPARATORS:
            columns = _cells(line, separator)
            known = sum(bool(name.field) or name.mint_rank >= VAGUE for name in map(name_of, columns[:500]))
            fits = len(columns) > 1 and len(columns) == len(_cells(row, separator))
            if fits or (
                known and (len(columns) > 1 or (name_of(line).mint_rank >= VAGUE and "{" not in line))
            ):
                headers.append((known + 2 * fits, len(columns), at, separator, columns))
    if headers:
        *_, at, separator, columns = max(headers)
        return _table(chain(head[at + 1 :], lines), separator, columns)
    text = [line[:10_000] for _, line in head if not is_filler(line) and not line.startswith("#")]
    labels = (label for line in text for label in _LABEL.findall(line))
    if (
        sum(_holds_data(line) or len(line.split()) == 1 for line in text) * 3 < len(text)
        or any("{" in line for line in text)
        or any(name_of(label).subject not in (None, "token") for label in labels)
    ):
        raise InputError(
            "it is a console log or other free text, with no header in its first 50 lines: "
            "save the tokens as JSON Lines or CSV, or give one mint a line"
        )
    return _mint_list(chain(head, lines))


def _holds_data(line: str) -> bool:
    return not is_filler(line) and bool(re.search(r"(?<![^\W_])[1-9A-Za-z]{32,44}(?![^\W_])", line[:10_000]))


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        return [cell.partition(BEHIND)[0] for cell in cells]
    except csv.Error:
        return []


def _mint_list(lines: Iterable[Line]) -> Records:
    rows = ((number, line) for number, line in lines if not is_filler(line) and not line.startswith("#"))
    for count, (number, line) in enumerate(rows):
        where, text = f"line {number}", line.partition(" #")[0]
        words = _WORD.findall(text)
        if fault := fault_of(line):
            yield BadRow(where, fault)
        elif len(words) < 2 or (count == 0 and len(words) > 2 and all(map(is_mint, words))):
            yield from ((where, word) for word in words)
        elif re.search(r"\S\s*[,;|\t]\s*[^\s,;|]", text) and addresses_in(text):
            # The other values may be links, and a second address the token's creator or pool.
            yield BadRow(where, "several values but no header: name the columns, or give one mint a line")
        else:
            yield where, text


def _table(lines: Iterator[Line], separator: str, columns: list[str]) -> Records:
    keys: dict[str, None] = {}
    for at, name in enumerate(columns):
        keys[f"{name}#{at + 1}" if name in keys else name] = None  # a name may stand twice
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
        elif (
            not "".join(cells).strip("-: \t\u00a0")
            or cells == columns
            or (len(cells) < width and is_filler(line))
        ):
            continue
        elif len(cells) == 1 and (
            is_mint(cells[0].strip()) or (width == 1 and parse_pasted(cells[0]).addresses)
        ):
            yield f"line {number}", cells[0]
        elif len(cells) < width or any(map(str.strip, cells[len(columns) :])):
            yield feed.reject(f"{len(cells)} cells where the header has {width}")
        else:
            yield f"line {number}", dict(zip(keys, cells, strict=False))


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
