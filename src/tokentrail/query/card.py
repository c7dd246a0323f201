"""A token's card."""

import asyncio
from collections.abc import Mapping
from datetime import datetime

from tokentrail.index.users import Keys
from tokentrail.model.claim import Ownership
from tokentrail.model.errors import InputError
from tokentrail.model.objects import AnyObject, Content, ObjectType
from tokentrail.model.tokens import Link
from tokentrail.query import shapes, words
from tokentrail.query.answers import Brief, Card, FirstLook, LinkView, Post, Related, Reuse
from tokentrail.query.coverage import read_coverage
from tokentrail.query.demand import demand_of, read_flows
from tokentrail.query.domains import name_in_domain
from tokentrail.query.dossier import Dossier, Files, verdict
from tokentrail.query.findings import age_at_launch, findings_of, seconds_behind
from tokentrail.query.mentions import PostsRead, mentions_of
from tokentrail.query.ranks import Ranks, token_age
from tokentrail.query.related import creator_of
from tokentrail.query.study import NAMED_AT_MOST, Comparison, Study, label_of, read_dossiers, token_subjects
from tokentrail.query.view import Basis, View
from tokentrail.store.base import Store
from tokentrail.store.tables import PENDING_LOOKUPS

Objects = Mapping[tuple[ObjectType, str], AnyObject]


class UnknownTokenError(InputError, LookupError):
    """The store holds no such token, or did not at that time."""


async def read_card(store: Store, ranks: Ranks, view: View, mint: str, as_of: datetime, basis: Basis) -> Card:
    (files, dossiers), flows, coverage = await asyncio.gather(
        read_dossiers(store, view, [mint]), read_flows(store, view, [mint]), read_coverage(store, view, as_of)
    )
    if not dossiers:
        raise UnknownTokenError(await _why_unknown(store, view, mint, stored=mint in files.tokens))
    (dossier,) = dossiers
    token, objects = dossier.token, _objects(files, dossier)
    labels = {name: words.label(found, None, found.key) for name, found in objects.items()}
    comparison, points, first_look = await asyncio.gather(
        Comparison.read(store, dossiers, _subjects),
        shapes.read_points(store, view, objects.values()),
        _first_looks(ranks, dossier, labels, as_of),
    )
    studied = comparison.study(dossier)
    own_changes = files.changes_of(view, "token", mint)
    (related, same_image, briefs), mentions = await asyncio.gather(
        _others(store, view, studied), _mentions(store, comparison, dossier)
    )
    observed = [link for link in dossier.links if view.observed(link)]
    return Card(
        mint=mint,
        name=token.name,
        symbol=token.symbol,
        launched_at=token.launched_at,
        as_of=as_of,
        basis=basis,
        findings=findings_of(studied),
        entries=[shapes.entry_view(entry) for entry in dossier.entries],
        links=[_link_view(view, link, *verdict(link, own_changes)) for link in dossier.links],
        objects=[
            shapes.object_shape(
                view,
                found,
                points.get(name, []),
                [link.observed_at for link in observed if (link.type, link.object) == name and link.handle],
            )
            for name, found in objects.items()
        ],
        quote_chain=_quote_chain(dossier, objects),
        reuse=_reuse(studied, briefs, mentions),
        related=related,
        same_image=same_image,
        first_look=first_look,
        demand=demand_of(flows.get(mint, ()), dossier.at),
        changes=shapes.change_views(
            [*own_changes, *(change for name in objects for change in files.changes_of(view, *name))]
        ),
        series=[
            shapes.series_of(found, labels[name], points[name])
            for name, found in objects.items()
            if points.get(name)
        ],
        description=token.description,
        image=token.image,
        creator=token.creator,
        source=token.source,
        launch_source=token.launch_source if token.launched_at else None,
        first_transfer_at=token.first_transfer_at,
        recorded_at=token.recorded_at,
        fingerprints=token.fingerprints,
        coverage=coverage,
        notes=shapes.notes_if_empty(view, dossier.entries),
    )


async def _why_unknown(store: Store, view: View, mint: str, *, stored: bool) -> str:
    if stored and view.at:
        what = "recorded" if view.basis == "known" else "launched"
        return f"{mint} was not {what} yet at {view.at:%Y-%m-%d %H:%M:%S} UTC"
    if waiting := await store.get(PENDING_LOOKUPS, mint):
        return f"{mint} is not recorded yet: {waiting.reason or 'it waits for its look-up'}"
    return f"{mint[:60]} is not in this store: record it with `tokentrail record MINT`"


def _objects(files: Files, dossier: Dossier) -> Objects:
    rows = {(link.type, link.object): files.objects[link.type].get(link.object) for link in dossier.links}
    return {name: found for name, row in rows.items() if row and (found := dossier.view.object(row))}


