import gc
import sys

import click

from tokentrail.api.trail import Trail
from tokentrail.cli import options
from tokentrail.cli.progress_bar import progress_bar
from tokentrail.cli.terminal import complain, plain
from tokentrail.index.as_of import Basis
from tokentrail.query.features.columns import COLUMNS
from tokentrail.settings import load_settings


def tune_for_bulk_rows() -> None:
    # Rows are made by the million and hold no cycles, so the collector's usual pace is wasted on them.
    gc.set_threshold(500_000)
    # SQLite's thread needs the interpreter for a moment between queries, and would wait 5 ms each time.
    sys.setswitchinterval(0.0002)


@click.command("features")
@click.option(
    "--at",
    default=["60s"],
    multiple=True,
    show_default=True,
    metavar="DURATION",
    help="How long after each launch. Give several for one row each.",
)
@click.option("--where", metavar="EXPR", help="Only the rows that match, such as 'post_rank == 1'.")
@click.option(
    "-o", "--output", metavar="FILE", help=".parquet, .csv or .jsonl.  [default: JSON Lines on stdout]"
)
@options.since
@options.until
@click.option("--columns", is_flag=True, help="List the columns and what they mean.")
@options.as_of
@options.basis
@options.db
@click.option("--json", "as_json", is_flag=True, expose_value=False, help="JSON Lines, which is the default.")
def command(
    at: tuple[str, ...],
    where: str | None,
    output: str | None,
    since: str | None,
    until: str | None,
    columns: bool,
    as_of: str | None,
    basis: Basis,
    db: str | None,
) -> None:
    """Write one row of signals for each token, as they stood a set time after its launch."""
    if columns:
        click.echo("\n".join(f"{each.name:36}{each.type:7}{each.meaning}" for each in COLUMNS))
        return
    tune_for_bulk_rows()
    with Trail(load_settings(db=db)) as trail, progress_bar() as progress:
        count = trail.write_features(
            output,
            at,
            where=where,
            since=since,
            until=until,
            as_of=as_of,
            basis=basis,
            progress=lambda done: progress("Tokens", done, None),
            note=complain,
        )
    if output:
        click.echo(f"{count:,} rows, {plain(', '.join(at))} after launch, {basis}: {plain(output)}", err=True)
