"""Recording, for programs."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace

from tokentrail.app import open_app
from tokentrail.files.reader import read_inputs
from tokentrail.model.addresses import is_mint
from tokentrail.model.token_input import BadRow, TokenInput
from tokentrail.record.backfill import Backfill, Progress, Summary
from tokentrail.settings import Settings, load_settings


async def record(
    mints: str | Iterable[str] = (),
    *,
    file: str | os.PathLike[str] | None = None,
    launch_links: bool = False,
    **settings: Any,
) -> Summary:
    """Records mints, the tokens of a file, or both. Any setting can be given by name: `db=`, `offline=`."""
    return await record_with(load_settings(**settings), mints, file, launch_links=launch_links)


async def record_with(
    settings: Settings,
    mints: str | Iterable[str],
    file: str | os.PathLike[str] | None,
    *,
    launch_links: bool = False,
    progress: Progress | None = None,
) -> Summary:
    rows = _rows([mints] if isinstance(mints, str) else mints, file, launch_links)
    # The first row is read before the store is opened, so that a missing file leaves no empty store behind.
    first = list(islice(rows, 1))
    async with open_app(settings) as app:
        return await Backfill(app.recorder, app.online.images if app.online else None, progress).run(
            chain(first, rows)
        )


def _rows(
    mints: Iterable[str], file: str | os.PathLike[str] | None, launch_links: bool
) -> Iterator[TokenInput | BadRow]:
    if file:
        yield from file_rows(file, launch_links)
    # A column of a data frame may hold None or NaN, and those are bad rows like any other.
    for mint in (str(each).strip() for each in mints):
        if is_mint(mint):
            yield TokenInput(mint=mint, source="lookup")
        elif os.path.isfile(mint):
            yield BadRow(repr(mint[-60:]), "a file, not a mint: give it with --from, or in Python as file=")
        else:
            yield BadRow(repr(mint[:60]), "not a mint: a mint is 32 bytes in base58")


def file_rows(file: str | os.PathLike[str], launch_links: bool) -> Iterator[TokenInput | BadRow]:
    for row in read_inputs(os.fspath(file)):
        yield (
            replace(row, launch_links=True)
            if launch_links and isinstance(row, TokenInput) and row.complete
            else row
        )
