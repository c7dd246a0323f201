"""The options of commands that read a user's file, and their account of how the file was understood."""

import sys
from typing import NoReturn

import click

from tokentrail.cli.summary import print_troubles
from tokentrail.cli.terminal import plain, print_json
from tokentrail.model.token_input import FileLayout
from tokentrail.recording.backfill import Summary

_MAX_LISTED = 30


def _choices(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    choices: dict[str, list[str]] = {}
    for choice in given:
        field, equals, path = choice.partition("=")
        if not equals:
            raise click.BadParameter("write it as FIELD=NAME, such as mint=baseToken.address")
        choices.setdefault(field.strip().lower(), []).append(path)
    return choices


columns = click.option(
    "--column",
    "columns",
    metavar="FIELD=NAME",
    multiple=True,
    callback=_choices,
    help="Read a field from this column of the file, as in mint=baseToken.address. FIELD= leaves the field out.",
)
dry_run = click.option(
    "--dry-run",
    is_flag=True,
    help="Show how the file is understood and which rows are bad, and store nothing.",
)


def print_layout(layout: FileLayout | None, *, err: bool = False) -> None:
    if layout is None:
        return
    if err and not layout.left_out and all(paths == [field] for field, paths in layout.columns.items()):
        return  # nothing was a matter of judgement
    for field, paths in sorted(layout.columns.items(), key=lambda each: each[0] != "mint"):
        click.echo(f"{field:<18}<- {_listed(paths)}", err=err)
    if layout.left_out:
        click.echo(f"Links or addresses not read (see --column): {_listed(layout.left_out)}", err=err)


def end_dry_run(summary: Summary, as_json: bool) -> NoReturn:
    if as_json:
        print_json(summary)
    else:
        print_layout(summary.layout)
        noun = "token" if summary.tokens == 1 else "tokens"
        click.echo(f"{summary.tokens:,} {noun} found. Nothing was stored.")
    print_troubles(summary)
    sys.exit(1 if summary.rejected else 0)


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - _MAX_LISTED:,} more" if len(paths) > _MAX_LISTED else ""
    return ", ".join(plain(path[:100]) for path in paths[:_MAX_LISTED]) + more
