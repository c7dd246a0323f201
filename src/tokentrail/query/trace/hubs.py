"""Hubs: things that strangers share, so that sharing one says nothing. Each function gives the reason."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from tokentrail.index.as_of import AsOf
from tokentrail.index.users import RankedUser, users_among
from tokentrail.model.domains import list_of, owner_domain
from tokentrail.model.launchpads import LAUNCHPAD_WALLETS
from tokentrail.model.objects import Metrics
from tokentrail.platforms.role_registry import role_value
from tokentrail.query.loaders.subjects import Subject
from tokentrail.query.signals.domain_names import home_of
from tokentrail.query.signals.relations import MOST_LAUNCHES
from tokentrail.query.token_fields import read_tokens
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import MARKS

SAMPLE = 400
"""A subject is judged by its first tokens, at most so many."""
MOST_WALLETS = 200
MOST_IMAGE_WALLETS = 50
"""Anyone can upload a copy of a well-known picture."""
MOST_POST_WALLETS = 10
"""A post is public news: strangers launch on it within seconds, so far fewer wallets make it a hub."""
FAMOUS_AUDIENCE = 100_000
FAMOUS_REACH = 1_000_000
_OF_LIST = {
    "tool": "a launch tool or terminal",
    "reference": "a public site",
    "social": "a public site",
    "shortener": "a shared host",
    "directory": "a shared host",
}


def hub_by_nature(subject: Subject, total: int, counts: Iterable[tuple[str, Metrics]]) -> str | None:
    """Needs no read. `counts` are its metrics as they were seen, each with their platform."""
    kind, key = subject.kind, subject.key
    if kind == "wallet" and key in LAUNCHPAD_WALLETS:
        return "a launch tool's wallet"
    if kind == "wallet" and total > MOST_LAUNCHES:
        return f"a wallet with over {MOST_LAUNCHES} launches"
    if kind == "search":
        return "a search"
    if kind == "site":
        return (
            "a shared host" if owner_domain(f"a.{key}") != key and "." in key else _OF_LIST.get(list_of(key))
        )
    if key.startswith("web:page:"):
        host, _, path = key.removeprefix("web:page:").partition("/")
        listed = list_of(host.partition("?")[0])
        return None if listed == "directory" and path else _OF_LIST.get(listed)
    for platform, metrics in counts:
        if (audience := role_value(platform, "audience", metrics) or 0) >= FAMOUS_AUDIENCE:
            return f"famous, with an audience of {audience:,}"
        if kind == "post" and (reach := role_value(platform, "reach", metrics) or 0) >= FAMOUS_REACH:
            return f"famous, with {reach:,} views"
    return None


async def hub_by_use(store: Store, view: AsOf, subject: Subject, users: Sequence[RankedUser]) -> str | None:
    """`users` are its first ones."""
    kind, mints = subject.kind, [each.mint for each in users[:SAMPLE]]
    if kind == "tracking" and len(mints) > 1 and await _is_builders(store, view, subject.key):
        return "a site builder's id"
    is_author = kind in ("account", "venue")
    most = {"post": MOST_POST_WALLETS, "image": MOST_IMAGE_WALLETS}.get(kind, MOST_WALLETS)
    if kind == "wallet":
        return None
    for first in _samples(mints, most):
        if await _count_wallets(store, view, first) >= most:
            return "used by many unrelated or unknown wallets"
    for first in _samples(mints, MOST_POST_WALLETS) if is_author else ():
        strangers = set(first) - await _close_tokens(store, view, subject, first)
        if await _count_wallets(store, view, strangers) >= MOST_POST_WALLETS:
            return "many unrelated or unknown wallets link its posts"
    return None


def _samples(mints: list[str], wallets: int) -> list[list[str]]:
    """Those that could have so many wallets. A hub mostly shows in its first few tokens, so they go first."""
    sizes = {min(wallets + wallets // 10 + 5, len(mints)), len(mints)}
    return [mints[:size] for size in sorted(sizes) if size >= wallets]


async def _count_wallets(store: Store, view: AsOf, mints: Collection[str]) -> int:
    """A token whose creator is unknown counts as a wallet of its own."""
    tokens = filter(None, map(view.token, (await read_tokens(store, view, mints, ("creator",))).values()))
    return len({t.creator if t.creator and t.creator not in LAUNCHPAD_WALLETS else t.mint for t in tokens})


async def _close_tokens(store: Store, view: AsOf, subject: Subject, mints: list[str]) -> set[str]:
    """Those that link the account or venue itself, or that it has named."""
    addresses = tuple(key for key in subject.keys if key.startswith("target:"))
    owned = {"mark": OneOf([f"own:{key}" for key in subject.keys]), "type": "token", "holder": OneOf(mints)}
    linking, named = await asyncio.gather(
        users_among(store, view, addresses, mints), store.values(MARKS, ["holder"], {**owned, **view.seen()})
    )
    return {*linking, *(mint for (mint,) in named)}


async def _is_builders(store: Store, view: AsOf, mark: str) -> bool:
    pages = await store.values(MARKS, ["holder"], {"mark": mark, **view.seen()}, ["holder"], SAMPLE)
    builders = Counter(builder for _, builder in {home_of(page) for (page,) in pages} if builder)
    return any(count > 1 for count in builders.values())
