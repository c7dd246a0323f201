"""The tokens that use one thing, first to last, and what is known of the thing."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from tokentrail.index import keys, users
from tokentrail.index.as_of import AsOf, Basis
from tokentrail.index.key_counts import EVERY_RANK
from tokentrail.model.history import handle_mark
from tokentrail.model.launchpads import LAUNCHPAD_WALLETS
from tokentrail.model.objects import Account, Content
from tokentrail.model.pasted import parse_pasted
from tokentrail.model.times import from_ms
from tokentrail.model.tokens import Link
from tokentrail.model.uses import ADDED_LINK, NEVER, UNDATED_LINK
from tokentrail.query import words
from tokentrail.query.answers import Brief, Holder, User, Who
from tokentrail.query.loaders import authors, row_views, subjects
from tokentrail.query.loaders.coverage_history import CoverageHistory, load_coverage
from tokentrail.query.loaders.mark_holders import read_marks
from tokentrail.query.loaders.snapshot import grouped, moment_in, verdict
from tokentrail.query.loaders.subjects import Subject
from tokentrail.query.signals import certainty
from tokentrail.query.signals.mentions import PostsRead, mention_keys
from tokentrail.query.signals.provider_history import object_facts, wallet_facts
from tokentrail.query.signals.relations import MOST_LAUNCHES
from tokentrail.query.signals.track_records import read_subject_tally
from tokentrail.query.subject_lookup import Named
from tokentrail.store.base import Store
from tokentrail.store.tables import ACCOUNTS, CHANGES, ENTRIES, LINKS, TOKENS

_AT_ONCE = 2000
_NAMED_DOMAINS = 50


async def read_who(
    store: Store, view: AsOf, named: Named, limit: int | None, offset: int, as_of: datetime, basis: Basis
) -> Who:
    subject, found = named.subject, named.object
    (everyone, listed), mentions, handles, coverage, points, changes = await asyncio.gather(
        users.read_page(store, view, subject.keys, limit, offset),
        _mentions(store, view, named),
        _handles(store, view, named),
        load_coverage(store, view.asked_at or as_of, view),
        row_views.read_points(store, view, [found] if found else []),
        grouped(store, CHANGES, "subject", [found.key] if found else []),
    )
    (claimed, claimed_tokens), certain, tally, tokens = await asyncio.gather(
        _claimed(store, view, named, limit, offset, coverage),
        _is_first_certain(store, view, named, everyone, coverage),
        read_subject_tally(store, view, subject.keys, coverage),
        _users(store, view, subject, listed[:_AT_ONCE], offset, everyone, coverage),
    )
    direct, effective = everyone.counts()
    launches = (
        tally.launches if tally and subject.kind == "wallet" and subject.key not in LAUNCHPAD_WALLETS else ()
    )
    for start in range(_AT_ONCE, len(listed), _AT_ONCE):
        page = listed[start : start + _AT_ONCE]
        tokens += await _users(store, view, subject, page, offset + start, everyone, coverage)
    series = points.get((found.type, found.key), []) if found else []
    label = label_of(named)
    notes = row_views.notes_if_empty(view, effective)
    notes += [f"Tokens also link a namesake: see `tokentrail who {each}`." for each in named.others]
    if subject.key in LAUNCHPAD_WALLETS:
        notes.append(
            f"This is a launch tool's wallet ({LAUNCHPAD_WALLETS[subject.key]}). It relates no tokens."
        )
    if domains := named.domains:
        shown = ", ".join(domains[:_NAMED_DOMAINS]) + (" and more" if domains[_NAMED_DOMAINS:] else "")
        notes.append(f"It matches {words.counted(len(domains), 'domain')}, the most used first: {shown}.")
    if subject.kind == "ip" and effective:
        notes.append(
            "Sites count by the first address that they were seen at. A host's customers share addresses."
        )
    elif subject.kind == "wallet" and effective > MOST_LAUNCHES:
        notes.append(
            f"With over {MOST_LAUNCHES} launches it may be a launch tool's wallet. It relates no tokens."
        )
    is_address = subject.kind == "wallet"
    for mint in () if effective else [subject.key] if is_address else parse_pasted(named.url or "").mints[:1]:
        if await _is_token(store, view, mint):
            what = "is a token's mint, and no wallet" if is_address else "link names a token"
            notes = [f"This {what}: see `tokentrail show {mint}`."]
    if len({each.object for each in handles if ":@" not in each.object}) > 1:
        notes.append("A handle here has been held by more than one account.")
    return Who(
        target=named.target,
        direct=direct,
        effective=effective,
        tokens=tokens,
        offset=offset,
        kind=subject.kind,
        label=label,
        url=named.url,
        platform=named.platform,
        level=subject.level,
        mentions=mentions,
        source_type=route.source_type if (route := keys.route_of(named.url)) else None,
        certain=certain,
        claimed=claimed,
        claimed_tokens=claimed_tokens,
        record=tally.record(effective, "token") if tally else None,
        history=[*wallet_facts(subject.key, launches), *object_facts(found, subject.key)],
        object=row_views.object_shape(view, found, series) if found else None,
        handles=handles,
        changes=row_views.change_views(
            each for each in changes.get(found.key, ()) if each.type == found.type and view.saw(each)
        )
        if found
        else [],
        series=[row_views.series_of(found, label, series)] if found and series else [],
        as_of=as_of,
        basis=basis,
        coverage=coverage.answer(view),
        notes=notes,
    )


def claimed_of(named: Named) -> users.Keys:
    """The tokens whose unread posts' URLs name it."""
    asked = None if named.handle else named.object
    return authors.claimed_keys(named.platform, authors.claimed_handle(named.subject.kind, asked, named.url))


