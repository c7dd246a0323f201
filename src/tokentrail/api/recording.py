"""Recording, for programs."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace

from tokentrail.api.check import checker_of
from tokentrail.app import open_app
from tokentrail.files.column_roles import Choices
from tokentrail.files.token_reader import read_inputs
from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import UsageError
from tokentrail.model.pasted import parse_pasted
from tokentrail.model.progress import Progress
from tokentrail.model.token_input import BadRow, FileLayout, TokenInput, UnresolvedRow
from tokentrail.recording.backfill import Backfill, Summary
from tokentrail.settings import Settings, load_settings


async def record(
    mints: str | Iterable[str] = (),
    *,
    file: str | os.PathLike[str] | None = None,
    launch_links: bool = False,
    columns: Choices | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> Summary:
    """Records mints, the tokens of a file, or both. Any setting can be given by name: `db=`, `offline=`.

    `columns` says which column of the file holds a field, as in `{"mint": "base.address"}`. With `dry_run`, the
    file is read and counted, and no store is opened. The summary's `layout` tells how the file was understood.
    """
    return await record_with(
        load_settings(**settings), mints, file, launch_links=launch_links, columns=columns, dry_run=dry_run
    )


async def record_with(
    settings: Settings,
    mints: str | Iterable[str],
    file: str | os.PathLike[str] | None,
    *,
    launch_links: bool = False,
    columns: Choices | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Summary:
    if columns and not file:
        raise UsageError("columns can be chosen only for a file")
    layout = FileLayout() if file else None
    rows = chain(
        file_rows(file, launch_links, columns, layout) if file else (),
        _rows([mints] if isinstance(mints, str) else mints),
    )
    if dry_run:
        return replace(count_rows(rows), layout=layout)
    # The first row is read before the store is opened, so that a missing file leaves no empty store behind.
    first = list(islice(rows, 1))
    async with open_app(settings) as app:
        backfill = Backfill(
            app.recorder, app.online.images if app.online else None, progress, checker_of(app).look_up
        )
        return replace(await backfill.run(chain(first, rows)), layout=layout)


def count_rows(rows: Iterable[TokenInput | BadRow]) -> Summary:
    """What a dry run finds: the distinct mints, and the rows that would be rejected."""
    summary, mints = Summary(), set()
    for row in rows:
        if isinstance(row, TokenInput):
            mints.add(row.mint)
        else:
            summary.reject(row)
    return replace(summary, tokens=len(mints))


def _rows(mints: Iterable[str]) -> Iterator[TokenInput | BadRow]:
    # A column of a data frame may hold None or NaN, and those are bad rows like any other.
    for mint in (str(each).strip() for each in mints):
        if is_mint(mint):
            yield TokenInput(mint=mint, source="lookup")
        elif os.path.isfile(mint):
            yield BadRow(repr(mint[-60:]), "a file, not a mint: give it with --from, or in Python as file=")
        elif len((pasted := parse_pasted(mint)).mints) == 1:
            yield TokenInput(mint=pasted.mints[0], source="lookup")
        elif pasted.addresses:
            yield UnresolvedRow(
                repr(mint[:60]), "not a mint: it names a pool, a wallet or several tokens", mint
            )
        else:
            yield BadRow(repr(mint[:60]), "not a mint: a mint is 32 bytes in base58")


def file_rows(
    file: str | os.PathLike[str],
    launch_links: bool,
    columns: Choices | None = None,
    layout: FileLayout | None = None,
) -> Iterator[TokenInput | BadRow]:
    for row in read_inputs(os.fspath(file), columns, layout):
        yield (
            replace(row, launch_links=True)
            if launch_links and isinstance(row, TokenInput) and row.complete
            else row
        )
