import shutil
import textwrap
from collections.abc import Iterator

import click

from tokentrail.app import open_store
from tokentrail.cli import options
from tokentrail.cli.summary import print_entries
from tokentrail.cli.terminal import plain, print_json
from tokentrail.model.times import now
from tokentrail.ops.status import Lag, StatusReport, status_report
from tokentrail.query.words import counted
from tokentrail.settings import Settings, load_settings

_TIME = "%Y-%m-%d %H:%M:%S"
_LABEL_WIDTH = 10


@click.command("status")
@options.db
@options.as_json
def command(as_json: bool, **flags: object) -> None:
    """Show coverage, backlog, lag, spend and disk growth."""
    report = options.run(_report(load_settings(**flags)))
    if as_json:
        print_json(report)
        return
    width = max(shutil.get_terminal_size().columns - _LABEL_WIDTH, 20)
    for label, text in _lines(report):
        lines = textwrap.wrap(plain(text), width, break_on_hyphens=False)
        click.echo(
            click.style(label.ljust(_LABEL_WIDTH), bold=True) + ("\n" + " " * _LABEL_WIDTH).join(lines)
        )
    for title, counts in (("platform", report.by_platform), ("provider", report.by_provider)):
        if counts:
            click.echo()
            print_entries(counts, title)


async def _report(settings: Settings) -> StatusReport:
    async with open_store(settings) as store:
        return await status_report(store, settings, now())


def _lines(report: StatusReport) -> Iterator[tuple[str, str]]:
    since = f", since {report.first_recorded_at:{_TIME}} UTC" if report.first_recorded_at else ""
    yield "Tokens", f"{report.tokens:,}{since}; {report.tokens_last_day:,} in the last day"
    backlog = report.backlog
    yield (
        "Backlog",
        f"{counted(backlog.pending_entries, 'link')} to read, {backlog.awaiting_retry:,} to retry, "
        f"{backlog.awaiting_paid:,} waiting for a paid provider",
    )
    yield (
        "",
        f"{counted(backlog.unknown_tokens, 'mint')} to look up, "
        f"{counted(backlog.unread_metadata, 'token')} with metadata to read, "
        f"{counted(backlog.images, 'image')} to fetch",
    )
    stored, read = report.lag_to_stored, report.lag_to_read
    yield "Lag", f"tokens stored {describe_lag(stored)}" if stored else "not known: no recent live launches"
    if read:
        yield "", f"links read {describe_lag(read)}"
    if report.events.total:
        yield "Events", f"{report.events.total:,}, of which {report.events.incomplete:,} lacked an amount"
    refresh = report.refresh
    yield (
        "Refresh",
        f"{refresh.followed:,} followed, {refresh.due:,} due; "
        f"today {refresh.sampled_today:,} sampled, {refresh.dropped_today:,} dropped",
    )
    for platform, each in refresh.platforms.items():
        if each.dropped:
            yield (
                "",
                f"dropped on {platform}: "
                + ", ".join(f"{n:,} at {slot}" for slot, n in each.dropped.items()),
            )
    if refresh.dropped_today:
        yield "", refresh.drop_order
    for index, feed in enumerate(report.feeds):
        share = (
            "no launches yet"
            if feed.share is None
            else f"{feed.share:.0%} of the last {feed.launches:,} launches"
        )
        yield "" if index else "Feeds", f"{feed.name}: {share}" + (", THIN" if feed.thin else "")
    covered = report.covered_since
    yield "Coverage", f"since {covered:{_TIME}} UTC" if covered else "none: no complete feed has run"
    yield (
        "Gaps",
        f"{report.open_gaps:,} open: `tokentrail reconcile` fills them" if report.open_gaps else "none open",
    )
    for gap in report.gaps[:3]:
        yield "", f"{gap.start:{_TIME}} to {gap.end:{_TIME}}  {gap.launchpad}: {gap.reason}"
    spend = report.spend
    spent = f"about ${spend.today_usd:,.4f}" if spend.today_usd else "nothing"
    budget = f"the budget is ${spend.daily_budget_usd:,.2f}" if spend.enabled else "paid providers are off"
    yield "Spend", f"{spent} today; {budget}"
    for day in spend.days:
        yield "", f"{day.day}  {day.service}: {day.calls:,} calls, {day.items:,} items, about ${day.usd:,.4f}"
    growth = report.growth_bytes_per_day
    growing = "growth not known yet" if growth is None else f"{growth / 1e6:+,.0f} MB a day"
    yield "Disk", f"{report.store_bytes / 1e6:,.1f} MB; {growing}"
    disk = report.disk
    if disk.free_bytes is not None:
        left = "" if disk.days_left is None else f", about {disk.days_left:,g} days left"
        yield "", f"{disk.free_bytes / 1e9:,.1f} GB free{left}"
    if disk.archive_bytes:
        yield "", f"archive {disk.archive_bytes / 1e6:,.1f} MB of {disk.archive_cap_bytes / 1e6:,.0f} MB"
    for warning in disk.warnings:
        yield "Warning", warning
    yield "Workers", f"{len(report.workers)} running"
    for worker in report.workers:
        stalled = [part for part, alive in worker.parts.items() if not alive]
        unwell = {name: health for name, health in sorted(worker.providers.items()) if health.unwell}
        faults = [f"stalled: {', '.join(stalled)}"] if stalled else []
        faults += [f"trouble with {', '.join(unwell)}"] if unwell else []
        yield "", f"{worker.name}: {'; '.join(faults) or 'healthy'}"
        for name, health in unwell.items():
            yield (
                "",
                f"  {name} is {health.state} since {health.since:%Y-%m-%d %H:%M:%S} UTC: {health.last_error}",
            )


def describe_lag(lag: Lag) -> str:
    return f"{lag.median:,.1f} s after launch (95% within {lag.p95:,.1f} s)"
