"""From the records of any file to tokens."""

import zlib
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace

from tokentrail.files.cells import figure_of, text_of
from tokentrail.files.column_names import LINKS, TIMES
from tokentrail.files.column_roles import Cells, Choices, Columns
from tokentrail.files.lines import Records
from tokentrail.files.row_times import gather_times
from tokentrail.files.time_parser import shown
from tokentrail.model.addresses import NOT_TOKENS, is_launched, is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.handles import handle_as_link
from tokentrail.model.pasted import Role, parse_pasted
from tokentrail.model.token_input import BadRow, FileLayout, TokenInput, UnresolvedRow

SOURCE = "file"

_SAMPLE = 1000
_CUT_SHORT = (InputError, EOFError, OSError, UnicodeError, zlib.error)
_OUTCOMES = frozenset({"graduated", "graduated_at", "peak_mcap_usd", "peak_at"})
_NOT_BEFORE_CREATION = {"first_pool_at": timedelta(minutes=1), "seen_at": timedelta(days=2)}
"""With the slack for clocks. A sighting may be a bare date, and in the logger's own zone."""


def inputs_of(
    records: Records, choices: Choices | None = None, layout: FileLayout | None = None
) -> Iterator[TokenInput | BadRow]:
    """Mints beside prices or labels say nothing of links, so they are looked up.

    Once a row has described a token, the file is a table of tokens, in which a row without links has none.
    """
    sample: list[tuple[str, Any] | BadRow] = []
    fault = None
    try:
        sample.extend(islice(records, _SAMPLE))
    except _CUT_SHORT as error:  # the file still gives the rows before the cut
        fault = error
    objects = [_as_object(each[1]) for each in sample if isinstance(each, tuple)]
    reader = _Rows(
        Columns(objects or [{"mint": ""}], choices or {} if objects else {}, layout or FileLayout())
    )
    for each in chain(sample, records):
        try:
            yield each if isinstance(each, BadRow) else reader.token(each[1])
        except InputError as error:
            yield _bad_row(each[0], error)  # type: ignore[index]
    if fault:
        raise fault


def input_of_record(record: Any, unit: str, number: int) -> TokenInput | BadRow:
    """`record` is a JSON value that stands alone: an object, or a mint."""
    try:
        return _Rows(Columns([_as_object(record)], {}, FileLayout())).token(record)
    except InputError as error:
        row = _bad_row(f"{unit} {number}", error)
        return replace(row, reason=row.reason.partition(". Say which")[0])


class _UnresolvedError(InputError):
    """Its arguments are the reason and the cell's text."""


def _bad_row(where: str, error: InputError) -> BadRow:
    return (
        UnresolvedRow(where, *error.args)
        if isinstance(error, _UnresolvedError)
        else BadRow(where, str(error))
    )


def _as_object(record: Any) -> dict[str, Any]:
    return record if type(record) is dict else {"mint": record if type(record) is str else ""}


class _Rows:
    def __init__(self, columns: Columns) -> None:
        self._columns, self._described = columns, False

    def token(self, record: Any) -> TokenInput:
        if type(record) is str:
            return TokenInput(mint=_mint(text_of("mint", record))[0], source=SOURCE)
        if type(record) is not dict:
            raise InputError(f"{shown(record)} is neither a token's object nor a mint")
        cells = self._columns.cells(record)
        used: Cells = []
        for cell in cells:
            column, value = cell
            if column.field:
                used.append(cell)
            elif not column.judged or (type(value) is str and not column.left_out and "://" in value):
                self._columns.judge(column, [value])
                used += [cell] if column.field else []
        used.sort(key=lambda cell: cell[0].order)
        found, links, times = _gather(used)
        found["mint"], is_sure = _mint(found.get("mint"))
        if found["mint"] in NOT_TOKENS and (self._columns.of_pools or "name" not in found):
            return TokenInput(mint=_quoted(cells, found["mint"]), source=SOURCE)
        if not is_sure:  # only a look-up can tell a mint from a pool
            return TokenInput(mint=found["mint"], source=SOURCE)
        if times:
            _add_times(times, found)
        if "created_at" not in found:
            found.pop("slot", None)  # it may be that of a trade or a migration
        complete = bool(links) or "name" in found or len(found.keys() - _OUTCOMES) > 1
        self._described |= complete
        if not links and (self._columns.has_flags or ("uri" in found and not self._columns.has_links)):
            complete = False
        elif not complete and self._described and self._columns.has_links:
            complete = any(
                column.is_data and not column.field and text_of("", value) for column, value in cells
            )
        return TokenInput(source=SOURCE, links=links, complete=complete, **found)


def _gather(cells: Cells) -> tuple[dict[str, Any], list[tuple[str, str]], Cells]:
    found: dict[str, Any] = {}
    links: dict[tuple[str, str], None] = {}
    times: Cells = []
    for column, value in cells:
        field = column.field or ""
        if field in TIMES:
            times.append((column, value))
        elif field in found or not (text := text_of(field, value)):
            continue
        elif field in LINKS:
            if type(value) is str:
                links[field, handle_as_link(text) if column.holds_handles else text] = None
        elif field in ("graduated", "slot", "peak_mcap_usd"):
            if (figure := figure_of(field, text)) is not None:
                found[field] = figure
        # Tokens with one creator are related, so a word such as "unknown" must not pass for a wallet.
        elif field != "creator" or (is_mint(text) and text not in NOT_TOKENS):
            found[field] = text
    return found, list(links), times


def _add_times(times: Cells, found: dict[str, Any]) -> None:
    gather_times(times, found)
    for field, slack in _NOT_BEFORE_CREATION.items():
        if field in found and found[field] + slack < found.get("created_at", found[field]):
            del found["created_at"]  # nothing is older than its token, so this is when an indexer met it


def _mint(text: str | None) -> tuple[str, bool]:
    """The mint in a cell, and whether it is surely no pool."""
    if not text:
        raise InputError("no mint")
    if is_mint(text):
        return text, True
    pasted = parse_pasted(text)
    if len(mints := pasted.mints) == 1:
        roles = next(each.roles for each in pasted.addresses if each.text == mints[0])
        return mints[0], roles != Role.MINT | Role.POOL or is_launched(mints[0])
    if mints:
        raise InputError(f"{shown(text)} holds several addresses")
    fault = f"{shown(text)} is not a Solana mint address"
    if pasted.addresses:
        raise _UnresolvedError(f"{fault}: it names a pool or a wallet, or has lost its letter case", text)
    raise InputError(fault)


def _quoted(cells: Cells, base: str) -> str:
    """Some pools list SOL first. The row's name and links are then those of SOL, so only the mint is taken."""
    sides = (value for column, value in cells if column.name.subject == "quote" or column.name.is_side)
    mints = {mint for value in sides for mint in parse_pasted(str(value)).mints}
    if len(mints) != 1:
        raise InputError(f"{base} is SOL, a stablecoin or a program, not a launched token")
    return mints.pop()
