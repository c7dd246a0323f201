"""A token's card."""

import asyncio
from collections.abc import Mapping
from datetime import datetime

from tokentrail.index.as_of import AsOf, Basis
from tokentrail.index.users import Keys
from tokentrail.model.errors import UnknownTokenError
from tokentrail.model.history import Change
from tokentrail.model.objects import AnyObject, Content, ObjectType
from tokentrail.model.tokens import Link
from tokentrail.platforms.registry import traits_of
from tokentrail.query import words
from tokentrail.query.answers import Brief, Card, FirstLook, LinkView, OutcomeView, Post, Related, Reuse
from tokentrail.query.loaders import row_views
from tokentrail.query.loaders.authors import true_url
from tokentrail.query.loaders.coverage_history import CoverageHistory
from tokentrail.query.loaders.snapshot import SnapshotRows, TokenSnapshot, found_in, verdict
from tokentrail.query.loaders.token_outcomes import Outcomes
from tokentrail.query.loaders.trade_demand import demand_of, read_flows
from tokentrail.query.signals.domain_names import name_in_domain
from tokentrail.query.signals.findings import age_at_launch, findings_of, seconds_behind
from tokentrail.query.signals.mentions import PostsRead, mentions_of
from tokentrail.query.signals.metric_ranks import Ranks, token_age
from tokentrail.query.signals.provider_history import object_facts, wallet_facts
from tokentrail.query.signals.relations import creator_of
from tokentrail.query.signals.token_comparison import (
    NAMED_AT_MOST,
    Comparison,
    Sharers,
    TokenSignals,
    claimed_handle_of,
    claimed_of,
    label_of,
    read_snapshots,
    token_subjects,
)
from tokentrail.store.base import Store
from tokentrail.store.tables import PENDING_LOOKUPS

Objects = Mapping[tuple[ObjectType, str], AnyObject]


async def read_card(store: Store, ranks: Ranks, view: AsOf, mint: str, as_of: datetime, basis: Basis) -> Card:
    (stored_rows, snapshots), flows, outcomes = await asyncio.gather(
        read_snapshots(store, view, [mint]),
        read_flows(store, view, [mint]),
        Outcomes.read(store, view, [mint]),
    )
    if not snapshots:
        raise UnknownTokenError(await _why_unknown(store, view, mint, stored=mint in stored_rows.tokens))
    (snapshot,) = snapshots
    token, objects = snapshot.token, _objects(stored_rows, snapshot)
    labels = {name: words.label(found, None, found.key) for name, found in objects.items()}
    labels |= {
        ("content", use.object.key): label_of(use)
        for use in snapshot.uses
        if use.kind == "post" and use.object
    }
    comparison, points, first_look = await asyncio.gather(
        Comparison.read(
            store,
            snapshots,
            _subjects,
            coverage=outcomes.coverage,
        ),
        row_views.read_points(store, view, objects.values()),
        _first_looks(ranks, snapshot, labels, as_of),
    )
    claims = {keys: _claims(comparison, snapshot, keys) for keys in map(claimed_of, snapshot.uses) if keys}
    own_changes = stored_rows.changes_of(view, "token", mint)
    # Which tokens the card names does not hang on the track records, so MongoDB is asked for both at once.
    (related, same_image, briefs), mentions, _ = await asyncio.gather(
        _others(store, view, comparison.signals(snapshot), claims, outcomes.coverage),
        _mentions(store, comparison, snapshot),
        comparison.count_records(store, snapshots),
    )
    signals = comparison.signals(snapshot)
    observed = [link for link in snapshot.links if view.observed(link)]
    return Card(
        mint=mint,
        name=token.name,
        symbol=token.symbol,
        launched_at=token.launched_at,
        as_of=as_of,
        basis=basis,
        outcome=_with_amount(outcomes.shown(token, view)),
        market=[*map(row_views.market_point, outcomes.readings(mint, view))],
        findings=findings_of(signals),
        entries=[row_views.entry_view(entry, token) for entry in snapshot.entries],
        links=[_link_view(view, link, own_changes) for link in snapshot.links],
        objects=[
            row_views.object_shape(
                view,
                found,
                points.get(name, []),
                [link.observed_at for link in observed if (link.type, link.object) == name and link.handle],
            )
            for name, found in objects.items()
        ],
        quote_chain=_quote_chain(snapshot, objects),
        reuse=_reuse(signals, briefs, mentions, claims),
        related=related,
        same_image=same_image,
        first_look=first_look,
        demand=demand_of(flows.get(mint, ()), snapshot.at),
        changes=row_views.change_views(
            [*own_changes, *(change for name in objects for change in stored_rows.changes_of(view, *name))]
        ),
        series=[
            row_views.series_of(found, labels[name], points[name])
            for name, found in objects.items()
            if points.get(name)
        ],
        description=token.description,
        image=token.image,
        creator=token.creator,
        creator_record=signals.creator_record,
        history=[
            *wallet_facts(token.creator or "", signals.creator_launches),
            *(
                fact
                for use in snapshot.uses
                for fact in object_facts(use.object, use.subject.key, token.launched_at)
            ),
        ],
        source=token.source,
        launch_source=token.launch_source if token.launched_at else None,
        launchpad=token.launchpad,
        slot=token.slot,
        signature=token.signature,
        quote_mint=token.quote_mint,
        first_buy=token.first_buy,
        metadata=snapshot.metadata,
        links_known=snapshot.links_known,
        first_transfer_at=token.first_transfer_at,
        recorded_at=token.recorded_at,
        fingerprints=token.fingerprints,
        coverage=outcomes.coverage.answer(view),
        notes=row_views.notes_if_empty(view, snapshot.entries),
    )


