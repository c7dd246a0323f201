"""Tokens, newest first, each with its findings."""

import asyncio
import re
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import EVERY_RANK
from tokentrail.index.keys import ALL_TOKENS
from tokentrail.index.users import RankedUser, read_in_order
from tokentrail.model.errors import UsageError
from tokentrail.model.uses import NEVER
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.query.answers import Finding, Listed
from tokentrail.query.lists.candidates import Candidates
from tokentrail.query.lists.token_row import listed_of
from tokentrail.query.loaders.coverage_history import load_coverage
from tokentrail.query.loaders.snapshot import LinkedItem, TokenSnapshot
from tokentrail.query.loaders.token_outcomes import Outcomes
from tokentrail.query.signals.finding_codes import CODES
from tokentrail.query.signals.findings import findings_of
from tokentrail.query.signals.token_comparison import Comparison, finding_subjects, read_snapshots
from tokentrail.store.base import Store
from tokentrail.store.query import Range
from tokentrail.store.tables import LINKS, TOKENS

if TYPE_CHECKING:
    from tokentrail.query.features.feature_table import Features

_REVERSED = bytes(range(255, -1, -1))
_FILL_SECONDS = 4.0
"""Limit: the seconds for which a filtered list looks for a full page. It then gives a short page with a
cursor."""
_MOST_AT_ONCE = 200
_NARROWED_AT_ONCE = 1000
_EXAMINED_FIRST = 3 * _NARROWED_AT_ONCE


class Filter(Struct, frozen=True):
    platform: str | None = None
    codes: Collection[str] = ()
    """A token must have a finding of each."""
    matching: "Features | None" = None
    """A token must have a row in this table."""

    def __post_init__(self) -> None:
        # No token has a misspelt code, and an empty list would read as clean.
        if unknown := [code for code in self.codes if code not in CODES]:
            raise UsageError(
                f"no finding has the code {str(unknown[0])[:80]!r}. The codes: {', '.join(sorted(CODES))}"
            )

    def may_pass(self, snapshot: TokenSnapshot) -> bool:
        """What can be told before the token is set against others."""
        if self.platform and all(entry.platform != self.platform for entry in snapshot.entries):
            return False
        return all(
            any(_may_give(use, code) for use in snapshot.uses) for code in self.codes if code in _QUICK
        )


_QUICK = ("first_on_post", "reused_post", "recycled_account", "borrowed_site")
_FROM_RECORDS = {code for code in CODES if code.endswith("_record")} | {"same_creator"}


def _may_give(use: LinkedItem, code: str) -> bool:
    if code == "recycled_account":
        return len(getattr(use.object, "handles", ())) > 1
    return use.other_mint is not None if code == "borrowed_site" else _is_linked_post(use)


def _is_linked_post(use: LinkedItem) -> bool:
    return use.kind == "post" and not use.depth


async def read_listing(
    store: Store, view: AsOf, wanted: Filter, limit: int, cursor: str | None
) -> tuple[list[Listed], str | None]:
    after = _place(cursor) if cursor else None
    tokens: list[Listed] = []
    places: dict[str, RankedUser] = {}
    deadline = time.monotonic() + _FILL_SECONDS

    def size() -> int:
        """As many as should fill the page, at the rate at which tokens have passed so far."""
        if not (wanted.platform or wanted.codes or wanted.matching):
            return limit
        needed = (limit + 1 - len(tokens)) * (len(places) + 2) / (len(tokens) + 1)
        return min(int(1.3 * needed) + 1, max(limit, _MOST_AT_ONCE))

    async for users, last in _batches(store, view, wanted, after, size):
        places |= {each.mint: each for each in users}
        tokens += await read_listed(
            store, view, wanted, [each.mint for each in users], limit + 1 - len(tokens)
        )
        if len(tokens) > limit:
            return tokens[:limit], _cursor(places[tokens[limit - 1].mint])
        if last and (len(tokens) == limit or time.monotonic() >= deadline):
            return tokens, _cursor(last)
        await asyncio.sleep(0)  # SQLite's reads need not let other requests in.
    return tokens, None


