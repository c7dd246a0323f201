"""The tokens that use a subject, in order, as of any time. Every count and rank comes from here."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Struct, msgpack

from tokentrail.index.as_of import AsOf, Basis
from tokentrail.index.key_counts import EVERY_RANK, Span, between, rows_in
from tokentrail.index.keys import key_hash, token_hash, token_hashes_in_any_case
from tokentrail.model.uses import ADDED_LINK, NEVER, PRECISE_TIME, UNDATED_LINK
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Range, Where
from tokentrail.store.tables import USE_COUNTS, USES

Keys = tuple[str, ...]
"""A token that has any of them uses the subject."""
_Row = tuple[Any, ...]
"""A `RankedUser`'s fields, then from and until when it counts, then its key."""
_FEW_ROWS = 4
_first, _mint, _key = itemgetter(0), itemgetter(3), itemgetter(8)


class RankedUser(NamedTuple):
    """Users sort in the order of their ranks."""

    ranked_at: int
    """Its launch, or when it added the link. NEVER for a token without a launch time, which has no rank."""
    slot: int
    position: int
    mint: str
    depth: int
    flags: int


class ReuseStats(Struct, frozen=True, gc=False):
    """Where one token stands among a subject's users."""

    direct: int
    effective: int
    rank: int | None = None
    first: tuple[int, str] | None = None
    """The first token's `ranked_at` and mint."""
    ranked_at: int | None = None
    added: bool = False
    """The token added the link after its launch."""
    tied: bool = False
    """Its order against some other user cannot be known."""
    tied_with_first: bool = False
    """It is the first, and tied; or it is tied with the first."""
    undated: bool = False
    """Its own link is undated, or that of a token ahead of it."""


class Wanted(Struct, gc=False):
    """Which of a subject's users must be known one by one. Of the others, only the number is."""

    spans: list[Span] = []
    """Every `ranked_at` that will be asked about lies in one of these."""
    leading: int = 1
    """So many from the first on."""
    after: int = EVERY_RANK[0]
    """And so many from this `ranked_at` on."""
    earlier: int = 0
    """So many before each span."""


class _Sum(Struct, gc=False):
    start: int
    end: int
    since: int
    settled: int
    effective: int
    direct: int
    undated: int
    within: int | None = None
    exceptions: bytes = b""


