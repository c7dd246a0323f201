"""What the commands that read share: asking the store, and lines in which strangers' text stays text."""

import shutil
import sys
import unicodedata
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import TypeVar

import click

from tokentrail.app import open_store
from tokentrail.cli import options
from tokentrail.cli.terminal import complain, plain
from tokentrail.model.visible import visible
from tokentrail.query.answers import Brief, Card, Coverage, Top, Who
from tokentrail.query.queries import Queries
from tokentrail.query.trace.trace_answer import Trace
from tokentrail.query.words import counted
from tokentrail.settings import load_settings

T = TypeVar("T")

_NARROWEST, _WIDEST = 60, 140


def ask(db: str | None, question: Callable[[Queries], Awaitable[T]]) -> T:
    async def answer() -> T:
        async with open_store(load_settings(db=db)) as store:
            return await question(Queries(store))

    return options.run(answer())


def width() -> int:
    return max(shutil.get_terminal_size().columns, _NARROWEST) if sys.stdout.isatty() else _WIDEST


def cut(text: object, most: int) -> str:
    line = " ".join(plain(text).split())
    if _cells(line) <= most:
        return line
    line = line[:most]
    while line and _cells(line) >= most:
        line = line[:-1]
    return f"{line}…"


def moment(at: datetime | None) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}" if at else "unknown"


def name_of(token: Brief | Card, most: int = 32) -> str:
    symbol = visible(token.symbol and token.symbol.removeprefix("$"))
    return cut(" ".join(filter(None, (symbol and f"${symbol}", visible(token.name)))), most)


def heading(text: str) -> str:
    return "\n" + click.style(text, bold=True)


def dim(text: str) -> str:
    return text and click.style(text, dim=True)


def table(rows: Sequence[Sequence[str]], right: Sequence[int] = (), *, header: bool = False) -> list[str]:
    """Cells may be styled, and must be safe already."""
    sizes = [[_cells(click.unstyle(cell)) for cell in row] for row in rows]
    widths = [max(column) for column in zip(*sizes, strict=True)]
    lines = []
    for row, size in zip(rows, sizes, strict=True):
        gaps = [" " * (most - own) for most, own in zip(widths, size, strict=True)]
        cells = [
            gap + cell if at in right else cell + gap
            for at, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        lines.append(("  " + "  ".join(cells)).rstrip())
    return [dim(lines[0]), *lines[1:]] if header else lines


def footer(answer: Card | Who | Top | Trace, coverage: Coverage | None = None) -> list[str]:
    line = f"As of {moment(answer.as_of)} UTC, {answer.basis}."
    if coverage and coverage.since:
        line += f" Ranks are among the tokens recorded here, which are complete from {moment(coverage.since)}"
        line += f", with {counted(len(coverage.gaps), 'recent gap')}." if coverage.gaps else "."
    elif coverage:
        line += " Ranks are among the tokens recorded here, so launches may be missing."
    return ["", *map(plain, answer.notes), dim(line)]


def print_notes(answer: Card | Who | Top | Trace) -> None:
    """Beside JSON, which holds them too."""
    for note in answer.notes:
        complain(note)


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
