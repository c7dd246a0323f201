"""Track records: what had become of the tokens that used a subject before."""

import asyncio
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import EVERY_RANK
from tokentrail.index.users import Keys, Wanted, read_subject
from tokentrail.model.outcomes import counts_as_graduated, outcome_of, outcome_times
from tokentrail.model.times import from_ms, to_ms
from tokentrail.model.tokens import Token
from tokentrail.model.uses import NEVER
from tokentrail.query import words
from tokentrail.query.answers import TrackRecord
from tokentrail.query.loaders.coverage_history import CoverageHistory
from tokentrail.query.loaders.token_outcomes import Outcomes
from tokentrail.query.token_fields import read_tokens
from tokentrail.store.base import Store

LATEST = 100
"""A record covers at most so many tokens, the latest, so that its cost does not grow with the subject."""
MOST_CACHED = 250_000
_STATE_FIELDS = ("launched_at", "launchpad", "dev_mints", "dev_migrations", "dev_seen_at")

LaunchCount = tuple[int, int, int] | tuple[()]
"""Jupiter's word on a wallet: when it was seen, its launches, and its graduations or -1. Empty if unknown."""
_Verdict = bool | Literal["near_free"] | None
_State = tuple[_Verdict, float, LaunchCount, int, int, int, Any]
"""Whether a token had graduated, its peak or -1, and its creator's launches. Then from and until when all that
holds, until when the last of the states that follow holds, and the next of those."""


class Tally(NamedTuple):
    """A track record's figures. The first four are the feature columns."""

    counted: int
    graduated: int | None
    unknown: int
    best_peak: float | None
    best_mint: str | None
    launches: LaunchCount
    near_free: int = 0

    def record(self, tokens: int, noun: str = "earlier token") -> TrackRecord:
        found = TrackRecord(
            tokens=tokens,
            counted=self.counted,
            graduated=self.graduated,
            near_free=self.near_free,
            unknown=self.unknown,
            best_peak_usd=self.best_peak,
            best_mint=self.best_mint,
        )
        found.text = words.track_record(found, noun)
        return found


NO_TOKENS = Tally(0, 0, 0, None, None, ())


class TrackRecords:
    """Counts outcomes for one batch after another, on one basis.

    A token's states are cached for as long as they hold, so most tokens are read once in a run.
    """

    def __init__(self, store: Store, coverage: CoverageHistory, most_cached: int = MOST_CACHED) -> None:
        self._store, self._coverage, self._most_cached = store, coverage, most_cached
        self._states: dict[str, _State] = {}

    async def tally(self, groups: Sequence[tuple[AsOf, Sequence[str]]], ahead: int = 0) -> list[Tally]:
        """Each group of mints as of its own time. The groups come in the order of their times.

        Later batches will ask about the next `ahead` milliseconds.
        """
        if not groups:
            return []
        states, end = self._states, to_ms(groups[-1][0].moment)
        if (excess := len(states) - self._most_cached) > 0:
            for mint in list(islice(states, excess + self._most_cached // 10)):
                del states[mint]
        times = [to_ms(view.moment) for view, _ in groups]
        first_asked: dict[str, int] = {}
        for place in reversed(range(len(groups))):
            first_asked.update(dict.fromkeys(groups[place][1], place))
        unread = [
            mint
            for mint, place in first_asked.items()
            if (state := states.get(mint)) is None or state[3] > times[place] or state[5] <= end
        ]
        first = groups[0][0]
        rows, outcomes = await asyncio.gather(
            read_tokens(
                self._store, first if end + ahead == times[0] else AsOf(first.moment), unread, _STATE_FIELDS
            ),
            Outcomes.read(self._store, first, unread, self._coverage),
        )
        for mint in unread:
            found = [*_states(rows.get(mint), outcomes, groups[first_asked[mint]][0], end + ahead)]
            following: _State | None = None
            for each in reversed(found):
                following = states[mint] = (*each, found[-1][4], following)
        return [self._tally(mints, at) for (_, mints), at in zip(groups, times, strict=True)]

    def _tally(self, mints: Sequence[str], at: int) -> Tally:
        states = self._states
        graduated = unknown = near_free = 0
        best_peak, best_mint = -1.0, None
        latest: LaunchCount = ()
        for mint in mints:
            verdict, peak, launches, _, until, _, following = states[mint]
            while until <= at:
                verdict, peak, launches, _, until, _, following = states[mint] = following
            if verdict is None:
                unknown += 1
            elif verdict is True:
                graduated += 1
            elif verdict:
                near_free += 1
            if peak > best_peak:
                best_peak, best_mint = peak, mint
            if launches > latest:
                latest = launches
        return Tally(
            len(mints),
            graduated if unknown < len(mints) else None,
            unknown,
            best_peak if best_mint else None,
            best_mint,
            latest,
            near_free,
        )


async def read_subject_tally(
    store: Store, view: AsOf, subject: Keys, coverage: CoverageHistory
) -> Tally | None:
    """Of a subject's latest tokens. Those without a launch time count only if all of its tokens do."""
    dated = EVERY_RANK[0], NEVER
    users = await read_subject(store, view, subject, Wanted([(NEVER - 1, NEVER)], LATEST, earlier=LATEST))
    latest = users.listed(EVERY_RANK if users.counts()[1] <= LATEST else dated)[-LATEST:]
    if not latest:
        return None
    records = TrackRecords(store, coverage)
    return (await records.tally([(view, [each.mint for each in latest])]))[0]


def launch_count(token: Token) -> LaunchCount:
    if token.dev_seen_at is None or token.dev_mints is None:
        return ()
    return (
        to_ms(token.dev_seen_at),
        token.dev_mints,
        -1 if token.dev_migrations is None else token.dev_migrations,
    )


def _states(
    row: Token | None, outcomes: Outcomes, view: AsOf, end: int
) -> Iterator[tuple[_Verdict, float, LaunchCount, int, int]]:
    """From the view's time until `end` is passed."""
    at, known = to_ms(view.moment), view.at is not None and view.basis == "known"
    history, launched_at, times = outcomes.histories.get(row.mint) if row else None, None, [end + 1]
    while row and (token := view.token(row)):
        if end <= at:  # Nobody will ask what follows.
            launched_at, times = token.launched_at, [at + 1]
        elif token.launched_at and token.launched_at != launched_at:
            launched_at, moments = token.launched_at, [row.dev_seen_at]
            if known:
                moments += (
                    each.at for each in row.revisions if not each.was.keys().isdisjoint(_STATE_FIELDS)
                )
            times = [*outcome_times(history, launched_at, known=known), *map(to_ms, filter(None, moments))]
            times = sorted([*times, NEVER])
        until = times[bisect_right(times, at)]
        outcome = outcome_of(history, launched_at, view.moment, known=known)
        if outcome.graduated is None:  # Only then can the coverage of graduations matter.
            outcome = outcomes.of(token, view)
            if known and token.launchpad and (learned := outcomes.coverage.next_change(view.moment)):
                until = min(until, to_ms(learned))
        counts = counts_as_graduated(outcome, token.launchpad)
        # In a pool that holds next to nothing, any market cap is as cheap as the graduation was.
        peak = outcome.peak_mcap_usd if counts is outcome.graduated else None
        verdict: _Verdict = "near_free" if outcome.near_free else counts
        yield verdict, -1 if peak is None else peak, launch_count(token), at, until
        if until > end:
            return
        at, view = until, AsOf(from_ms(until), view.basis)
    yield None, -1, (), at, end + 1  # The token is being pruned.
