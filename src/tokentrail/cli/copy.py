from pathlib import Path

import click
from msgspec.structs import replace

from tokentrail.app import open_store
from tokentrail.cli import options
from tokentrail.cli.progress_bar import progress_bar
from tokentrail.cli.terminal import plain, print_json
from tokentrail.model.errors import UsageError
from tokentrail.model.progress import Progress
from tokentrail.ops.copying import copy_store
from tokentrail.settings import Settings, load_settings
from tokentrail.store.servers import public_name


@click.command("copy")
@click.option("--to", required=True, metavar="PATH|URL", help="A new SQLite file or MongoDB database.")
@options.db
@options.as_json
def command(to: str, db: str | None, as_json: bool) -> None:
    """Copy the store, and check the copy row by row. If it is cut short, run it again."""
    settings = load_settings(db=db)
    if _name(to) == _name(settings.db):
        raise UsageError(f"--to names the store itself, {_name(to)}")
    with progress_bar() as progress:
        rows = options.run(_copy(settings, to, progress))
    if as_json:
        print_json({"to": _name(to), "rows": rows})
    else:
        click.echo(
            f"{plain(_name(to))} holds the same {sum(rows.values()):,} rows. Tokens: {rows['tokens']:,}."
        )


async def _copy(settings: Settings, to: str, progress: Progress) -> dict[str, int]:
    async with open_store(settings) as source, open_store(replace(settings, db=to), create=True) as target:
        return await copy_store(source, _name(settings.db), target, progress)


def _name(db: str) -> str:
    return public_name(db, "the store") if "://" in db else str(Path(db).expanduser().resolve())