class Users:
    """The rows that were read one by one, among the sums that stand for the rest."""

    __slots__ = (
        *("_at", "_ends", "_events", "_held", "_indirect", "_only", "_order"),
        *("_rows", "_sums", "_undated", "_users", "lacked_user"),
    )
    _events: list[tuple[int, int, _Row]]
    """The latest first."""
    _users: dict[str, _Row]
    _held: dict[str, list[_Row]]
    _order: list[_Row]
    _indirect: list[_Row]
    _undated: list[_Row]

    def __init__(self, rows: Sequence[_Row], sums: Sequence[_Sum] = ()) -> None:
        self._rows, self._at = rows, NEVER
        self._ends: Sequence[int] = ()
        self._sums: Sequence[tuple[int, ...]] = ((0, 0, 0),)
        self._only: _Row | None = None
        """Most subjects have one lasting user, and need not be put in order."""
        self.lacked_user = False
        """A token that uses the subject was asked about, and was not among the rows."""
        if sums:
            self._ends = [each.end for each in sums]
            counts = zip(*((each.effective, each.direct, each.undated) for each in sums), strict=True)
            self._sums = [(0, 0, 0), *zip(*map(accumulate, counts), strict=True)]
        elif 0 < len(rows) <= _FEW_ROWS:
            only = rows[0]
            for row in rows:
                if row[7] is not None or (row is not only and row[:6] != only[:6]):
                    return
                only = row if row[6] < only[6] else only
            self._only = only if only[0] < NEVER else None

    @property
    def is_whole(self) -> bool:
        """Every user was read one by one."""
        return not self._ends

    @property
    def is_shared(self) -> bool:
        return bool(self._ends or (self._rows and not self._only))

    def at(self, moment: int) -> "Users":
        """Moves to a time. Going forward costs only what happened in between."""
        if moment < self._at:
            self._start_at(moment)
        self._at, events = moment, self._events
        while events and events[-1][0] <= moment:
            _, begins, row = events.pop()
            self._apply(begins, row)
        return self

    def stats_at(self, moment: int, mint: str) -> ReuseStats:
        """As `at` and then `stats`, but quick for the usual subject, which only this token uses."""
        if (only := self._only) and only[3] == mint and only[6] <= moment:
            at, added, undated = only[0], bool(only[5] & ADDED_LINK), bool(only[5] & UNDATED_LINK)
            return ReuseStats(1 - only[4], 1, 1, (at, mint), at, added, False, False, undated)
        return self.at(moment).stats(mint)

    def count_at(self, moment: int) -> int:
        return self.at(moment)._sums[-1][0] + len(self._order)

    def others_at(self, moment: int, mint: str) -> int:
        """How many other tokens use the subject."""
        if (only := self._only) and only[3] == mint:
            return 0
        return self.count_at(moment) - (mint in self._users)

    def counts(self, span: Span = EVERY_RANK) -> tuple[int, int]:
        """Direct and effective."""
        direct, effective = self._before((span[1],))
        less_direct, less = self._before((span[0],))
        return direct - less_direct, effective - less

    def direct_before(self, ranked_at: int) -> int:
        return self._before((ranked_at,))[0]

    def stats(self, mint: str) -> ReuseStats:
        order, (effective, direct, _) = self._order, self._sums[-1]
        effective, direct = effective + len(order), direct + len(order) - len(self._indirect)
        first = (order[0][0], order[0][3]) if order and order[0][0] < NEVER else None
        user = self._users.get(mint)
        if user is None:  # MongoDB's index follows the graph by a moment.
            self.lacked_user = True
            return ReuseStats(direct + 1, effective + 1, None, first)
        if user[0] == NEVER:
            return ReuseStats(direct, effective, None, first)
        place = bisect_left(order, user)
        summed, _, undated = self._sums[bisect_right(self._ends, user[0])]
        tied = self._is_tied(place)
        return ReuseStats(
            direct,
            effective,
            place + summed + 1,
            first,
            user[0],
            bool(user[5] & ADDED_LINK),
            tied,
            tied and (order[0] is user or are_tied(order[0], user)),
            bool(undated or (self._undated and self._undated[0] <= user)),
        )

    def listed(self, span: Span = EVERY_RANK, limit: int | None = None) -> list[RankedUser]:
        """First to last, those that were read one by one."""
        start, end = bisect_left(self._order, (span[0],)), bisect_left(self._order, (span[1],))
        rows = self._order[start : end if limit is None else min(end, start + limit)]
        return [RankedUser._make(row[:6]) for row in rows]

    def earlier(self, moment: int, mint: str, count: int) -> list[str]:
        """The mints of the users just ahead of this one at a time, first to last."""
        if self._only:
            return []
        user = self.at(moment)._users.get(mint)
        place = bisect_left(self._order, user) if user and user[0] < NEVER else 0
        return [*map(_mint, self._order[max(place - count, 0) : place])]

    def span_of(self, offset: int, limit: int | None) -> Span:
        """A span that holds these users, counted from the first."""
        edges = sorted({EVERY_RANK[0], *self._ends, EVERY_RANK[1]})
        ahead = [self._before((edge,))[1] for edge in edges]
        last = len(edges) if limit is None else bisect_left(ahead, offset + limit)
        return edges[bisect_right(ahead, offset) - 1], edges[min(last, len(edges) - 1)]

    def _before(self, edge: tuple[int]) -> tuple[int, int]:
        effective, direct, _ = self._sums[bisect_right(self._ends, edge[0])]
        count = bisect_left(self._order, edge)
        return direct + count - bisect_left(self._indirect, edge), effective + count

    def _is_tied(self, place: int) -> bool:
        order, user = self._order, self._order[place]
        second = user[0] // 1000
        for step in (-1, 1):
            other = place + step
            while 0 <= other < len(order) and order[other][0] // 1000 == second:
                if are_tied(order[other], user):
                    return True
                other += step
        return False

    def _apply(self, begins: int, row: _Row) -> None:
        """A token that has several of the keys counts once, at its best place and least depth."""
        mint, user = row[3], row
        if (held := self._held.get(mint)) is not None:
            if before := self._users.pop(mint, None):
                for each in (self._order, self._indirect, self._undated):
                    if each[(place := bisect_left(each, before)) : place + 1] == [before]:
                        del each[place]
            if begins:
                held.append(row)
            else:
                held.remove(row)
            if not held:
                return
            best = min(held, key=itemgetter(0, 1, 2, 5))
            user = (*best[:4], min(each[4] for each in held), best[5])
        self._users[mint] = user
        if self._order and user < self._order[-1]:
            insort(self._order, user)
        else:
            self._order.append(user)
        if user[4]:
            insort(self._indirect, user)
        if user[5] & UNDATED_LINK:
            insort(self._undated, user)

    def _start_at(self, moment: int) -> None:
        """Most tokens have one place, which never ends. Only the others are `_held`, row by row."""
        lasting: dict[str, _Row] = {}
        held: dict[str, list[_Row]] = {}
        for row in self._rows:
            if row[7] is not None:
                if row[7] > moment:
                    held[row[3]] = []
            elif (kept := lasting.setdefault(row[3], row)) is not row:
                if kept[:6] != row[:6]:
                    held[row[3]] = []
                elif row[6] < kept[6]:
                    lasting[row[3]] = row
        events = [(row[6], 1, row) for row in lasting.values() if row[6] > moment and row[3] not in held]
        for row in {row for row in self._rows if row[3] in held} if held else ():
            events += [(row[6], 1, row), *([(row[7], 0, row)] if row[7] is not None else ())]
        self._held, self._events = held, sorted(events, key=_first, reverse=True)
        self._users = {mint: row for mint, row in lasting.items() if row[6] <= moment and mint not in held}
        self._order = order = sorted(self._users.values())
        self._indirect = [row for row in order if row[4]]
        self._undated = [row for row in order if row[5] & UNDATED_LINK]


