"""From one clue to the tokens behind it, with what they share and what became of them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from tokentrail.index.as_of import AsOf, Basis
from tokentrail.model.errors import InputError, UnknownTokenError
from tokentrail.query import words
from tokentrail.query.loaders import row_views, subjects
from tokentrail.query.loaders.token_outcomes import Outcomes
from tokentrail.query.pasted_text import NoTokenError, resolve, resolve_subject
from tokentrail.query.subject_lookup import Lookup
from tokentrail.query.trace.trace_answer import (
    Trace,
    TraceEdge,
    TraceEvent,
    TraceOutcomes,
    TraceSubject,
    TraceToken,
    ticker,
)
from tokentrail.query.trace.traced_uses import TracedUse, with_posts
from tokentrail.query.trace.walk import SubjectNode, Walk
from tokentrail.query.who import label_of
from tokentrail.store.base import Store
from tokentrail.store.tables import TOKENS


class _Seed(NamedTuple):
    label: str
    mint: str | None = None
    subjects: Sequence[TracedUse] = ()
    missing: UnknownTokenError | None = None
    """The text may have meant a token. If no token uses it as a subject either, this is the answer."""


async def read_trace(
    store: Store, view: AsOf, text: str, depth: int, limit: int, as_of: datetime, basis: Basis
) -> Trace:
    seed = await _seed(store, view, text)
    walk = Walk(store, view, limit)
    await walk.run(seed.mint, seed.subjects, depth)
    if seed.missing and not walk.tokens:
        raise seed.missing
    stored = await Outcomes.read(store, view, walk.tokens)
    outcomes = {mint: stored.shown(each.token, view) for mint, each in walk.tokens.items()}
    tokens = [
        TraceToken(
            mint=key,
            name=each.token.name,
            symbol=each.token.symbol,
            launched_at=each.token.launched_at,
            outcome=outcomes[key],
            depth=each.depth,
            via=each.via.subject.key if each.via else None,
        )
        for key, each in walk.tokens.items()
    ]
    tokens.sort(key=lambda each: (each.launched_at is None, each.launched_at, each.mint))
    nodes = sorted(_worth_listing(walk), key=lambda each: (not each.seed, -len(each.uses), each.subject.key))
    listed = [_subject(walk, node) for node in nodes]
    edges = [
        TraceEdge(
            mint=key, subject=node.subject.key, strength=traced.strength, reason=traced.reason, at=traced.at
        )
        for node in nodes
        for key, traced in sorted(node.uses.items())
    ]
    graduated = Counter(each.graduated for each in outcomes.values())
    peaks = [each.peak_mcap_usd for each in outcomes.values() if each.peak_mcap_usd is not None]
    totals = TraceOutcomes(
        graduated=graduated[True],
        near_free=sum(bool(each.near_free) for each in outcomes.values()),
        not_graduated=graduated[False],
        unknown=graduated[None],
        best_peak_usd=max(peaks, default=None),
    )
    notes = row_views.notes_if_empty(view, tokens)
    notes += [
        f"{each.label} is a hub ({each.why_not}), so the trace stops at its first tokens."
        f" `tokentrail who` lists all {each.total:,}."
        for each in listed
        if each.seed and each.hub
    ]
    if walk.truncated:
        notes.append(f"The trace stopped at {words.counted(len(tokens), 'token')}, and more are tied to it.")
    return Trace(
        seed=seed.mint or text.strip().encode(errors="replace").decode(),
        label=seed.label,
        depth=depth,
        truncated=walk.truncated,
        summary=list(_summary(tokens, listed, edges, totals)),
        tokens=tokens,
        subjects=listed,
        edges=edges,
        timeline=sorted(_events(walk, tokens, nodes), key=lambda each: (each.at, each.text)),
        outcomes=totals,
        as_of=as_of,
        basis=basis,
        coverage=stored.coverage.answer(view),
        notes=notes,
    )


async def _seed(store: Store, view: AsOf, text: str) -> _Seed:
    missing = None
    try:
        mint = await resolve(store, text)
        if token := (row := await store.get(TOKENS, mint)) and view.token(row):
            return _Seed(ticker(token.symbol, mint), mint=mint)
        missing = UnknownTokenError(f"this store {'had' if view.at else 'has'} no token or wallet {mint}")
    except UnknownTokenError as fault:
        missing = None if isinstance(fault, NoTokenError) else fault
    try:
        named = await Lookup(store, view).named(resolve_subject(text), part_of_domain=True)
    except InputError as fault:
        raise missing or fault from None
    label = label_of(named)
    sites = [TracedUse(subjects.site(each), each, "", None, platform="web") for each in named.domains]
    whole = TracedUse(with_posts(named.subject), label, "", None, platform=named.platform, url=named.url)
    return _Seed(label, subjects=sites or [whole], missing=missing)


def _worth_listing(walk: Walk) -> Iterator[SubjectNode]:
    """An image has several hashes, and one that no other token has is no news."""
    images: set[frozenset[str]] = set()
    used = {each.via for each in walk.tokens.values()}
    for node in sorted(walk.nodes, key=lambda each: not each.seed and each not in used):
        if node.subject.kind == "image":
            users = frozenset(each.mint for each in node.users)
            if not node.seed and node not in used and (node.total < 2 or users in images):
                continue
            images.add(users)
        yield node


def _subject(walk: Walk, node: SubjectNode) -> TraceSubject:
    left = node.total > len(node.users) or any(
        not each.depth and each.mint not in walk.tokens for each in node.users
    )
    hub = node.hub if node.total or node.uses else None
    why_not = hub or ("its other tokens lie beyond the trace's depth or limit" if left else None)
    return TraceSubject(
        subject=node.subject.key,
        kind=node.subject.kind,
        label=node.about.label,
        platform=node.about.platform,
        url=node.about.url,
        seed=node.seed,
        tokens=len(node.uses),
        total=max(node.total, len(node.uses)),
        hub=bool(hub),
        followed=not why_not,
        why_not=why_not,
    )


def _summary(
    tokens: Sequence[TraceToken],
    listed: Sequence[TraceSubject],
    edges: Sequence[TraceEdge],
    totals: TraceOutcomes,
) -> Iterator[str]:
    if not tokens:
        yield "No recorded token uses it."
        return
    days = sorted({each.launched_at.date() for each in tokens if each.launched_at})
    when = (
        ""
        if not days
        else f", launched from {days[0]} to {days[-1]}"
        if days[1:]
        else f", launched on {days[0]}"
    )
    yield f"{words.counted(len(tokens), 'token')}{when}."
    things = {each.subject: each for each in listed if not each.hub}
    apart = "Apart from hubs, which strangers share, " if any(each.hub for each in listed) else ""
    if nouns := Counter(each.noun for each in things.values()):
        used = ", ".join(_counted(count, noun) for noun, count in nouns.most_common())
        shared = sum(each.tokens > 1 for each in things.values())
        yield _sentence(apart + (f"they use {used}; {shared:,} shared" if tokens[1:] else f"it uses {used}"))
    if sizes := _own_groups([each for each in edges if each.subject in things]):
        split = f", in {len(sizes):,} separate groups of at most {max(sizes):,}" if sizes[1:] else ""
        yield f"{sum(sizes):,} of the tokens share something that is their own{split}."
    elif tokens[1:]:
        yield _sentence(f"{apart}the tokens are merely linked: nothing is known to be the own of two of them")
    peak = totals.best_peak_usd
    near_free = f" ({totals.near_free:,} near-free)" if totals.near_free else ""
    yield (
        f"Outcomes: {totals.graduated:,} graduated{near_free}, {totals.not_graduated:,} not graduated,"
        f" {totals.unknown:,} unknown." + (f" Best peak ≥ {words.dollars(peak)}." if peak else "")
    )


def _own_groups(edges: Sequence[TraceEdge]) -> list[int]:
    """The sizes of the groups of tokens that own edges alone hold together."""
    first_owners: dict[str, str] = {}
    groups: dict[str, set[str]] = {}
    for edge in edges:
        if edge.strength == "own":
            pair = edge.mint, first_owners.setdefault(edge.subject, edge.mint)
            small, large = sorted((groups.setdefault(mint, {mint}) for mint in pair), key=len)
            if small is not large:
                large |= small
                groups |= dict.fromkeys(small, large)
    return [len(group) for group in {id(each): each for each in groups.values()}.values() if len(group) > 1]


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _counted(count: int, noun: str) -> str:
    return words.counted(count, noun if count == 1 else re.sub("(?<=s)$", "e", re.sub("y$", "ie", noun)))


def _events(walk: Walk, tokens: Sequence[TraceToken], nodes: Sequence[SubjectNode]) -> Iterator[TraceEvent]:
    for token in tokens:
        mint, name = token.mint, token.ticker
        if token.launched_at:
            yield TraceEvent(at=token.launched_at, kind="launch", text=f"{name} launched", mint=mint)
        if token.outcome and token.outcome.graduated_at:
            yield TraceEvent(
                at=token.outcome.graduated_at, kind="graduation", text=f"{name} graduated", mint=mint
            )
        for change in walk.tokens[mint].changes:
            what = f"{change.field} " if change.kind == "ownership" else ""
            text = f"Noticed of {name}: {what}{words.change(change)}"
            yield TraceEvent(at=change.observed_at, kind="change", text=text, mint=mint)
    for node in (each for each in nodes if each.seed or not each.hub):
        key, label = node.subject.key, node.about.label
        if born := min(
            (t.item.born_at for t in node.uses.values() if t.item and t.item.born_at), default=None
        ):
            verb = {"site": "registered", "post": "published"}.get(node.subject.kind, "created")
            yield TraceEvent(at=born, kind="created", text=f"{label} {verb}", subject=key)
        for change in node.changes:
            text = f"Noticed of {label}: {words.change(change)}"
            yield TraceEvent(at=change.observed_at, kind="change", text=text, subject=key)
