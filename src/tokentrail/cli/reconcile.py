import sys
from collections.abc import Iterable
from datetime import datetime

import click
from msgspec.structs import replace

from tokentrail.api.recording import count_rows, file_rows
from tokentrail.app import open_app
from tokentrail.cli import file_options, options
from tokentrail.cli.progress_bar import progress_bar
from tokentrail.cli.terminal import complain, print_json
from tokentrail.files.time_parser import parse_bound
from tokentrail.model.times import now
from tokentrail.model.token_input import BadRow, FileLayout, TokenInput
from tokentrail.ops.reconcile import ReconcileOutcome, reconcile
from tokentrail.settings import Settings, load_settings


@click.command("reconcile")
@click.option(
    "--since",
    metavar="TIME",
    help="The start: a time, or how long ago, such as 24h. Without it, every open gap is taken.",
)
@click.option("--until", metavar="TIME", help="Its end. Now, or the file's last launch, if left out.")
@click.option("--from", "file", metavar="FILE", help="A list of launches, in place of the chain.")
@click.option("--launch-links", is_flag=True, help="The file's links are those of launch.")
@file_options.columns
@file_options.dry_run
@options.replay
@options.archive
@options.allow_private
@options.db
@options.as_json
def command(
    since: str | None,
    until: str | None,
    file: str | None,
    launch_links: bool,
    columns: dict[str, list[str]],
    dry_run: bool,
    as_json: bool,
    **flags: object,
) -> None:
    """Record the launches of a time range that were missed. They come from the chain, or from
    Solana Tracker if it has a key. A run that is stopped resumes where it was.
    """
    start, end = (parse_bound(text, now()) if text else None for text in (since, until))
    if (columns or dry_run) and not file:
        raise click.UsageError("--column and --dry-run need --from FILE.")
    layout = FileLayout()
    rows = file_rows(file, launch_links, columns, layout) if file else None
    if dry_run:
        file_options.end_dry_run(replace(count_rows(rows or ()), layout=layout), as_json)
    outcome = options.run(_reconcile(load_settings(**flags), start, end, rows))
    if as_json:
        print_json(outcome)
    else:
        file_options.print_layout(layout, err=True)
        click.echo(
            f"{outcome.listed:,} launches listed: {outcome.already_recorded:,} already recorded, "
            f"{outcome.recorded:,} recorded now, {outcome.waiting:,} waiting. Gaps filled: {outcome.gaps_filled:,}."
        )
    for row in outcome.bad_rows:
        complain(f"{row.where}: {row.reason}")
    for period in outcome.left_open:
        complain(f"left open: {period}")
    if outcome.stopped_by:
        complain(f"stopped early: {outcome.stopped_by}")
    if outcome.rejected or outcome.stopped_by:
        sys.exit(1)


async def _reconcile(
    settings: Settings,
    start: datetime | None,
    end: datetime | None,
    rows: Iterable[TokenInput | BadRow] | None,
) -> ReconcileOutcome:
    async with open_app(settings) as app:
        with progress_bar(logged=True) as progress:
            return await reconcile(app.recorder, app.require_online().sources, start, end, rows, progress)
