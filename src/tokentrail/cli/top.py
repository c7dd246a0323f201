from collections.abc import Iterator
from itertools import groupby

import click

from tokentrail.cli import options
from tokentrail.cli.query_output import ask, cut, dim, footer, heading, moment, name_of, print_notes, table
from tokentrail.cli.terminal import print_json
from tokentrail.index.as_of import Basis
from tokentrail.query import words
from tokentrail.query.answers import Top
from tokentrail.query.top import KINDS
from tokentrail.query.words import outcome_cell


@click.command("top")
@click.option(
    "--period",
    metavar="DURATION|all",
    help="Tokens launched in the last 1h, 24h, 7d...  [default: 24h, or all if that day had no reuse]",
)
@click.option("--kind", type=click.Choice(KINDS), help="Only this kind.")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="Rows of each kind.")
@options.as_of
@options.basis
@options.db
@options.as_json
def command(
    period: str | None,
    kind: str | None,
    limit: int,
    as_of: str | None,
    basis: Basis,
    db: str | None,
    as_json: bool,
) -> None:
    """List the most reused posts, accounts, venues, sites, pages and searches."""
    top = ask(db, lambda store: store.top(period, kind, limit, as_of=as_of, basis=basis))
    if as_json:
        print_json(top)
        print_notes(top)
    else:
        click.echo("\n".join(_lines(top)))


def _lines(top: Top) -> Iterator[str]:
    period = f"launched since {moment(top.since)} UTC" if top.since else "in this store"
    yield f"{'Most reused' if top.rows else 'Nothing is reused'} among the tokens {period}."
    for kind, rows in groupby(top.rows, lambda row: row.kind):
        yield heading("Searches" if kind == "search" else f"{kind.title()}s")
        cells = [
            (
                f"{row.effective:,}",
                f"{row.direct:,}",
                cut(row.label, 60) + (dim(f" on {row.platform}") if row.label.startswith("@") else ""),
                name_of(row.first, 22) + dim(words.first_remark(row.first)) if row.first else "",
                outcome_cell(row.first.outcome) if row.first else "",
                dim(cut(row.text or "", 40) if kind != "search" else ""),
            )
            for row in rows
        ]
        yield from table(
            [("tokens", "direct", kind, "first token", "its outcome", ""), *cells], right=(0, 1), header=True
        )
    yield from footer(top)