async def _why_unknown(store: Store, view: AsOf, mint: str, *, stored: bool) -> str:
    if stored and view.at:
        what = "recorded" if view.basis == "known" else "launched"
        return f"{mint} was not {what} yet at {view.at:%Y-%m-%d %H:%M:%S} UTC"
    if waiting := await store.get(PENDING_LOOKUPS, mint):
        return f"{mint} is not recorded yet: {waiting.reason or 'it waits for its look-up'}"
    return f"{mint[:60]} is not in this store: record it with `tokentrail record MINT`"


def _objects(stored_rows: SnapshotRows, snapshot: TokenSnapshot) -> Objects:
    rows = {
        (link.type, link.object): stored_rows.objects[link.type].get(link.object) for link in snapshot.links
    }
    return {name: found for name, row in rows.items() if row and (found := snapshot.view.object(row))}


def _link_view(view: AsOf, link: Link, token_changes: list[Change]) -> LinkView:
    ownership, other_mint = verdict(link, token_changes)
    return LinkView(
        target=link.target,
        type=link.type,
        object=link.object,
        link_depth=link.link_depth,
        ownership=ownership,
        other_mint=other_mint,
        found_in=found_in(link, token_changes),
        platform=link.platform,
        root=link.root,
        status=link.status,
        handle=link.handle,
        metrics=link.metrics,
        observed_at=link.observed_at if view.observed(link) else None,
    )


def _with_amount(outcome: OutcomeView) -> OutcomeView:
    """Outside pump.fun the launcher picks what a graduation takes, and that can be next to nothing."""
    if outcome.raised is not None:
        outcome.text += f", raised {words.quote_amount(int(outcome.raised), outcome.quote_mint)}"
    return outcome


def _quote_chain(snapshot: TokenSnapshot, objects: Objects) -> list[Post]:
    posts = {use.object.key: use for use in snapshot.uses if use.kind == "post" and use.object}
    position = {entry.target: entry.position for entry in reversed(snapshot.entries)}
    chain = []
    for link in sorted(snapshot.links, key=lambda each: (position[each.target], each.link_depth)):
        post = objects.get((link.type, link.object))
        if isinstance(post, Content) and post.key in posts:
            author = objects.get(("account", post.creator or ""))
            if traits_of(
                post.platform
            ).venues_speak:  # A channel speaks for itself, and a subreddit does not.
                author = author or objects.get(("venue", post.venue or ""))
            chain.append(
                Post(
                    target=link.target,
                    depth=link.link_depth,
                    object=post.key,
                    platform=post.platform,
                    url=true_url(post.url, posts[post.key].author),
                    author=post.creator,
                    handle=getattr(author, "handle", None),
                    text=post.text.primary or post.text.body,
                    published_at=posts[post.key].born_at,
                    status=posts[post.key].status,
                )
            )
    return chain


def _subjects(snapshot: TokenSnapshot) -> list[Keys]:
    linked = [
        keys
        for use in snapshot.uses
        for keys in (use.subject.keys, mentions_of(use), claimed_of(use))
        if keys
    ]
    return [*token_subjects(snapshot), *linked]


def _claims(comparison: Comparison, snapshot: TokenSnapshot, keys: Keys) -> Sharers:
    users = comparison.users(snapshot, keys)
    return Sharers(users.counts()[1], [each.mint for each in users.listed(limit=NAMED_AT_MOST)])


