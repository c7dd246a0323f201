from collections.abc import Iterator

import click

from tokentrail.app import open_store
from tokentrail.cli import options
from tokentrail.cli.query_output import cut, dim, heading, moment, name_of, table
from tokentrail.cli.terminal import plain, print_json
from tokentrail.index.as_of import Basis
from tokentrail.query.answers import Found
from tokentrail.query.pasted_text import resolve_search
from tokentrail.query.queries import Queries
from tokentrail.query.words import counted, match_remark
from tokentrail.settings import load_settings


@click.command("search")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=50, show_default=True, help="Tokens to list.")
@click.option("--offset", type=click.IntRange(0), default=0, help="Tokens to skip.")
@options.as_of
@options.basis
@options.db
@options.as_json
def command(
    words: tuple[str, ...],
    limit: int,
    offset: int,
    as_of: str | None,
    basis: Basis,
    db: str | None,
    as_json: bool,
) -> None:
    """List the tokens with a ticker or name, oldest first.

    The whole ticker or name matches, in any case, with or without $, and through look-alike letters.
    It also finds a mint, a link, a handle or a domain.
    """

    async def search() -> Found:
        async with open_store(load_settings(db=db)) as store:
            text = await resolve_search(store, " ".join(words))
            return await Queries(store).search(text, limit, offset=offset, as_of=as_of, basis=basis)

    found = options.run(search())
    if as_json:
        print_json(found)
    else:
        click.echo("\n".join(_lines(found)).lstrip("\n"))


def _lines(found: Found) -> Iterator[str]:
    if found.total:
        yield f"{counted(found.total, 'token')}, oldest first."
    elif not found.hits:
        yield "No recorded token has that ticker or name."
    if found.tokens:
        rows = [
            (
                f"{number:,}",
                moment(each.launched_at),
                name_of(each),
                each.mint,
                dim(match_remark(each.match, each.lookalike)),
            )
            for number, each in enumerate(found.tokens, found.offset + 1)
        ]
        yield ""
        yield from table([("#", "launched (UTC)", "token", "mint", ""), *rows], right=(0,), header=True)
    if (shown := found.offset + len(found.tokens)) < found.total:
        yield dim(f"  {found.total - shown:,} more: use --offset {shown} or --limit")
    if others := [hit for hit in found.hits if hit.kind != "token"]:
        yield heading("Linked by tokens (see `tokentrail who`)")
        yield from table(
            [
                (cut(hit.label, 50), counted(hit.tokens or 0, "token"), dim(plain(hit.subject)))
                for hit in others
            ]
        )
    yield ""
    yield dim(f"As of {moment(found.as_of)} UTC, {found.basis}, among the tokens recorded here.")
