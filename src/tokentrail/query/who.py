"""The tokens that use one thing, first to last, and what is known of the thing."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from tokentrail.model.history import handle_mark
from tokentrail.model.launchpads import LAUNCHPAD_WALLETS
from tokentrail.model.objects import Account
from tokentrail.model.tokens import Link
from tokentrail.query import shapes, subjects, words
from tokentrail.query.answers import Holder, User, Who
from tokentrail.query.coverage import read_coverage
from tokentrail.query.dossier import grouped, verdict
from tokentrail.query.lookup import Named
from tokentrail.query.marks import read_marks
from tokentrail.query.mentions import Spoken, count_mentions
from tokentrail.query.reuse import Place, Users, sweep_time
from tokentrail.query.subjects import DOMAIN, OBJECT, TARGET, Subject
from tokentrail.query.view import Basis, View
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import ACCOUNTS, CHANGES, ENTRIES, LINKS, TOKENS

_AT_ONCE = 2000


async def read_who(
    store: Store, view: View, named: Named, limit: int | None, offset: int, as_of: datetime, basis: Basis
) -> Who:
    subject, found = named.subject, named.object
    if subject.ties:
        users = Users(store, view, subject)
        (direct, effective), places = await users.counts(), await users.page(limit, offset)
        first = await users.page(1) if offset else places[:1]
    else:
        everyone = await marked_tokens(store, view, subject)
        direct = effective = len(everyone)
        places, first = everyone[offset:][:limit], everyone[:1]
    tokens: list[User] = []
    for start in range(0, len(places), _AT_ONCE):
        page = places[start : start + _AT_ONCE]
        tokens += await _users(store, view, subject, page, offset + start, first[0][0])
    points = (
        (await shapes.read_points(store, view, [found])).get((found.type, found.key), []) if found else []
    )
    changes = await store.find(CHANGES, {"subject": found.key, "type": found.type}) if found else []
    label = label_of(named)
    notes = shapes.notes_if_empty(view, effective)
    if subject.key in LAUNCHPAD_WALLETS:
        notes.append(
            f"This is a launch tool's wallet ({LAUNCHPAD_WALLETS[subject.key]}). It relates no tokens."
        )
    if subject.kind == "wallet" and not effective and await _is_token(store, view, subject.key):
        notes = [f"This is a token's mint, and no wallet: see `tokentrail show {subject.key}`."]
    handles = await _handles(store, view, named)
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
        mentions=await _mentions(store, view, named),
        object=shapes.object_shape(view, found, points) if found else None,
        handles=handles,
        changes=shapes.change_views(filter(view.saw, changes)),
        series=[shapes.series_of(found, label, points)] if found and points else [],
        as_of=as_of,
        basis=basis,
        coverage=await read_coverage(store, view, as_of),
        notes=notes,
    )


async def _is_token(store: Store, view: View, mint: str) -> bool:
    row = await store.get(TOKENS, mint)
    return bool(row and view.token(row))


def label_of(named: Named) -> str:
    if named.subject.kind == "site":
        return named.subject.key
    return f"@{named.handle}" if named.handle else words.label(named.object, named.url, named.target)


async def marked_tokens(store: Store, view: View, subject: Subject) -> list[Place]:
    """Those with an image, or that link a page with a tracking id."""
    mints = (await read_marks(store, view, [subject.key])).by(subject.key, sweep_time(view))
    if subject.kind == "tracking" and mints:
        where = {"object": OneOf(mints), **OBJECT["content"].where(view)}
        mints = [mint for (mint,) in await store.values(LINKS, ["mint"], where)]
    rows = await store.get_many(TOKENS, set(mints))
    places = [(token.launched_at, token.mint) for row in rows.values() if (token := view.token(row))]
    return sorted(places, key=lambda place: (place[0] is None, place[0] or 0, place[1]))


async def _users(
    store: Store, view: View, subject: Subject, places: Sequence[Place], before: int, first: datetime | None
) -> list[User]:
    mints = [mint for _, mint in places]
    briefs = await shapes.read_briefs(store, view, mints)
    links, by_address = await _ties(store, view, subject, mints)
    changes = await grouped(store, CHANGES, "subject", list(links))
    users = []
    for number, (launched_at, mint) in enumerate(places, before + 1):
        user = User(
            mint=mint,
            name=briefs[mint].name,
            symbol=briefs[mint].symbol,
            launched_at=launched_at,
            rank=number if launched_at else None,
            link_depth=0,
            seconds_behind=(launched_at - first).total_seconds() if launched_at and first else None,
        )
        if mint in links:
            link = min(
                links[mint], key=lambda each: (each.link_depth, not each.root, each.target, each.object)
            )
            seen = sorted(filter(view.saw, changes.get(mint, ())), key=lambda each: each.observed_at)
            user.link_depth = 0 if mint in by_address else link.link_depth
            user.object, user.handle, user.ownership = link.object, link.handle, verdict(link, seen)[0]
        users.append(user)
    return users


async def _ties(
    store: Store, view: View, subject: Subject, mints: list[str]
) -> tuple[dict[str, list[Link]], set[str]]:
    """Each token's links to the subject, and the tokens that have its very address."""
    links: dict[str, list[Link]] = defaultdict(list)
    if subject.kind in ("wallet", "image", "tracking"):
        return links, set()
    ties = set(subject.ties)
    addresses = {
        (mint, entry.target)
        for mint, rows in (await grouped(store, ENTRIES, "mint", mints)).items()
        for entry in map(view.entry, rows)
        if entry and ((TARGET, entry.target) in ties or (DOMAIN, entry.domain) in ties)
    }
    for mint, rows in (await grouped(store, LINKS, "mint", mints)).items():
        for row in rows:
            tied = (OBJECT[row.type], row.object) in ties or (row.root and (mint, row.target) in addresses)
            if tied and (link := view.link(row)):
                links[mint].append(link)
    return links, {mint for mint, _ in addresses}


async def _handles(store: Store, view: View, named: Named) -> list[Holder]:
    found = named.object
    if not isinstance(found, Account):
        return []
    names = subjects.handles_of(found)
    marks = await read_marks(store, view, [handle_mark(found.platform, name) for name in names])
    keys = {found.key, *(key for holders in marks.holders.values() for _, key in holders)}
    rows = await store.get_many(ACCOUNTS, keys)
    accounts = [each for each in map(view.object, rows.values()) if isinstance(each, Account)]
    points = await shapes.read_points(store, view, accounts)
    holders = [
        Holder(object=account.key, handle=spell.value, first_seen=spell.first_seen, last_seen=spell.last_seen)
        for account in accounts
        for spell in shapes.spells_of(account, (each.observed_at for each in points["account", account.key]))
        if spell.value.lower() in names
    ]
    return sorted(holders, key=lambda each: (each.first_seen, each.object))


async def _mentions(store: Store, view: View, named: Named) -> int | None:
    if named.subject.kind != "account" or named.platform is None:
        return None
    found = named.object if isinstance(named.object, Account) else None
    account = Spoken(named.platform, named.handle, None)
    if found:
        account = Spoken(named.platform, named.handle or found.handle, found.key)
    return await count_mentions(store, view, account)
