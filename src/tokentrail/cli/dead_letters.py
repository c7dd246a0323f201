import click

from tokentrail.cli import options
from tokentrail.cli.terminal import plain, print_json
from tokentrail.settings import load_settings

_LISTED = 50
_SHOWN_CHARACTERS = 100


@click.command("dead-letters")
@click.argument("action", type=click.Choice(["list", "replay"]), default="list")
@click.option(
    "--limit", type=click.IntRange(1), help=f"The oldest N. By default, list {_LISTED} or replay all."
)
@options.db
@options.as_json
def command(action: str, limit: int | None, db: str | None, as_json: bool) -> None:
    """List the messages that could not be recorded, with the reasons, or send them to the workers again."""
    from tokentrail.broker.dead_letters import list_dead_letters, replay_dead_letters

    settings = load_settings(db=db)
    if action == "replay":
        replayed = options.run(replay_dead_letters(settings, limit))
        if as_json:
            print_json({"replayed": replayed})
        else:
            click.echo(f"{replayed:,} sent to the workers again.")
        return
    listing = options.run(list_dead_letters(settings, limit or _LISTED))
    if as_json:
        print_json(listing)
        return
    for letter in listing.messages:
        when = f"{letter.failed_at:%Y-%m-%d %H:%M:%S}" if letter.failed_at else "time unknown"
        click.echo(f"{when}  {plain(letter.reason or 'no reason given')}")
        click.echo(f"  {letter.bytes:,} bytes: {plain(letter.body[:_SHOWN_CHARACTERS])}")
    click.echo(
        f"{len(listing.messages):,} of {listing.total:,} shown." if listing.total else "No dead letters."
    )
