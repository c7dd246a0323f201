import click

from tokentrail.cli import options
from tokentrail.cli.card import card_lines
from tokentrail.cli.reading import ask, print_notes
from tokentrail.cli.terminal import print_json
from tokentrail.query.view import Basis


@click.command("show")
@click.argument("mint")
@options.as_of
@options.basis
@options.db
@options.as_json
def command(mint: str, as_of: str | None, basis: Basis, db: str | None, as_json: bool) -> None:
    """Show a token's card: its findings, its posts and each link's status."""
    card = ask(db, lambda store: store.token(mint, as_of=as_of, basis=basis))
    if as_json:
        print_json(card)
        print_notes(card)
    else:
        click.echo("\n".join(card_lines(card)))
