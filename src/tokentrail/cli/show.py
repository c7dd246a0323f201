import click

from tokentrail.app import open_store
from tokentrail.cli import options
from tokentrail.cli.card import card_lines
from tokentrail.cli.query_output import print_notes
from tokentrail.cli.terminal import print_json
from tokentrail.index.as_of import Basis
from tokentrail.query.answers import Card
from tokentrail.query.pasted_text import resolve
from tokentrail.query.queries import Queries
from tokentrail.settings import load_settings


@click.command("show")
@click.argument("mint", metavar="MINT|POOL|URL")
@options.as_of
@options.basis
@options.db
@options.as_json
def command(mint: str, as_of: str | None, basis: Basis, db: str | None, as_json: bool) -> None:
    """Show a token's card: its findings, its posts and each link's status.

    It takes a mint, a terminal's link or a curve, in any letter case, and asks only the store.
    """

    async def read() -> Card:
        async with open_store(load_settings(db=db)) as store:
            return await Queries(store).token(await resolve(store, mint), as_of=as_of, basis=basis)

    print_card(options.run(read()), as_json=as_json)


def print_card(card: Card, *, as_json: bool) -> None:
    if as_json:
        print_json(card)
        print_notes(card)
    else:
        click.echo("\n".join(card_lines(card)))
