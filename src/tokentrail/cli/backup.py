from pathlib import Path

import click

from tokentrail.app import open_store
from tokentrail.cli import options
from tokentrail.cli.terminal import plain, print_json
from tokentrail.model.errors import UsageError
from tokentrail.settings import Settings, load_settings
from tokentrail.store.tables import TOKENS

_STORE_FILES = ("", "-wal", "-shm", "-journal", "-locks", "-ballast")


@click.command("backup")
@click.option("-o", "--output", required=True, metavar="FILE", help="The SQLite file to write.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@options.db
@options.as_json
def command(output: str, force: bool, db: str | None, as_json: bool) -> None:
    """Write the store to one SQLite file. It is safe while recording, on either back end.

    To restore, give the file as --db, or run `tokentrail copy --db FILE --to URL` for MongoDB.
    """
    settings = load_settings(db=db)
    try:
        path = _checked(output, settings, force)
    except (OSError, RuntimeError) as fault:
        raise UsageError(f"cannot write the backup {output}: {fault}") from None
    tokens, size = options.run(_backup(settings, path)), path.stat().st_size
    if as_json:
        print_json({"file": str(path), "tokens": tokens, "bytes": size})
    else:
        click.echo(f"{plain(str(path))} is written: {size / 1e6:,.1f} MB. Tokens: {tokens:,}.")


def _checked(output: str, settings: Settings, force: bool) -> Path:
    path = Path(output).expanduser()
    if "://" in output or path.is_dir():
        raise UsageError("-o takes a file's name. `tokentrail copy --to URL` writes to MongoDB")
    if not path.parent.is_dir():
        raise UsageError(f"there is no folder {path.parent}")
    store = Path(settings.db).expanduser().resolve()
    if str(path.resolve()) in [f"{store}{ending}" for ending in _STORE_FILES]:
        raise UsageError(f"-o names a file of the store itself, {path}")
    if path.exists() and not force:
        raise UsageError(f"{path} exists: choose another name, or add --force")
    return path


async def _backup(settings: Settings, path: Path) -> int:
    async with open_store(settings) as store:
        await store.backup(path)
    async with open_store(Settings(db=str(path))) as backup:
        return await backup.count(TOKENS, {})
