import click

from tokentrail.app import open_store
from tokentrail.cli import options
from tokentrail.index.rebuild import reindex
from tokentrail.query.words import counted
from tokentrail.settings import Settings, load_settings


@click.command("reindex")
@options.db
def command(db: str | None) -> None:
    """Build the index again from what is stored. Run it after you have changed rows with another program.

    It is safe while tokentrail records, and answers stay whole meanwhile.
    """
    click.echo(f"Indexed {counted(options.run(_reindex(load_settings(db=db))), 'token')}.")


async def _reindex(settings: Settings) -> int:
    async with open_store(settings) as store:
        return await reindex(store)
