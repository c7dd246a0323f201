"""The terminal view of `run`: launches with their findings, backlog and lag."""

import asyncio
import logging
import time
import unicodedata
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from tokentrail.cli.logs import PlainLines, log_to
from tokentrail.cli.status import describe_lag
from tokentrail.cli.terminal import plain
from tokentrail.concurrency.backoff import rest
from tokentrail.model.errors import StoreError
from tokentrail.model.status import GONE, Status
from tokentrail.ops.status import lags
from tokentrail.platforms.registry import traits_of
from tokentrail.query.answers import Listed
from tokentrail.query.queries import Queries
from tokentrail.query.words import counted, dollars, followers, row_findings, track_records
from tokentrail.recording.context import Context
from tokentrail.service.service import RecordingService
from tokentrail.store.tables import ENTRIES, PENDING_LOOKUPS

_REDRAW_SECONDS = 2
_WARNINGS_SHOWN = 3
_MOST_LAUNCHES = 50
_WIDTHS = (8, 10, 44, 15)
"""Time, token, mint and links fill 80 columns. The mint is whole, so that it can be copied."""
_ONE_LINE_FROM = 140
"""In a narrower terminal a launch's findings get a line of their own."""
_SEVERITY_STYLES = {"alert": "bold red", "warning": "yellow", "note": "dim"}
_FAILED = ("!", "yellow")
_MARKS = {Status.OK: ("", "green"), Status.PENDING: ("?", "dim"), Status.SKIPPED_PAID: ("$", "dim")}
_MARKS |= {Status.UNSUPPORTED: ("", "dim")} | dict.fromkeys(GONE, ("-", "red"))
_KEY = "Links: ? not read yet  - gone  ! failed  $ needs a paid read.  Ctrl-C stops."


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: deque[str] = deque(maxlen=_WARNINGS_SHOWN)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(f"{time.strftime('%H:%M:%S', time.gmtime(record.created))} {record.getMessage()}")


@asynccontextmanager
async def live_view(
    context: Context, service: RecordingService, url: str | None, stop: asyncio.Event
) -> AsyncIterator[None]:
    """Gives the terminal back on `stop`, because a second signal ends the process with no clean-up."""
    console, warnings = Console(stderr=True), _Warnings()
    queries = Queries(context.store, context.clock)

    async def picture() -> Group:
        top = await _header(context, service, url)
        bottom = [*(_line(line, "yellow") for line in warnings.lines), _line(_KEY, "dim")]
        room, wide = max(console.height - len(top) - len(bottom) - 1, 1), console.width >= _ONE_LINE_FROM
        launches = await queries.tokens(limit=min(room, _MOST_LAUNCHES))
        rows = [line for token in launches.tokens for line in _launch(token, wide=wide)][:room]
        heading = _row(*(_line(name, "bold") for name in ("UTC", "Token", "Mint", "Links")))
        heading += _line(" Findings" if wide else "", "bold")
        return Group(*top, heading, *rows, *[Text()] * (room - len(rows)), *bottom)

    async def show() -> None:
        log_to(warnings, PlainLines())
        try:
            with Live(console=console, screen=True, auto_refresh=False, redirect_stdout=False) as live:
                while not stop.is_set():
                    # The service reports a store that is down, and the last picture stays.
                    with suppress(StoreError):
                        live.update(await picture(), refresh=True)
                    await rest(stop, _REDRAW_SECONDS)
        finally:
            log_to(logging.StreamHandler(), PlainLines())
            for line in warnings.lines:
                console.print(Text(plain(line)), soft_wrap=True)

    task = asyncio.create_task(show())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _header(context: Context, service: RecordingService, url: str | None) -> list[Text]:
    store, counts, health = context.store, service.counts, service.health
    title = _line("tokentrail", "bold") + _line(f"  {url}" if url else "", "cyan")
    for part, alive in sorted(health.parts().items()):
        name = part.removeprefix("feed:")
        if not alive:
            title += _line(f"  {name} STALLED", "bold red")
        elif part in health.connecting:
            title += _line(f"  {name} connecting", "yellow")
        elif part != "dispatcher":
            title += _line(f"  {name} up", "green")
    _, lag = await lags(store)
    pending, unknown = (
        await store.count(ENTRIES, {"status": Status.PENDING}),
        await store.count(PENDING_LOOKUPS, {}),
    )
    events = f", {counted(counts['events'], 'event')}" if counts["events"] else ""
    return [
        title,
        _line(f"Recorded {counted(counts['tokens_recorded'], 'token')}{events} since the start"),
        _line(f"Backlog  {counted(pending, 'link')} to read, {counted(unknown, 'mint')} to look up"),
        _line(f"Lag      links read {describe_lag(lag)}" if lag else "Lag      not known yet"),
        Text(),
    ]


def _launch(token: Listed, *, wide: bool) -> Iterator[Text]:
    links = (
        _line(traits_of(each.platform).short + mark, style)
        for each in token.entries
        if each.platform
        for mark, style in [_MARKS.get(each.status, _FAILED)]
    )
    row = _row(
        _line(f"{token.launched_at:%H:%M:%S}" if token.launched_at else "?"),
        _line(_tidy(token.symbol or token.name or "") or "?", "bold"),
        _line(token.mint),
        Text(" ").join(links),
    )
    severities = {each.text: each.severity for each in row_findings(token)}
    findings = Text("; ").join(_line(text, _SEVERITY_STYLES[each]) for text, each in severities.items())
    if wide:
        yield row + " " + findings
    else:
        yield row
        if findings:
            yield _line("  ") + findings
    facts = ["graduated"] if token.outcome and token.outcome.graduated and not token.outcome.near_free else []
    if token.market and token.market.mcap_usd is not None:
        facts.append(f"cap {dollars(token.market.mcap_usd)}")
    facts += [f"{_tidy(whose)}: {record.text}" for whose, record in track_records(token)]
    if facts:
        yield _line(f"  {' · '.join(facts)}", "cyan")
    said = [f"{_tidy(token.author.label)} ({followers(token.author)})"] if token.author else []
    if said := said + ([_tidy(token.post.text)] if token.post else []):
        yield _line(f"  {': '.join(said)}")


def _tidy(text: str) -> str:
    """Stacked marks would spill over other rows, and terminals disagree on the width of joined emoji."""
    text = unicodedata.normalize("NFC", plain(" ".join(text.split())))
    return "".join(c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf")).strip()


def _row(*cells: Text) -> Text:
    for cell, width in zip(cells, _WIDTHS, strict=True):
        cell.truncate(width, overflow="ellipsis", pad=True)
    return _line(" ").join(cells)


def _line(text: str, style: str = "") -> Text:
    line = Text(no_wrap=True, overflow="ellipsis")
    return line.append(plain(text), style)