def are_tied(one: Sequence[Any], other: Sequence[Any]) -> bool:
    """Whether two users' order is unknown: they share a second, and nothing finer tells them apart."""
    if one[0] // 1000 != other[0] // 1000 or one[0] == NEVER:
        return False
    if one[1] and other[1]:
        return one[1] == other[1] and not (one[2] and other[2] and one[2] != other[2])
    return one[0] == other[0] or not one[5] & other[5] & PRECISE_TIME


async def read_users(
    store: Store, basis: Basis, times: Span, wanted: Mapping[Keys, Wanted], ahead: int = 0
) -> dict[Keys, Users]:
    """Each subject's users, for any time from the first of `times` to the second. Three reads at most.

    Each wanted span ends `ahead` milliseconds later.
    """
    hash_of = {key: key_hash(key) for subject in wanted for key in subject}.__getitem__
    hashes = {subject: (*map(hash_of, subject),) for subject in wanted}
    sums = await _read_sums(store, basis, set(chain.from_iterable(hashes.values())))
    summed, parts = _plan(hashes, sums, times, wanted, ahead)
    rows = await _read_rows(store, basis, times, *parts)
    shared = {
        subject: {row[3] for key in hashes[subject] if key != main for row in rows.get(key, ())}
        for subject, (main, _) in summed.items()
    }
    lookups = [
        {"token": OneOf([token_hash(mint) for mint in mints]), "key": summed[subject][0]}
        for subject, mints in shared.items()
        if mints
    ]
    also = await _read_rows(store, basis, times, *lookups)
    users, nobody = {}, Users(())
    for subject, keys in hashes.items():
        if subject not in summed:
            found: list[_Row] = []
            for key in keys:
                found += rows.get(key, ())
            users[subject] = Users(found) if found else nobody
            continue
        main, kept = summed[subject]
        found = [row for key in keys if key != main for row in rows.get(key, ())]
        mine = [row for row in set(also.get(main, ())) if row[3] in shared[subject]]
        users[subject] = _beside_sums(found, rows.get(main, ()), mine, kept, times[0])
    return users


async def read_subject(store: Store, as_of: AsOf, subject: Keys, wanted: Wanted | None = None) -> Users:
    at = as_of.ms
    return (await read_users(store, as_of.basis, (at, at), {subject: wanted or Wanted()}))[subject].at(at)


