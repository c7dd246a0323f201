import click

from tokentrail.api.trail import Trail
from tokentrail.cli import options
from tokentrail.cli.progress_bar import progress_bar
from tokentrail.cli.terminal import plain
from tokentrail.index.as_of import Basis
from tokentrail.query.exports import COLLECTIONS
from tokentrail.settings import load_settings


@click.command("export", epilog=f"Collections: {', '.join(COLLECTIONS)}.")
@click.argument("collection", type=click.Choice(list(COLLECTIONS)), metavar="COLLECTION")
@click.option(
    "-o", "--output", metavar="FILE", help=".jsonl, .csv or .parquet.  [default: JSON Lines on stdout]"
)
@options.as_of
@options.basis
@options.db
@click.option("--json", "as_json", is_flag=True, expose_value=False, help="JSON Lines, which is the default.")
def command(collection: str, output: str | None, as_of: str | None, basis: Basis, db: str | None) -> None:
    """Write out a collection, in the order of its key."""
    with Trail(load_settings(db=db)) as trail:
        if not output:
            trail.write_export(collection, None, as_of=as_of, basis=basis)
            return
        with progress_bar() as progress:
            count = trail.write_export(
                collection,
                output,
                as_of=as_of,
                basis=basis,
                progress=lambda done: progress("Rows", done, None),
            )
    click.echo(f"{count:,} rows: {plain(output)}", err=True)
