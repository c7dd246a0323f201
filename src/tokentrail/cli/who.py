from collections.abc import Iterator

import click

from tokentrail.cli import options
from tokentrail.cli.card import fact_line
from tokentrail.cli.query_output import (
    ask,
    cut,
    dim,
    footer,
    heading,
    moment,
    name_of,
    print_notes,
    table,
    width,
)
from tokentrail.cli.terminal import plain, print_json
from tokentrail.index.as_of import Basis
from tokentrail.query import words
from tokentrail.query.answers import User, Who
from tokentrail.query.pasted_text import resolve_subject
from tokentrail.query.words import counted, outcome_cell, span

_SHOWN_TOKENS = 50
_SHOWN_CHANGES = 6
_VERDICTS = {"match": "names its mint", "other": "names another mint"}


@click.command("who")
@click.argument("query", metavar="URL|@HANDLE|DOMAIN")
@click.option(
    "--limit", type=click.IntRange(1), help=f"Tokens to list.  [default: {_SHOWN_TOKENS}; all with --json]"
)
@click.option("--offset", type=click.IntRange(0), default=0, help="Tokens to skip.")
@options.as_of
@options.basis
@options.db
@options.as_json
def command(
    query: str, limit: int | None, offset: int, as_of: str | None, basis: Basis, db: str | None, as_json: bool
) -> None:
    """List the tokens that link something, first to last.

    It also takes part of a domain (pump, or 'sol*.top'), an IP address, a post's id,
    a creator's wallet, a tracking id, an image hash, or an id that another command printed.
    """
    most = limit or (None if as_json else _SHOWN_TOKENS)
    who = ask(db, lambda store: store.who(resolve_subject(query), most, offset, as_of=as_of, basis=basis))
    if as_json:
        print_json(who)
        print_notes(who)
    else:
        click.echo("\n".join(_lines(who)))


def _lines(who: Who) -> Iterator[str]:
    target = f"  {dim(cut(who.target, 80))}" if who.target != who.label else ""
    yield click.style(cut(who.label, 100), bold=True) + target
    found = who.object or {}
    if (
        who.label.startswith("@")
        and found.get("handle")
        and f"@{found['handle']}".lower() != who.label.lower()
    ):
        yield click.style(f"It is now @{cut(found['handle'], 40)}.", fg="yellow")
    if text := (found.get("text") or {}).get("primary") or found.get("bio") or found.get("description"):
        yield f"│ {cut(text, width() - 2)}"
    if found.get("status") == "not_found" and who.kind == "venue":
        yield click.style(f"It is {words.UNREACHABLE}.", fg="red")
    elif found.get("status") in ("not_found", "suspended"):
        yield click.style(f"It is {'gone' if found['status'] == 'not_found' else 'suspended'}.", fg="red")
    summary = counted(who.effective, "token") if who.effective else "No recorded token uses it"
    if who.direct < who.effective:
        summary += f": {who.direct:,} directly and {who.effective - who.direct:,} through a quote"
    yield summary + (f"; {who.mentions:,} with a post that quotes or mentions it." if who.mentions else ".")
    if who.record:
        yield f"Track record, {who.record.text}."
    yield from (f"It {fact_line(fact, 400)}" for fact in who.history)
    if who.tokens:
        yield ""
        header = ("#", "launched (UTC)", "behind", "token", "mint", "outcome", "")
        yield from table([header, *(_row(who, user) for user in who.tokens)], right=(0, 2), header=True)
    if (shown := who.offset + len(who.tokens)) < who.effective:
        yield dim(f"  {who.effective - shown:,} more: use --offset {shown}, --limit or --json")
    if who.tokens and who.tokens[0].rank == 1 and not who.tokens[0].tied:
        yield dim(
            "  The first is certain."
            if who.certain
            else "  The first is the earliest recorded, and not certain."
        )
    if who.claimed:
        yield heading("Claimed")
        yield f"  {words.claimed(who.claimed)}."
        yield from table(
            [(moment(each.launched_at), name_of(each, 26), each.mint) for each in who.claimed_tokens]
        )
    if len(who.handles) > 1:
        yield heading("Handles")
        yield from table(
            [
                (f"@{cut(each.handle, 40)}", plain(each.object), f"from {moment(each.first_seen)}")
                for each in who.handles
            ]
        )
    if who.changes:
        yield heading("Changes")
        yield from table(
            [(moment(each.observed_at), cut(each.text, 90)) for each in who.changes[-_SHOWN_CHANGES:]]
        )
    yield from footer(who, who.coverage)


def _row(who: Who, user: User) -> tuple[str, ...]:
    remarks = ["through a quote"] if user.link_depth else []
    remarks += ["tied"] if user.tied else []
    if user.timing == "added":
        remarks.append(f"added the link by {moment(user.ranked_at)}")
    if user.handle and f"@{user.handle}".lower() != who.label.lower() and who.kind == "account":
        remarks.append(f"as @{cut(user.handle, 30)}")
    if who.object and who.kind == "account" and user.object != who.object["key"]:
        unconfirmed = user.object is None or ":@" in user.object
        remarks.append(
            "same handle, identity unconfirmed" if unconfirmed else "another account under this handle"
        )
    if user.ownership in _VERDICTS:
        remarks.append(_VERDICTS[user.ownership])
    behind = (
        f"+{span(user.seconds_behind)}"
        if user.seconds_behind is not None and user.rank != 1 and not user.tied_with_first
        else ""
    )
    rank = f"{user.rank:,}" if user.rank else "-"
    return (
        rank,
        moment(user.launched_at),
        behind,
        name_of(user, 26),
        user.mint,
        outcome_cell(user.outcome),
        dim(", ".join(remarks)),
    )