async def _batches(
    store: Store, view: AsOf, wanted: Filter, after: RankedUser | None, size: Callable[[], int]
) -> AsyncIterator[tuple[list[RankedUser], RankedUser | None]]:
    """The tokens that could pass, newest first. With each batch comes the place to go on from, if more follow.

    What is common fills a page from the newest tokens. For the rest, an index may name all the candidates.
    """
    candidates = Candidates(store, view, wanted.codes, wanted.platform)
    examined = 0
    while True:
        step = _NARROWED_AT_ONCE if candidates.can_narrow else size()
        if (
            examined == _EXAMINED_FIRST * candidates.can_narrow
            and (few := await candidates.if_few()) is not None
        ):
            few.sort(key=_order)
            users, after = few[bisect_right(few, _order(after), key=_order) if after else 0 :], None
        else:
            users = await _newest(store, view, after, step + 1)
            after = users[step - 1] if len(users) > step else None
            users, examined = await candidates.among(users[:step]), examined + step
        while len(users) > (count := size()):
            batch, users = users[:count], users[count:]
            yield batch, batch[-1]
        yield users, after
        if after is None:
            return


async def read_touched(store: Store, view: AsOf, wanted: Filter, limit: int, since: datetime) -> list[Listed]:
    """The tokens that were last recorded or linked after a time, the latest first."""
    period = Range(gt=since, le=view.at)
    fields = ["recorded_at", "mint"]
    touched = await store.values(TOKENS, fields, {"recorded_at": period}, ["-recorded_at"], limit)
    for platform in PLATFORMS:
        where = {"platform": platform, "linked_at": period, "root": True}
        touched += await store.values(LINKS, ["linked_at", "mint"], where, ["-linked_at"], limit)
    mints = list(dict.fromkeys(mint for _, mint in sorted(touched, reverse=True)))[:limit]
    return await read_listed(store, view, wanted, mints)


async def read_listed(
    store: Store, view: AsOf, wanted: Filter, mints: Sequence[str], most: int | None = None
) -> list[Listed]:
    """Those that pass, or at least the first `most` of them. Each step is dearer than the one before."""
    if wanted.matching and mints:
        matched = set((await wanted.matching.of(mints))["mint"].to_pylist())
        mints = [mint for mint in mints if mint in matched]
    if not mints:
        return []
    (_, snapshots), coverage = await asyncio.gather(
        read_snapshots(store, view, mints), load_coverage(store, view.asked_at or view.moment, view)
    )
    passing = list(filter(wanted.may_pass, snapshots))[: None if wanted.codes else most]
    comparison = await Comparison.read(store, passing, finding_subjects, coverage)
    if plain := set(wanted.codes) - _FROM_RECORDS:
        having = (each for each in passing if plain <= _codes(findings_of(comparison.signals(each))))
        passing = list(islice(having, most if plain == set(wanted.codes) else None))
    outcomes, _ = await asyncio.gather(
        Outcomes.read(store, view, [each.token.mint for each in passing], coverage),
        comparison.count_records(store, passing),
    )
    listed = []
    for signals in map(comparison.signals, passing):
        findings = findings_of(signals)
        if _codes(findings).issuperset(wanted.codes):
            listed.append(listed_of(signals, findings, outcomes))
    return listed


def _codes(findings: list[Finding]) -> set[str]:
    return {each.code for each in findings}


async def _newest(store: Store, view: AsOf, after: RankedUser | None, limit: int) -> list[RankedUser]:
    """Tokens without a launch time come last, by mint."""
    users: list[RankedUser] = []
    if after and after.ranked_at < NEVER:
        level = await read_in_order(store, view, ALL_TOKENS, (after.ranked_at, after.ranked_at + 1), 1)
        users = [each for each in reversed(level) if each[:4] < after[:4]]
    if not after or after.ranked_at < NEVER:
        earlier = EVERY_RANK[0], after.ranked_at if after else NEVER
        users += await read_in_order(store, view, ALL_TOKENS, earlier, limit, newest_first=True)
    if len(users) < limit:
        undated = await read_in_order(store, view, ALL_TOKENS, (NEVER, EVERY_RANK[1]), 1)
        users += [each for each in undated if not after or each[:4] > after[:4]]
    return users[:limit]


def _order(user: RankedUser) -> tuple[int, int, int, bytes]:
    """Sorts as `_newest` lists."""
    at, slot, position, mint = *user[:3], user.mint.encode() + b"\0"
    return (at, slot, position, mint) if at == NEVER else (-at, -slot, -position, mint.translate(_REVERSED))


def _cursor(user: RankedUser) -> str:
    return "_".join(map(str, user[:4]))


def _place(cursor: str) -> RankedUser:
    found = re.fullmatch(r"(-?\d{1,16})_(\d{1,18})_(\d{1,18})_(\w{1,64})", cursor, re.ASCII)
    if found is None:
        raise UsageError("that cursor is not one that a page of tokens gave")
    return RankedUser(int(found[1]), int(found[2]), int(found[3]), found[4], 0, 0)
