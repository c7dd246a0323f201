import sys
from datetime import datetime

import click

from tokentrail.api.recording import file_rows
from tokentrail.app import open_app
from tokentrail.cli import options
from tokentrail.cli.terminal import complain, print_json
from tokentrail.files.moments import parse_time
from tokentrail.ops.reconcile import ReconcileOutcome, reconcile
from tokentrail.settings import Settings, load_settings


@click.command("reconcile")
@click.option("--since", metavar="TIME", help="The start of the range. Without it, every open gap is taken.")
@click.option("--until", metavar="TIME", help="Its end. Now, or the file's last launch, if left out.")
@click.option("--from", "file", metavar="FILE", help="A list of launches, in place of Solana Tracker.")
@click.option("--launch-links", is_flag=True, help="The file's links are those of launch.")
@options.replay
@options.archive
@options.allow_private
@options.db
@options.as_json
def command(
    since: str | None, until: str | None, file: str | None, launch_links: bool, as_json: bool, **flags: object
) -> None:
    """Record the launches of a time range that were missed. It needs a Solana Tracker key or a file."""
    start, end = (parse_time(text) if text else None for text in (since, until))
    outcome = options.run(_reconcile(load_settings(**flags), start, end, file, launch_links))
    if as_json:
        print_json(outcome)
    else:
        click.echo(
            f"{outcome.listed:,} launches listed: {outcome.already_recorded:,} already recorded, "
            f"{outcome.recorded:,} recorded now, {outcome.waiting:,} waiting. Gaps filled: {outcome.gaps_filled:,}."
        )
    for row in outcome.bad_rows:
        complain(f"{row.where}: {row.reason}")
    if outcome.stopped_by:
        complain(f"stopped early: {outcome.stopped_by}")
    if outcome.rejected or outcome.stopped_by:
        sys.exit(1)


async def _reconcile(
    settings: Settings, start: datetime | None, end: datetime | None, file: str | None, launch_links: bool
) -> ReconcileOutcome:
    async with open_app(settings) as app:
        rows = file_rows(file, launch_links) if file else None
        return await reconcile(app.recorder, app.require_online().sources, start, end, rows)