async def read_page(
    store: Store, as_of: AsOf, subject: Keys, limit: int | None, offset: int = 0
) -> tuple[Users, list[RankedUser]]:
    """The users, and so many of them from an offset on. Their neighbours are read too."""
    if not offset:
        users = await read_subject(store, as_of, subject, Wanted(leading=limit or NEVER))
        return users, users.listed(limit=limit)
    span = (await read_subject(store, as_of, subject)).span_of(offset, limit)
    users = await read_subject(store, as_of, subject, Wanted([span]))
    skipped = offset - users.counts((EVERY_RANK[0], span[0]))[1]
    return users, users.listed(span)[skipped:][:limit]


async def read_in_order(
    store: Store, as_of: AsOf, key: str, span: Span, least: int, *, newest_first: bool = False
) -> list[RankedUser]:
    """At least so many of one key's users from one end of a span, and all that share the last one's time."""
    hashed, parts, users = key_hash(key), [span], list[RankedUser]()
    if newest_first and as_of.at and span[1] > as_of.ms:
        # The sums tell which stretches count only later, so a past view need not step through their rows.
        later = {"end": Range(gt=as_of.ms), "version": 0, f"{as_of.basis}_from": Range(gt=as_of.ms)}
        skipped = await store.plain_values(USE_COUNTS, ("start", "end"), {"key": hashed, **later})
        parts = [*between(sorted([*between([span]), *((start, end) for start, end in skipped)]))][::-1]
    for part in parts:
        where, order = (
            {**rows_in(hashed, part), **as_of.in_use()},
            "-ranked_at" if newest_first else "ranked_at",
        )
        if times := await store.values(USES, ["ranked_at"], where, [order], least - len(users)):
            where["ranked_at"] = Range(ge=min(times)[0], le=max(times)[0])
            users += map(RankedUser._make, await store.plain_values(USES, RankedUser._fields, where))
        if len(users) >= least:
            break
    return sorted(users, reverse=newest_first)


async def users_among(store: Store, as_of: AsOf, subject: Keys, mints: Collection[str]) -> set[str]:
    where = {
        "token": OneOf([*map(token_hash, mints)]),
        "key": OneOf([*map(key_hash, subject)]),
        **as_of.in_use(),
    }
    return {mint for (mint,) in await store.plain_values(USES, ["mint"], where)}


async def mint_in_any_case(store: Store, text: str) -> str | None:
    """The stored mint that this is, whatever the case of its letters."""
    least, greatest = token_hashes_in_any_case(text)
    mints = await store.values(USES, ["mint"], {"token": Range(ge=least, le=greatest)})
    return min((mint for (mint,) in mints if mint.lower() == text.lower()), default=None)


def _plan(
    hashes: Mapping[Keys, Sequence[int]],
    sums: dict[int, list[_Sum]],
    times: Span,
    wanted: Mapping[Keys, Wanted],
    ahead: int,
) -> tuple[dict[Keys, tuple[int, list[_Sum]]], list[Where]]:
    """Each summed subject's main key with the sums that stand for its rows, and the rows that must be read.

    Sums cannot tell which tokens two keys share, so only a subject's most used key is taken from them.
    """
    summed: dict[Keys, tuple[int, list[_Sum]]] = {}
    whole: set[int] = set()
    spans: dict[int, list[Span]] = defaultdict(list)
    points: dict[int, set[int]] = defaultdict(set)
    for subject, keys in hashes.items():
        if sums.keys().isdisjoint(keys):
            whole.update(keys)
            continue
        sizes = {
            key: sum(each.effective * (each.within not in keys) + 1 for each in sums.get(key, ()))
            for key in keys
        }
        main = max(keys, key=sizes.__getitem__)
        kept = _sufficient(sums[main], times, wanted[subject], ahead)
        summed[subject] = main, kept
        spans[main] += between((each.start, each.end) for each in kept)
        for key in set(keys) - {main}:
            # An address adds nothing to its object's key, but for the tokens whose link is unread.
            inner = [each for each in sums.get(key, ()) if each.within == main and each.settled <= times[0]]
            if inner:
                spans[key] += between((each.start, each.end) for each in inner)
                points[key].update(at for each in inner for at in msgpack.decode(each.exceptions))
            else:
                whole.add(key)
    parts: list[Where] = [{"key": OneOf(whole)}]
    for key in spans.keys() - whole:
        read = merged(spans[key])
        parts += [rows_in(key, span) for span in read]
        if rest := [at for at in points.get(key, ()) if not any(start <= at < end for start, end in read)]:
            parts.append({"key": key, "ranked_at": OneOf(rest)})
    return summed, parts


