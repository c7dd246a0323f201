"""How a run of recording ended, for a person."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tokentrail.cli.terminal import complain
from tokentrail.model.status import Status

if TYPE_CHECKING:
    from tokentrail.recording.backfill import Summary

_MAX_LISTED = 20


def print_entries(entries: dict[str, dict[str, int]], title: str = "platform") -> None:
    statuses = [status.value for status in Status if any(status in counts for counts in entries.values())]
    if not statuses:
        return
    totals = {status: sum(counts.get(status, 0) for counts in entries.values()) for status in statuses}
    widths = {status: max(len(status), len(f"{totals[status]:,}")) + 2 for status in statuses}
    first = max(map(len, [title, *entries])) + 2
    click.secho(title.ljust(first) + "".join(status.rjust(widths[status]) for status in statuses), bold=True)
    for platform, counts in [*entries.items(), ("all", totals)]:
        cells = (f"{counts[status]:,}" if status in counts else "-" for status in statuses)
        click.echo(platform.ljust(first) + "".join(map(str.rjust, cells, widths.values())))


def print_summary(summary: Summary) -> None:
    if summary.tokens or not (summary.rejected or summary.waiting):
        noun = "token" if summary.tokens == 1 else "tokens"
        click.echo(f"{summary.tokens:,} {noun} recorded, {summary.new:,} of them new.")
        print_entries(summary.entries)


def print_troubles(summary: Summary) -> None:
    for row in summary.bad_rows:
        complain(f"{row.where}: {row.reason}")
    if summary.rejected > len(summary.bad_rows):
        complain(f"{summary.rejected - len(summary.bad_rows):,} more rows were rejected")
    for mint, reason in list(summary.waiting.items())[:_MAX_LISTED]:
        complain(f"{mint} is kept to be tried again: {reason}")
    if len(summary.waiting) > _MAX_LISTED:
        complain(f"{len(summary.waiting) - _MAX_LISTED:,} more mints are kept to be tried again")
    if count := summary.unread_metadata:
        complain(f"the launch metadata of {count:,} of the tokens is unread, so they may have more links")
    if summary.outages:
        count, reason = summary.unread, next(iter(summary.outages))
        complain(f"{count:,} of the links could not be read, and the next run tries them again: {reason}")