async def _claimed(
    store: Store, view: AsOf, named: Named, limit: int | None, offset: int, coverage: CoverageHistory
) -> tuple[int | None, list[Brief]]:
    if not (subject := claimed_of(named)):
        return None, []
    everyone, listed = await users.read_page(store, view, subject, limit, offset)
    briefs = await row_views.read_briefs(store, view, [each.mint for each in listed], coverage)
    return everyone.counts()[1], list(briefs.values())


async def _is_first_certain(
    store: Store, view: AsOf, named: Named, everyone: users.Users, coverage: CoverageHistory
) -> bool:
    subject, born_at = named.subject, _born_at(named)
    firsts = everyone.listed((EVERY_RANK[0], NEVER), 1)
    if not (firsts and born_at and certainty.is_covered(coverage, view, subject.kind, born_at)):
        return False
    return await certainty.is_first_certain(
        store, coverage, view, born_at, firsts[0], subject.keys, claimed_of(named)
    )


def _born_at(named: Named) -> datetime | None:
    found = named.object
    if named.subject.kind == "site":
        is_own = found and found.data.get("domain") == named.subject.key
        return moment_in(found.data, "domain_created_date") if found and is_own else None
    born_at = found.published_at if isinstance(found, Content) else found.created_at if found else None
    route = keys.route_of(named.url)
    return born_at or (route.published_at if route else None)


async def _is_token(store: Store, view: AsOf, mint: str) -> bool:
    row = await store.get(TOKENS, mint)
    return bool(row and view.token(row))


def label_of(named: Named) -> str:
    if named.subject.kind == "site":
        return named.subject.key
    if named.subject.kind == "post" and named.url:
        return authors.post_label(named.url, named.author)
    return f"@{named.handle}" if named.handle else words.label(named.object, named.url, named.target)


