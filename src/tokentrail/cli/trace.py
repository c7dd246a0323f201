from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import click

from tokentrail.cli import options
from tokentrail.cli.query_output import ask, cut, dim, footer, heading, moment, name_of, print_notes, table
from tokentrail.cli.terminal import plain, print_json
from tokentrail.query import words
from tokentrail.query.trace.trace_answer import CAUTION, DEPTH, LIMIT, Trace

F = TypeVar("F", bound=Callable[..., Any])
_SHOWN_TOKENS, _SHOWN_SUBJECTS = 100, 30


def trace_options(command: F) -> F:
    depth = click.option("--depth", default=DEPTH, show_default=True, help="Steps from token to token.")
    limit = click.option("--limit", default=LIMIT, show_default=True, help="The most tokens to reach.")
    for each in (
        options.as_json,
        options.db,
        options.basis,
        options.as_of,
        limit,
        depth,
        click.argument("seed"),
    ):
        command = each(command)
    return command


@click.command("trace")
@trace_options
@click.option(
    "-o", "--output", metavar="FILE", help="Write a .graphml, .csv (a row for each edge) or .json file."
)
def command(seed: str, output: str | None, db: str | None, as_json: bool, **chosen: Any) -> None:
    """Follow one clue to the tokens that share its wallets, accounts, chats, sites, tracking ids and images.

    SEED is anything that `who` or `show` takes. Hubs, such as a famous account, are listed and not followed.
    """
    trace = ask(db, lambda store: store.trace(seed, **chosen))
    if output:
        from tokentrail.report.graph_files import write_trace

        write_trace(trace, output)
    if as_json:
        print_json(trace)
        print_notes(trace)
    elif output:
        click.echo("\n".join(map(plain, [*trace.summary, *trace.notes, f"Wrote {output}."])))
    else:
        click.echo("\n".join(_lines(trace)))


def _lines(trace: Trace) -> Iterator[str]:
    yield click.style(cut(trace.label, 100), bold=True) + dim(f"  to depth {trace.depth}")
    yield from map(plain, trace.summary)
    edges, subjects = trace.edges_by_subject(), trace.subjects_by_key()
    shared = [("tokens", "own", "linked", "kind", "")]
    for each in trace.subjects:
        if each.tokens > 1 and not each.hub:
            own = sum(edge.strength == "own" for edge in edges[each.subject])
            shared.append(
                (f"{each.tokens:,}", f"{own:,}", f"{each.tokens - own:,}", each.noun, cut(each.label, 70))
            )
    yield from _section("Shared", shared, _SHOWN_SUBJECTS, right=(0, 1, 2))
    tokens = [("launched (UTC)", "token", "mint", "depth", "reached through", "")]
    for token in trace.tokens:
        via = cut(subjects[token.via].label, 30) if token.via else "the seed"
        known = token.outcome and (token.outcome.graduated is not None or token.outcome.peak_mcap_usd)
        outcome = dim(words.outcome(token.outcome)) if known else ""
        tokens.append(
            (moment(token.launched_at), name_of(token, 24), token.mint, str(token.depth), via, outcome)
        )
    yield from _section("Tokens", tokens, _SHOWN_TOKENS, right=(3,))
    stopped = [("tokens", "kind", "", "why")]
    stopped += [
        (f"{each.total:,}", each.noun, cut(each.label, 50), each.why_not)
        for each in trace.subjects
        if each.why_not
    ]
    yield from _section("Not followed", stopped, _SHOWN_SUBJECTS, right=(0,))
    if trace.edges:
        yield from ("", dim(CAUTION))
    yield from footer(trace, trace.coverage)


def _section(title: str, rows: list[Any], most: int, right: tuple[int, ...]) -> Iterator[str]:
    """The first row is the header."""
    if rows[1:]:
        yield heading(title)
        yield from table(rows[: most + 1], right, header=True)
    if more := len(rows[most + 1 :]):
        yield dim(f"  {more:,} more: use --json or -o")