async def _read_sums(store: Store, basis: Basis, keys: set[int]) -> dict[int, list[_Sum]]:
    names = ("from", "settled", "effective", "direct", "undated")
    fields = ["key", "start", "end", *(f"{basis}_{name}" for name in names), "within", "exceptions"]
    sums: dict[int, list[_Sum]] = {}
    rows = await store.plain_values(USE_COUNTS, fields, {"key": OneOf(keys), "version": 0})
    for key, *values in sorted(rows, key=itemgetter(0, 1, 2)):
        earlier = sums.setdefault(key, [])
        if not earlier or earlier[-1].end <= values[0]:  # Two workers may have summed the same rows.
            earlier.append(_Sum(*values))
    return sums


async def _read_rows(
    store: Store, basis: Basis, times: Span, *parts: Mapping[str, Any]
) -> dict[int, list[_Row]]:
    since, until = f"{basis}_from", f"{basis}_until"
    counting = {since: Range(le=times[1]), until: Range(gt=times[0], or_null=True)}
    rows: dict[int, list[_Row]] = defaultdict(list)
    fields = (*RankedUser._fields, since, until, "key")
    found = await store.plain_values(USES, fields, *({**each, **counting} for each in parts))
    for key, neighbours in groupby(found, _key):
        rows[key] += neighbours
    return rows


def _sufficient(sums: list[_Sum], times: Span, wanted: Wanted, ahead: int) -> list[_Sum]:
    """The sums that can stand for their rows at all these times. They are copies."""
    sums = [
        _Sum(each.start, each.end, each.since, 0, 0, 0, 0)
        if each.since > times[1]
        else _Sum(each.start, each.end, each.since, each.settled, each.effective, each.direct, each.undated)
        for each in sums
    ]
    ends, opened = [each.end for each in sums], set[int]()

    def open_until(places: Iterable[int], count: int) -> None:
        for place in places:
            if count <= 0:
                return
            opened.add(place)
            count -= sums[place].effective if sums[place].settled <= times[0] else 0

    open_until(range(len(sums)), wanted.leading)
    if wanted.after > EVERY_RANK[0]:
        open_until(range(bisect_right(ends, wanted.after) + 1, len(sums)), wanted.leading)
    for start, end in merged(wanted.spans, ahead):
        place = bisect_right(ends, start)
        open_until(range(place - 1, -1, -1), wanted.earlier)
        while place < len(sums) and sums[place].start < end:
            opened.add(place)
            place += 1
    return [
        each
        for place, each in enumerate(sums)
        if each.settled <= times[0] and (place not in opened or not each.effective)
    ]


def _beside_sums(
    others: list[_Row], read: Iterable[_Row], shared: Iterable[_Row], sums: list[_Sum], at: int
) -> Users:
    """A summed row whose token has another of the keys too leaves its sum, so that the token counts once."""
    ends = [each.end for each in sums]

    def sum_of(row: _Row) -> _Sum | None:
        place = bisect_right(ends, row[0])
        return sums[place] if place < len(sums) and sums[place].start <= row[0] else None

    rows = [*others, *(row for row in read if sum_of(row) is None)]
    for row in shared:
        if (total := sum_of(row)) and row[6] <= at and row[7] is None:
            total.effective -= 1
            total.direct -= not row[4]
            total.undated -= row[5] & UNDATED_LINK
            rows.append(row)
    return Users(rows, [each for each in sums if each.effective])


def merged(spans: Iterable[Span], ahead: int = 0) -> list[Span]:
    return list(between(between(sorted((start, end + ahead) for start, end in spans))))
