import click

from tokentrail.api.trail import Trail
from tokentrail.cli import options
from tokentrail.cli.progress_bar import progress_bar
from tokentrail.cli.terminal import plain
from tokentrail.index.as_of import Basis
from tokentrail.query.features.outcome_table import COLUMNS
from tokentrail.settings import load_settings


@click.command("outcomes")
@click.option(
    "-o", "--output", metavar="FILE", help=".parquet, .csv or .jsonl.  [default: JSON Lines on stdout]"
)
@click.option("--columns", is_flag=True, help="List the columns and what they mean.")
@options.as_of
@options.basis
@options.db
@click.option("--json", "as_json", is_flag=True, expose_value=False, help="JSON Lines, which is the default.")
def command(output: str | None, columns: bool, as_of: str | None, basis: Basis, db: str | None) -> None:
    """Write one row for each token: whether it graduated, its peak, and its market cap at fixed ages."""
    if columns:
        click.echo("\n".join(f"{name:20}{meaning}" for name, (_, meaning) in COLUMNS.items()))
        return
    with Trail(load_settings(db=db)) as trail, progress_bar() as progress:
        count = trail.write_outcomes(
            output, as_of=as_of, basis=basis, progress=lambda done: progress("Tokens", done, None)
        )
    if output:
        click.echo(f"{count:,} rows: {plain(output)}", err=True)
