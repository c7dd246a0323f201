import sys

import click

from tokentrail.app import open_app
from tokentrail.cli import options
from tokentrail.cli.terminal import complain, print_json
from tokentrail.refresh.batch_summary import RefreshSummary
from tokentrail.refresh.refresher import Refresher
from tokentrail.settings import Settings, load_settings


@click.command("refresh")
@click.argument("mints", nargs=-1, metavar="[MINT]...")
@click.option("--now", is_flag=True, help="Read all that these tokens link, whatever the schedule says.")
@click.option(
    "--limit", default=500, show_default=True, type=click.IntRange(min=1), help="Reads for each platform."
)
@options.replay
@options.archive
@options.allow_private
@options.db
@options.as_json
def command(mints: tuple[str, ...], now: bool, limit: int, as_json: bool, **flags: object) -> None:
    """Sample metrics and look for changes: one batch of what is due, or MINT --now."""
    if bool(mints) != now:
        raise click.UsageError("Give mints and --now together, or neither for a batch of what is due.")
    outcome = options.run(_refresh(load_settings(**flags), list(dict.fromkeys(map(str.strip, mints))), limit))
    if as_json:
        print_json(outcome)
    else:
        click.echo(_described(outcome))
    for reason, count in outcome.reasons.items():
        complain(f"{count:,} not read: {reason}")
    if outcome.unanswered and not outcome.sampled:
        sys.exit(1)


async def _refresh(settings: Settings, mints: list[str], limit: int) -> RefreshSummary:
    async with open_app(settings, create=False) as app:
        refresher = Refresher(app.recorder, app.require_online().sources)
        if not mints:
            return await refresher.run_due(limit)
        total = RefreshSummary()
        for mint in mints:
            await refresher.refresh_token(mint, total)
        return total


def _described(outcome: RefreshSummary) -> str:
    if outcome == RefreshSummary():
        return "Nothing is due."
    rest = {"not read": outcome.unanswered, "dropped": outcome.dropped, "still due": outcome.remaining}
    parts = [
        f"{outcome.sampled:,} sampled",
        f"{outcome.changes:,} change{'' if outcome.changes == 1 else 's'}",
    ]
    return ", ".join(parts + [f"{count:,} {name}" for name, count in rest.items() if count]) + "."
