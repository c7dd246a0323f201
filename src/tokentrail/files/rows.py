"""From one row of any file to a seed."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from tokentrail.files.cells import nested_in, text_of
from tokentrail.files.columns import Layout, layout_of, link_field
from tokentrail.files.moments import shown
from tokentrail.files.row_times import gather_times
from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.token_input import BadRow, TokenInput

SOURCE = "file"

_BARE_NAME = re.compile(r"[\w.-]+")
_DEEPEST = 3


def input_of_record(record: Any, unit: str, number: int) -> TokenInput | BadRow:
    """`record` is a JSON value: an object, or a mint."""
    if isinstance(record, dict):
        return input_of_row(layout_of(tuple(record)), list(record.values()), unit, number)
    if isinstance(record, str):
        return input_of_row(layout_of(("mint",)), [record], unit, number)
    return BadRow(f"{unit} {number}", f"{shown(record)} is neither a token's object nor a mint")


def input_of_row(layout: Layout, values: Sequence[Any], unit: str, number: int) -> TokenInput | BadRow:
    found: dict[str, Any] = {}
    links: list[tuple[str, str]] = []
    try:
        _gather(layout, values, found, links, 0)
        mint = found.get("mint")
        if mint is None:
            raise InputError("no mint")
        if not is_mint(mint):
            raise InputError(f"{shown(mint)} is not a Solana mint address")
    except InputError as error:
        return BadRow(f"{unit} {number}", str(error))
    complete = len(found) > 1 or bool(links) or any(text_of("", values[at]) for at in layout.others)
    return TokenInput(source=SOURCE, links=links, complete=complete, **found)


def _gather(
    layout: Layout, values: Sequence[Any], found: dict[str, Any], links: list[tuple[str, str]], depth: int
) -> None:
    # A token inside the row is a surer guide than the row's own `address`, which may be a pool's.
    for at in layout.nested if depth < _DEEPEST else ():
        if isinstance(inner := nested_in(values[at]), dict):
            _gather(layout_of(tuple(inner)), list(inner.values()), found, links, depth + 1)
    if layout.mint is not None and not (layout.mint in layout.nested and "mint" in found):
        mint = text_of("mint", values[layout.mint])
        if mint and not (found.get("mint") and layout.mint_is_vague):
            found["mint"] = mint
    for field, at in layout.texts:
        # Tokens with one creator are related, so a word such as "unknown" must not pass for a wallet.
        if (
            field not in found
            and (text := text_of(field, values[at]))
            and (field != "creator" or is_mint(text))
        ):
            found[field] = text
    gather_times(layout, values, found)
    for field, at, bare_names in layout.links:
        value = values[at]
        if isinstance(value, list | dict) or (isinstance(value, str) and value.startswith(('["', "['"))):
            links.extend(_grouped_links(field, nested_in(value), 0))
        elif not isinstance(value, bool) and (text := text_of(field, value)):
            links.append((field, f"@{text}" if bare_names and _BARE_NAME.fullmatch(text) else text))
    for at in layout.link_groups:
        known = set(links)
        links.extend(link for link in _grouped_links("link", nested_in(values[at]), 0) if link not in known)


def _grouped_links(field: str, group: Any, depth: int) -> Iterator[tuple[str, str]]:
    """Links in a list, in an object by field, or as `{"type": ..., "url": ...}`."""
    if depth > _DEEPEST:
        return
    if isinstance(group, str):
        if text := text_of(field, group):
            yield field, text
    elif isinstance(group, list):
        for item in group:
            yield from _grouped_links(field, item, depth + 1)
    elif isinstance(group, dict):
        if url := group.get("raw") or group.get("url"):
            label = str(
                group.get("field") or group.get("type") or group.get("label") or group.get("platform")
            )
            if label != "description":  # those are found in the description again
                yield from _grouped_links(link_field(label) or field, url, depth + 1)
        else:
            for label, item in group.items():
                if named := link_field(label):
                    yield from _grouped_links(named, item, depth + 1)