async def _users(
    store: Store,
    view: AsOf,
    subject: Subject,
    page: Sequence[users.RankedUser],
    before: int,
    everyone: users.Users,
    coverage: CoverageHistory,
) -> list[User]:
    if not page:
        return []
    mints = [each.mint for each in page]
    briefs, (links, by_address), changes = await asyncio.gather(
        row_views.read_briefs(store, view, mints, coverage),
        _links_to(store, view, subject, mints),
        grouped(store, CHANGES, "subject", mints),
    )
    found = []
    first = everyone.listed(limit=1)[0].ranked_at
    for number, (ranked_at, _, _, mint, _, flags) in enumerate(page, before + 1):
        stats = everyone.stats(mint)
        user = User(
            mint=mint,
            name=briefs[mint].name,
            symbol=briefs[mint].symbol,
            launched_at=briefs[mint].launched_at,
            outcome=briefs[mint].outcome,
            rank=number if ranked_at < NEVER else None,
            link_depth=0,
            ranked_at=from_ms(ranked_at) if flags & ADDED_LINK else briefs[mint].launched_at,
            timing="added" if flags & ADDED_LINK else "undated" if flags & UNDATED_LINK else "launch",
            tied=stats.tied,
            tied_with_first=stats.tied_with_first,
            seconds_behind=(ranked_at - first) / 1000 if ranked_at < NEVER else None,
        )
        if mint in links:
            link = min(
                links[mint], key=lambda each: (each.link_depth, not each.root, each.target, each.object)
            )
            seen = sorted(filter(view.saw, changes.get(mint, ())), key=lambda each: each.observed_at)
            user.link_depth = 0 if mint in by_address else link.link_depth
            user.object, user.handle, user.ownership = link.object, link.handle, verdict(link, seen)[0]
        found.append(user)
    return found


async def _links_to(
    store: Store, view: AsOf, subject: Subject, mints: list[str]
) -> tuple[dict[str, list[Link]], set[str]]:
    """Each token's links to the subject, and the tokens that have its very address."""
    links: dict[str, list[Link]] = defaultdict(list)
    if subject.kind in ("wallet", "image", "tracking", "ip"):
        return links, set()
    entries, stored = await asyncio.gather(
        grouped(store, ENTRIES, "mint", mints), grouped(store, LINKS, "mint", mints)
    )
    addresses = {
        (mint, entry.target)
        for mint, rows in entries.items()
        for entry in map(view.entry, rows)
        if entry and entry.target
        if keys.target_key(subject.kind, entry.target) in subject.keys
        or keys.site_key(entry.domain or "") in subject.keys
    }
    for mint, rows in stored.items():
        for row in rows:
            tied = keys.object_key(row.type, row.object) in subject.keys or (
                row.root and (mint, row.target) in addresses
            )
            if tied and (link := view.link(row)):
                links[mint].append(link)
    return links, {mint for mint, _ in addresses}


async def _handles(store: Store, view: AsOf, named: Named) -> list[Holder]:
    found = named.object
    if not isinstance(found, Account):
        return []
    names = subjects.handles_of(found)
    marks = await read_marks(store, view, [handle_mark(found.platform, name) for name in names])
    keys = {found.key, *(key for holders in marks.holders.values() for _, key in holders)}
    rows = await store.get_many(ACCOUNTS, keys)
    accounts = [each for each in map(view.object, rows.values()) if isinstance(each, Account)]
    points = await row_views.read_points(store, view, accounts)
    holders = [
        Holder(
            object=account.key,
            handle=interval.value,
            first_seen=interval.first_seen,
            last_seen=interval.last_seen,
        )
        for account in accounts
        for interval in row_views.intervals_of(
            account, (each.observed_at for each in points["account", account.key])
        )
        if interval.value.lower() in names
    ]
    return sorted(holders, key=lambda each: (each.first_seen, each.object))


async def _mentions(store: Store, view: AsOf, named: Named) -> int | None:
    if named.subject.kind != "account" or named.platform is None:
        return None
    found = named.object if isinstance(named.object, Account) else None
    spoken = mention_keys(
        named.platform, named.handle or (found.handle if found else None), found.key if found else None
    )
    _, count = (await users.read_subject(store, view, spoken, users.Wanted(leading=0))).counts()
    return await PostsRead(store).mentions(view, named.platform, count)
