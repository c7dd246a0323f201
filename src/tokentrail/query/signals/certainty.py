"""Whether a rank can be relied on: nothing that this store missed, or has not read, could come ahead."""

from datetime import datetime, timedelta

from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import EVERY_RANK, Span
from tokentrail.index.keys import UNREAD_METADATA
from tokentrail.index.users import Keys, RankedUser, Users, Wanted, are_tied, read_users
from tokentrail.model.times import from_ms, to_ms
from tokentrail.model.uses import NEVER
from tokentrail.query.loaders.coverage_history import CoverageHistory
from tokentrail.store.base import Store

UNREAD: Keys = (UNREAD_METADATA,)
UNRANKED: Span = (NEVER, EVERY_RANK[1])
DATED_KINDS = ("post", "account", "venue", "site")
"""A page states its own date, and a search has none."""
_IN_FLIGHT = timedelta(seconds=5)
"""A feed that keeps up may store a launch this late, so an earlier one may still be on its way."""


def second_of(ranked_at: int) -> Span:
    start = ranked_at // 1000 * 1000
    return start, start + 1000


def is_covered(coverage: CoverageHistory, view: AsOf, kind: str, born_at: datetime | None) -> bool:
    """Most ranks are uncertain for this reason, which takes no read."""
    return born_at is not None and kind in DATED_KINDS and coverage.unbroken(born_at, born_at, view)


def is_certain(
    coverage: CoverageHistory,
    view: AsOf,
    born_at: datetime,
    mint: str,
    users: Users,
    unread: Users,
    claimed: Users | None,
) -> bool:
    """All three were read for the token's second; `users` for UNRANKED too, and `unread` for one earlier."""
    stats = users.stats(mint)
    if stats.ranked_at is None or stats.first is None or stats.tied or stats.undated:
        return False
    ranked_at = from_ms(stats.ranked_at)
    if ranked_at + _IN_FLIGHT > (view.at or coverage.now) or users.counts(UNRANKED)[1]:
        return False
    # A domain may have had users before its present registration.
    since = min(to_ms(born_at), stats.first[0])
    if not coverage.unbroken(from_ms(since), max(ranked_at, born_at), view):
        return False
    user = next(each for each in users.listed(second_of(stats.ranked_at)) if each.mint == mint)
    if claimed and _any_ahead(claimed, EVERY_RANK[0], user):
        return False
    return not _any_ahead(unread, second_of(since)[0], user)


async def is_first_certain(
    store: Store,
    coverage: CoverageHistory,
    view: AsOf,
    born_at: datetime,
    first: RankedUser,
    subject: Keys,
    claimed: Keys,
) -> bool:
    second = second_of(first.ranked_at)
    wanted = {subject: Wanted([second, UNRANKED]), UNREAD: Wanted([second], leading=0, earlier=1)}
    wanted |= {claimed: Wanted([second])} if claimed else {}
    read = await read_users(store, view.basis, (view.ms, view.ms), wanted)
    users = {keys: each.at(view.ms) for keys, each in read.items()}
    return is_certain(coverage, view, born_at, first.mint, users[subject], users[UNREAD], users.get(claimed))


def _any_ahead(others: Users, since: int, user: RankedUser) -> bool:
    second = second_of(user.ranked_at)
    return bool(others.listed((since, second[0]), 1)) or any(
        each.mint != user.mint and (each < user or are_tied(each, user)) for each in others.listed(second)
    )
