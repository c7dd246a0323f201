"""A token's card on the terminal: findings first, then the posts, then each link."""

from collections.abc import Iterator

import click

from tokentrail.cli.query_output import cut, dim, footer, heading, moment, name_of, table, width
from tokentrail.cli.terminal import plain
from tokentrail.query import words
from tokentrail.query.answers import Card, Demand, FirstLook, ProviderFact, Reuse
from tokentrail.query.words import around_launch, counted, dollars, noun, ordinal, short, span

_MARKS = {"alert": ("!!", "red"), "warning": (" !", "yellow"), "note": (" ·", None)}
_STATUS_COLOURS = {"ok": "green", "not_found": "red", "suspended": "red"}
_ROLE_WORDS = {"reach": "view", "engage": "reaction", "spread": "share", "save": "save"}
_SHOWN_CHANGES = 6
_SHOWN_TOKENS = 3


def card_lines(card: Card) -> Iterator[str]:
    room = width()
    yield f"{click.style(name_of(card, 60) or 'Unnamed token', bold=True)}  {plain(card.mint)}"
    launched = f"Launched {moment(card.launched_at)} UTC" if card.launched_at else "Launch time unknown"
    if card.launched_at and card.launch_source not in ("creation", None):
        launched += f" (time from {words.launch_source(card.launch_source)})"
    yield dim(launched + (f" by {cut(card.creator, 44)}" if card.creator else ""))
    if facts := _launch_facts(card):
        yield dim(cut(", ".join(facts), 200))
    if card.signature:
        yield dim(f"Signature {cut(card.signature, 90)}")
    yield _outcome(card)
    yield ""
    for finding in card.findings:
        mark, colour = _MARKS[finding.severity]
        other = finding.evidence.get("other_mint")
        text = finding.text.replace(short(other), other) if other else finding.text
        yield click.style(f"{mark} {cut(text, 240)}", fg=colour, bold=finding.severity == "alert")
    if not card.findings:
        yield dim(" · no findings, which is not to say that it is safe")
    for title, lines in (
        ("Posts", list(_posts(card, room))),
        ("Links", _links(card, room)),
        ("Reuse", _reuse(card)),
        ("Track records", _records(card, room)),
        ("First look", table([(_name(card, look), _look(look)) for look in card.first_look if look.roles])),
        ("In common with other tokens", _related(card)),
        ("Demand", _demand(card.demand)),
        ("Changes", _changes(card, room)),
    ):
        if lines:
            yield heading(title)
            yield from lines
    yield from footer(card, card.coverage)


def _outcome(card: Card) -> str:
    outcome = card.outcome
    line = outcome.text[0].upper() + outcome.text[1:]
    if outcome.graduated_at:
        line = line.replace("Graduated", f"Graduated {around_launch(outcome.graduated_at, card.launched_at)}")
    for point in reversed(card.market):
        if point.mcap_usd is not None:
            line += f"; last market cap {dollars(point.mcap_usd)}, {around_launch(point.observed_at, card.launched_at)}"
            break
    return click.style(line, fg="green" if outcome.graduated and not outcome.near_free else None)


def _records(card: Card, room: int) -> list[str]:
    labels = {card.creator: ("creator", short(card.creator or ""))}
    labels |= {use.subject: (_role(use), cut(use.label, 40)) for use in card.reuse}
    records = [(card.creator, card.creator_record), *((use.subject, use.record) for use in card.reuse)]
    said = [(subject, record.text) for subject, record in records if record and record.tokens]
    said += [(fact.subject, fact_line(fact, max(room - 60, 80))) for fact in card.history]
    return table([(*map(plain, labels.get(subject, ("", ""))), text) for subject, text in said])


def fact_line(fact: ProviderFact, most: int) -> str:
    return cut(fact.text, most) + dim(f" (according to {fact.provider}, seen {moment(fact.seen_at)})")


def _launch_facts(card: Card) -> list[str]:
    facts = [f"On {words.launchpad(card.launchpad)}"] if card.launchpad else []
    facts += [f"slot {card.slot}"] if card.slot else []
    facts += [f"quoted in {card.quote_mint}"] if card.quote_mint else []
    if card.first_buy is not None:
        facts.append(f"first buy {words.quote_amount(card.first_buy, card.quote_mint)}")
    return facts


def _posts(card: Card, room: int) -> Iterator[str]:
    for post in card.quote_chain:
        indent = "  " + "  " * post.depth
        facts = [around_launch(post.published_at, card.launched_at)] if post.published_at else []
        facts += [] if post.status == "ok" else [words.status(post.status)]
        author = cut(f"@{post.handle}" if post.handle else post.url or post.object, 60)
        yield f"{indent}{'quoting ' if post.depth else ''}{click.style(author, fg='cyan')} {dim(', '.join(facts))}"
        if post.text:
            yield f"{indent}│ {cut(post.text, room - len(indent) - 2)}"


