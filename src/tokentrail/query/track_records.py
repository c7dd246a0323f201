"""Track records: what had become of the tokens that used a subject before."""

import asyncio
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from heapq import heappop, heappush
from itertools import islice
from typing import NamedTuple

from tokentrail.index.as_of import AsOf, change_times
from tokentrail.index.counts import EVERY_RANK
from tokentrail.index.users import Keys, Wanted, read_subject
from tokentrail.model.outcomes import outcome_times
from tokentrail.model.times import to_ms
from tokentrail.model.tokens import Token
from tokentrail.model.uses import NEVER
from tokentrail.query import outcome_words
from tokentrail.query.answers import TrackRecord
from tokentrail.query.coverage import CoverageHistory, load_coverage
from tokentrail.query.outcomes import Outcomes
from tokentrail.store.base import Store
from tokentrail.store.tables import TOKENS

LATEST = 100
"""A record covers at most so many tokens, the latest, so that its cost does not grow with the subject."""
_MOST_CACHED = 400_000
_TOKENS = TOKENS.without(
    *("name", "symbol", "description", "image", "uri", "signer", "named_creator", "signature", "quote_mint"),
    *("curve", "image_due_at", "links_known_at"),
)

LaunchCount = tuple[int, int, int] | tuple[()]
"""Jupiter's word on a wallet: when it was seen, its launches, and its graduations or -1. Empty if unknown."""
_State = tuple[bool | None, float, LaunchCount, int, int]
"""Whether a token had graduated, its peak or -1, its creator's launches, and from and until when all that holds."""


class Tally(NamedTuple):
    """A track record's figures. The first four are the feature columns."""

    counted: int
    graduated: int | None
    unknown: int
    best_peak: float | None
    best_mint: str | None
    launches: LaunchCount

    def record(self, tokens: int, noun: str = "earlier token") -> TrackRecord:
        found = TrackRecord(
            tokens=tokens,
            counted=self.counted,
            graduated=self.graduated,
            unknown=self.unknown,
            best_peak_usd=self.best_peak,
            best_mint=self.best_mint,
        )
        found.text = outcome_words.track_record(found, noun)
        return found


NO_TOKENS = Tally(0, 0, 0, None, None, ())


class TrackRecords:
    """Counts outcomes for one batch after another, on one basis.

    A token's state is cached for the time in which it cannot change, so most are read once in a run.
    """

    def __init__(self, store: Store, now: datetime, coverage: CoverageHistory | None = None) -> None:
        self._store, self._now, self._coverage = store, now, coverage
        self._states: dict[str, _State] = {}

    async def tally(self, groups: Sequence[tuple[AsOf, Sequence[str]]]) -> list[Tally]:
        """Each group of mints as of its own time. The groups come in the order of their times."""
        if not groups:
            return []
        states, start, end = self._states, to_ms(groups[0][0].moment), to_ms(groups[-1][0].moment)
        for mint in list(islice(states, max(len(states) - _MOST_CACHED, 0))):
            del states[mint]
        asked = set[str]().union(*(mints for _, mints in groups))
        changing = {
            mint
            for mint in asked
            if mint not in states or not states[mint][3] <= start <= end < states[mint][4]
        }
        rows, outcomes = await asyncio.gather(
            self._store.get_many(_TOKENS, changing), self._outcomes(groups[0][0], changing)
        )
        stale, tallies = set(changing), []
        expiries: list[tuple[int, str]] = []
        for view, mints in groups:
            at = to_ms(view.moment)
            while expiries and expiries[0][0] <= at:
                stale.add(heappop(expiries)[1])
            for mint in stale.intersection(mints):
                stale.remove(mint)
                state = states[mint] = _state(rows.get(mint), outcomes, view, at)
                if state[4] <= end:
                    heappush(expiries, (state[4], mint))
            tallies.append(_tally(mints, states))
        return tallies

    async def _outcomes(self, first: AsOf, mints: set[str]) -> Outcomes:
        if self._coverage is None:
            for_any_time = None if first.at and first.basis == "known" else first
            self._coverage = await load_coverage(self._store, self._now, for_any_time)
        return await Outcomes.read(self._store, first, mints, self._coverage)


async def read_subject_tally(store: Store, view: AsOf, subject: Keys) -> Tally | None:
    """Of a subject's latest tokens. Those without a launch time count only if all of its tokens do."""
    dated = EVERY_RANK[0], NEVER
    users = await read_subject(store, view, subject, Wanted([(NEVER - 1, NEVER)], LATEST, earlier=LATEST))
    latest = users.listed(EVERY_RANK if users.counts()[1] <= LATEST else dated)[-LATEST:]
    if not latest:
        return None
    records = TrackRecords(store, view.asked_at or view.moment)
    return (await records.tally([(view, [each.mint for each in latest])]))[0]


def launch_count(token: Token) -> LaunchCount:
    if token.dev_seen_at is None or token.dev_mints is None:
        return ()
    return (
        to_ms(token.dev_seen_at),
        token.dev_mints,
        -1 if token.dev_migrations is None else token.dev_migrations,
    )


def _tally(mints: Sequence[str], states: dict[str, _State]) -> Tally:
    verdicts, peaks, launches, _, _ = zip(*map(states.__getitem__, mints), strict=True)
    unknown, peak = verdicts.count(None), max(peaks)
    graduated = verdicts.count(True) if unknown < len(mints) else None
    if peak < 0:
        return Tally(len(mints), graduated, unknown, None, None, max(launches))
    return Tally(len(mints), graduated, unknown, peak, mints[peaks.index(peak)], max(launches))


def _state(row: Token | None, outcomes: Outcomes, view: AsOf, at: int) -> _State:
    token = row and view.token(row)
    if row is None or token is None:  # It is being pruned.
        return None, -1, (), at, at + 1
    outcome, known = outcomes.of(token, view), view.basis == "known"
    times = [at, at + 1]
    if token.launched_at:
        times = outcome_times(outcomes.histories.get(token.mint), token.launched_at, known=known)
        moments = [row.dev_seen_at]
        if known:
            moments += (*change_times(row, "known"), *outcomes.coverage.fills_around(view.moment))
        times += (-NEVER, NEVER, *map(to_ms, filter(None, moments)))
        times.sort()
    place, peak = bisect_right(times, at), outcome.peak_mcap_usd
    return (
        outcome.graduated,
        -1 if peak is None else peak,
        launch_count(token),
        times[place - 1],
        times[place],
    )