def _link_view(view: View, link: Link, ownership: Ownership | None, other_mint: str | None) -> LinkView:
    return LinkView(
        target=link.target,
        type=link.type,
        object=link.object,
        link_depth=link.link_depth,
        ownership=ownership,
        other_mint=other_mint,
        platform=link.platform,
        root=link.root,
        status=link.status,
        handle=link.handle,
        metrics=link.metrics,
        observed_at=link.observed_at if view.observed(link) else None,
    )


def _quote_chain(dossier: Dossier, objects: Objects) -> list[Post]:
    statuses = {use.object.key: use.status for use in dossier.uses if use.kind == "post" and use.object}
    position = {entry.target: entry.position for entry in reversed(dossier.entries)}
    chain = []
    for link in sorted(dossier.links, key=lambda each: (position[each.target], each.link_depth)):
        post = objects.get((link.type, link.object))
        if isinstance(post, Content) and post.key in statuses:
            author = objects.get(("account", post.creator or ""))
            if post.platform == "telegram":  # A channel speaks for itself, and a subreddit does not.
                author = author or objects.get(("venue", post.venue or ""))
            chain.append(
                Post(
                    target=link.target,
                    depth=link.link_depth,
                    object=post.key,
                    platform=post.platform,
                    url=post.url,
                    author=post.creator,
                    handle=getattr(author, "handle", None),
                    text=post.text.primary or post.text.body,
                    published_at=post.published_at,
                    status=statuses[post.key],
                )
            )
    return chain


def _subjects(dossier: Dossier) -> list[Keys]:
    linked = [keys for use in dossier.uses for keys in (use.subject.keys, mentions_of(use)) if keys]
    return [*token_subjects(dossier), *linked]


async def _mentions(store: Store, comparison: Comparison, dossier: Dossier) -> dict[Keys, int | None]:
    posts = PostsRead(store)
    return {
        keys: await posts.mentions(
            dossier.view, use.entry.platform, comparison.users(dossier, keys).counts()[1]
        )
        for use in dossier.uses
        if (keys := mentions_of(use))
    }


def _reuse(studied: Study, briefs: Mapping[str, Brief], mentions: Mapping[Keys, int | None]) -> list[Reuse]:
    token = studied.dossier.token
    return [
        Reuse(
            kind=(use := placed.use).kind,
            subject=use.subject.key,
            label=label_of(use),
            platform=use.entry.platform,
            level=use.subject.level,
            link_depth=use.depth,
            named=use.named,
            direct=standing.direct,
            effective=standing.effective,
            rank=standing.rank,
            first=briefs[standing.first[1]] if standing.first else None,
            seconds_behind=seconds_behind(standing),
            age_at_launch=age_at_launch(token, use.born_at),
            mentions=mentions.get(mentions_of(use)),
            name_in_domain=name_in_domain(token, use.subject.key) if use.kind == "site" else None,
        )
        for placed in studied.placed
        if (standing := placed.standing)
    ]


async def _others(
    store: Store, view: View, studied: Study
) -> tuple[list[Related], list[Related], dict[str, Brief]]:
    """Related tokens, those with the same image, and a brief of every token that the card names."""
    token = studied.dossier.token
    groups: list[tuple[Related, list[str]]] = []
    if (by_creator := studied.by_creator) and by_creator.count and (wallet := creator_of(token)):
        label = words.short(wallet.key)
        group = Related(via="wallet", subject=wallet.key, label=label, count=by_creator.count, tokens=[])
        groups.append((group, by_creator.mints))
    for bond in studied.bonds:
        label = bond.subject.partition(":")[2] if bond.via == "tracking" else label_of(bond.use)
        group = Related(via=bond.via, subject=bond.subject, label=label, count=len(bond.mints), tokens=[])
        groups.append((group, bond.mints))
    related = len(groups)
    for mark, sharers in studied.images.items():
        label = words.short(mark.rpartition(":")[2])
        group = Related(via="image", subject=mark, label=label, count=sharers.count, tokens=[])
        if ":phash:" in mark:
            group.via = "similar_image"
        groups.append((group, sharers.mints))
    firsts = [each.standing.first[1] for each in studied.placed if each.standing and each.standing.first]
    briefs = await shapes.read_briefs(
        store, view, {*firsts, *(m for _, mints in groups for m in mints[:NAMED_AT_MOST])}
    )
    for group, mints in groups:
        group.tokens = [briefs[mint] for mint in mints[:NAMED_AT_MOST]]
    return [group for group, _ in groups[:related]], [group for group, _ in groups[related:]], briefs


async def _first_looks(
    ranks: Ranks, dossier: Dossier, labels: Mapping[tuple[ObjectType, str], str], as_of: datetime
) -> list[FirstLook]:
    launched_at = dossier.token.launched_at
    looks = []
    for use in dossier.uses:
        link = use.link
        if link is None or not link.metrics or not (roles := shapes.roles_in(link.platform, link.metrics)):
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