def _links(card: Card, room: int) -> list[str]:
    rows = []
    for entry in card.entries:
        scripts = [
            f"mint found in {each.found_in}"
            for each in card.links
            if each.found_in and each.target == entry.target
        ]
        remarks = (
            "no longer listed" if entry.removed_at else None,
            words.TIMINGS.get(entry.timing),
            entry.reason,
            *scripts,
        )
        why = "; ".join(filter(None, remarks))
        address = cut(entry.url or entry.raw, max(room - 32, 40))
        status = click.style(words.status(entry.status, entry.kind), fg=_STATUS_COLOURS.get(entry.status))
        rows.append((cut(entry.field, 12), status, address + (dim(f"  {cut(why, 200)}") if why else "")))
    if card.entries and card.metadata == "unread":
        return [*table(rows), dim("  Its launch metadata is unread, so it may have more.")]
    return table(rows)


def _reuse(card: Card) -> list[str]:
    rows = [
        (
            _role(each),
            cut(each.label, 60),
            f"{ordinal(each.rank)} of {each.effective:,}" if each.rank else counted(each.effective, "token"),
            ", ".join(words.rank_remarks(each)),
            f"{each.effective - each.direct:,} through a quote" if each.direct < each.effective else "",
            dim(f"first: {name_of(first, 20) or short(first.mint)}{words.first_remark(first)}")
            if (first := each.first) and each.rank != 1 and not each.tied_with_first
            else "",
        )
        for each in card.reuse
        if each.effective > 1
    ]
    claims = {each.claimed_handle: each.claimed for each in card.reuse if each.claimed}
    lines = [dim(f"  @{cut(name or '', 40)}: {words.claimed(count)}") for name, count in claims.items()]
    return [*table(rows), *lines]


def _role(use: Reuse) -> str:
    role = (
        "author" if use.kind == "account" and not use.named else noun(use.kind, use.platform, use.source_type)
    )
    return f"quoted {role}" if use.link_depth else role


def _name(card: Card, look: FirstLook) -> str:
    """A post goes by its author, as under Posts."""
    for post in card.quote_chain:
        if look.type == "content" and post.object == look.object and post.handle:
            return cut(f"{noun('post', post.platform)} by @{post.handle}", 40)
    return cut(look.label, 40)


def _look(look: FirstLook) -> str:
    names = _ROLE_WORDS | {"audience": "member" if look.type == "venue" else "follower"}
    ranks = {rank.role: f" (p{rank.percentile:.0f})" for rank in look.ranks}
    counts = [
        f"{names[role]}s unknown" if count is None else counted(count, names[role]) + ranks.get(role, "")
        for role, count in look.roles.items()
    ]
    late = look.seconds_after_launch
    when = "" if late is None else dim(f"  counted {span(late)} {'before' if late < 0 else 'after'} launch")
    return ", ".join(counts) + when


def _related(card: Card) -> list[str]:
    exact = {group.count for group in card.same_image if group.via == "image"}
    return table(
        [
            (
                group.via.replace("_", " "),
                cut(group.label, 32),
                counted(group.count, "other token"),
                dim(", ".join(name_of(each, 18) or each.mint[:8] for each in group.tokens[:_SHOWN_TOKENS])),
            )
            for group in (*card.related, *card.same_image)
            if group.via != "similar_image" or group.count not in exact
        ]
    )


def _demand(demand: Demand) -> list[str]:
    if not demand.events:
        return []
    buys, sells = (
        "unknown" if usd is None else f"${usd:,.0f}" for usd in (demand.cumm_buy_usd, demand.cumm_sell_usd)
    )
    line = f"  bought {buys}, sold {sells}, in {counted(demand.events, 'event')}"
    line += f", {demand.incomplete:,} of them incomplete" if demand.incomplete else ""
    return [line + (" (approximate)" if demand.approximate else "")]


def _changes(card: Card, room: int) -> list[str]:
    rows = [
        (
            moment(change.observed_at),
            cut(change.field if change.kind == "ownership" else change.type, 30),
            cut(change.text, room - 40),
        )
        for change in card.changes[-_SHOWN_CHANGES:]
    ]
    earlier = len(card.changes) - len(rows)
    return [*([dim(f"  and {earlier:,} earlier, which --json lists")] if earlier else []), *table(rows)]