async def _mentions(store: Store, comparison: Comparison, snapshot: TokenSnapshot) -> dict[Keys, int | None]:
    posts = PostsRead(store)
    return {
        keys: await posts.mentions(
            snapshot.view, use.entry.platform, comparison.users(snapshot, keys).counts()[1]
        )
        for use in snapshot.uses
        if (keys := mentions_of(use))
    }


def _reuse(
    signals: TokenSignals,
    briefs: Mapping[str, Brief],
    mentions: Mapping[Keys, int | None],
    claims: Mapping[Keys, Sharers],
) -> list[Reuse]:
    token = signals.snapshot.token
    return [
        Reuse(
            kind=(use := item.use).kind,
            subject=use.subject.key,
            label=label_of(use),
            platform=use.entry.platform,
            level=use.subject.level,
            link_depth=use.depth,
            named=use.named,
            direct=stats.direct,
            effective=stats.effective,
            rank=stats.rank,
            tied=stats.tied,
            tied_with_first=stats.tied_with_first,
            added=stats.added,
            certain=item.certain,
            first=row_views.first_of(briefs[stats.first[1]], item.first)
            if stats.first and item.first
            else None,
            source_type=use.entry.source_type if use.named else None,
            claimed_handle=claimed_handle_of(use),
            claimed=claim.count if (claim := claims.get(claimed_of(use))) else None,
            claimed_tokens=[briefs[mint] for mint in claim.mints] if claim else [],
            seconds_behind=seconds_behind(stats),
            age_at_launch=age_at_launch(token, use.born_at),
            mentions=mentions.get(mentions_of(use)),
            name_in_domain=name_in_domain(token, use.subject.key) if use.kind == "site" else None,
            record=item.record,
        )
        for item in signals.items
        if (stats := item.stats)
    ]


async def _others(
    store: Store, view: AsOf, signals: TokenSignals, claims: Mapping[Keys, Sharers], coverage: CoverageHistory
) -> tuple[list[Related], list[Related], dict[str, Brief]]:
    """Related tokens, those with the same image, and a brief of every token that the card names."""
    token = signals.snapshot.token
    groups: list[tuple[Related, list[str]]] = []
    if (by_creator := signals.by_creator) and by_creator.count and (wallet := creator_of(token)):
        label = words.short(wallet.key)
        group = Related(via="wallet", subject=wallet.key, label=label, count=by_creator.count, tokens=[])
        groups.append((group, by_creator.mints))
    for relation in signals.relations:
        label = relation.subject.partition(":")[2] if relation.via == "tracking" else label_of(relation.use)
        group = Related(
            via=relation.via, subject=relation.subject, label=label, count=len(relation.mints), tokens=[]
        )
        groups.append((group, relation.mints))
    related = len(groups)
    for mark, sharers in signals.images.items():
        label = words.short(mark.rpartition(":")[2])
        group = Related(via="image", subject=mark, label=label, count=sharers.count, tokens=[])
        if ":phash:" in mark:
            group.via = "similar_image"
        groups.append((group, sharers.mints))
    firsts = [each.stats.first[1] for each in signals.items if each.stats and each.stats.first]
    firsts += [mint for each in claims.values() for mint in each.mints]
    briefs = await row_views.read_briefs(
        store, view, {*firsts, *(m for _, mints in groups for m in mints[:NAMED_AT_MOST])}, coverage
    )
    for group, mints in groups:
        group.tokens = [briefs[mint] for mint in mints[:NAMED_AT_MOST]]
    return [group for group, _ in groups[:related]], [group for group, _ in groups[related:]], briefs


async def _first_looks(
    ranks: Ranks, snapshot: TokenSnapshot, labels: Mapping[tuple[ObjectType, str], str], as_of: datetime
) -> list[FirstLook]:
    launched_at = snapshot.token.launched_at
    looks = []
    for use in snapshot.uses:
        link = use.link
        if link is None or not link.metrics or not (roles := row_views.roles_in(link.platform, link.metrics)):
            continue
        look = FirstLook(
            object=link.object,
            type=link.type,
            platform=link.platform,
            label=labels[link.type, link.object],
            observed_at=link.observed_at,
            seconds_after_launch=(link.observed_at - launched_at).total_seconds() if launched_at else None,
            roles=roles,
            ranks=[],
        )
        if launched_at and (cohorts := await ranks.cohorts(link.platform, as_of)):
            age = token_age(link.observed_at, launched_at)
            found = [cohorts.rank(link.type, role, age, n) for role, n in roles.items() if n is not None]
            look.ranks = [rank for rank in found if rank]
        looks.append(look)
    return looks
