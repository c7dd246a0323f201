"""What became of the tokens that a filter matched, beside what became of the rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from tokentrail.index.as_of import AsOf, Basis
from tokentrail.model.outcomes import Outcome, OutcomeHistory, counts_as_graduated
from tokentrail.model.times import MILLISECOND, from_ms
from tokentrail.query.answers import Answer
from tokentrail.query.features import stored_fields
from tokentrail.query.features.statistics import fisher, percentile, wilson
from tokentrail.query.loaders.coverage_history import load_coverage
from tokentrail.query.loaders.token_outcomes import Outcomes
from tokentrail.query.words import counted
from tokentrail.store.base import Store

if TYPE_CHECKING:
    from tokentrail.query.features.expression import Expression
    from tokentrail.query.features.feature_table import Features

WINDOW = timedelta(hours=24)
SIGNIFICANT = 0.01
"""Stricter than the usual 0.05, since users try one filter after another."""
Verdict = Literal["higher", "lower", "unclear"]
_Label = Literal["graduated", "not_graduated", "unknown", "undated", "before_horizon", "near_free"]


class Peaks(Answer, kw_only=True):
    """Of the highest market cap that was read so far, a lower bound. A quantile needs 2, 4, 10 or 100 tokens."""

    tokens: int
    """Those whose peak is known, without the graduates that do not count as such."""
    p50: float | None
    p75: float | None
    p90: float | None
    p99: float | None


class Sample(Answer, kw_only=True):
    """The rates are of graduation within 24 hours of launch, and null if no outcome is known."""

    tokens: int
    graduated: int
    unknown: int
    rate: float | None
    """Among the tokens whose outcome is known."""
    interval: tuple[float, float] | None
    """Wilson's, at 95%."""
    rate_with_unknown: float | None
    """Among all the tokens, as if no unknown one had graduated: a lower bound."""
    interval_with_unknown: tuple[float, float] | None
    peak_mcap_usd: Peaks


class Contrast(Answer, kw_only=True):
    matched: Sample
    rest: Sample
    verdict: Verdict
    """`unclear` unless the rates differ in one direction at p < 0.01, both with and without the unknowns."""
    p_value: float | None
    """Of Fisher's exact test: the larger of those two."""


class Week(Contrast, kw_only=True):
    start: date
    """The Monday, in UTC, of the week in which its tokens launched."""


class LeftOut(Answer, kw_only=True):
    too_young: int = 0
    """Launched less than 24 hours ago, whatever became of them."""
    graduated_before_horizon: int = 0
    not_recorded: int = 0
    """On the `known` basis, those that the store did not hold at the horizon."""
    no_launch_time: int = 0


class Backtest(Contrast, kw_only=True):
    where: str
    horizon_seconds: float
    weeks: list[Week]
    left_out: LeftOut
    as_of: datetime
    basis: Basis
    notes: list[str]


class _Tally:
    def __init__(self) -> None:
        self.labels: Counter[_Label] = Counter()
        self.peaks: list[float] = []


async def run_backtest(
    store: Store,
    view: AsOf,
    features: Features,
    where: Expression,
    *,
    horizon: timedelta,
    at: datetime,
    basis: Basis,
    progress: Callable[[int], None] | None = None,
) -> Backtest:
    """`features` is the unfiltered table at that horizon, and `at` the view's time."""
    coverage = await load_coverage(store, view.asked_at or at, view)
    # A time in the future makes no token older.
    at = min(at, view.asked_at or at)
    weeks: dict[date, tuple[_Tally, _Tally]] = defaultdict(lambda: (_Tally(), _Tally()))
    left_out, done, after = LeftOut(), 0, horizon // MILLISECOND
    async for batch in features.batches():
        mints = batch["mint"].to_pylist()
        tokens = await store.get_many(stored_fields.TABLES.tokens, mints)
        outcomes = await Outcomes.read(store, view, mints, coverage)
        others = batch["launched_at"].cast("int64"), batch["recorded"], where.matches(batch)
        for mint, launched, recorded, matched in zip(
            mints, *(each.to_pylist() for each in others), strict=True
        ):
            token = view.token(tokens[mint]) if mint in tokens else None
            if token is None or token.launched_at is None or launched is None:
                left_out.no_launch_time += 1
            elif token.launched_at + WINDOW > at:
                left_out.too_young += 1
            elif not recorded:
                left_out.not_recorded += 1
            else:
                outcome, day = outcomes.of(token, view), token.launched_at.date()
                label = _label(outcome, outcomes.histories.get(mint), token.launched_at, launched + after)
                if label == "before_horizon":
                    left_out.graduated_before_horizon += 1
                    continue
                # As in a track record: such a graduation can be bought, and so can a cap in its empty pool.
                is_doubtful = outcome.graduated and not counts_as_graduated(outcome, token.launchpad)
                if is_doubtful and label != "not_graduated":
                    label = "near_free" if outcome.near_free else "unknown"
                tally = weeks[day - timedelta(day.weekday())][not matched]
                tally.labels[label] += 1
                if outcome.peak_mcap_usd is not None and not is_doubtful:
                    tally.peaks.append(outcome.peak_mcap_usd)
        done += len(mints)
        if progress:
            progress(done)
    whole = _contrast(weeks.values())
    labels = sum((each.labels for each in chain.from_iterable(weeks.values())), Counter[_Label]())
    return Backtest(
        **_fields(whole),
        where=where.text,
        horizon_seconds=horizon.total_seconds(),
        weeks=[Week(**_fields(_contrast([weeks[start]])), start=start) for start in sorted(weeks)],
        left_out=left_out,
        as_of=at,
        basis=basis,
        notes=[
            *filter(None, [*_cautions(whole, labels), None if left_out.not_recorded else features.note()])
        ],
    )


def _label(
    outcome: Outcome, history: OutcomeHistory | None, launched_at: datetime, horizon_ms: int
) -> _Label:
    end = launched_at + WINDOW
    if not outcome.graduated:
        # That it had not graduated after an hour says little of the day.
        return "not_graduated" if outcome.not_graduated_at and outcome.not_graduated_at >= end else "unknown"
    reports = history.reports if history else ()
    latest = outcome.graduated_at or min(each.observed_at for each in reports if each.graduated)
    if latest <= from_ms(horizon_ms):
        return "before_horizon"
    if latest <= end:
        return "graduated"
    return "not_graduated" if outcome.graduated_at else "undated"


def _contrast(pairs: Iterable[tuple[_Tally, _Tally]]) -> Contrast:
    pairs = list(pairs)
    matched, rest = (_sample([pair[side] for pair in pairs]) for side in (0, 1))
    if matched.rate is None or rest.rate is None:
        return Contrast(matched=matched, rest=rest, verdict="unclear", p_value=None)
    sizes = [(matched.tokens, rest.tokens), (matched.tokens - matched.unknown, rest.tokens - rest.unknown)]
    p_value = max(fisher(matched.graduated, ours, rest.graduated, theirs) for ours, theirs in sizes)
    higher = {matched.graduated * theirs > rest.graduated * ours for ours, theirs in sizes}
    if len(higher) > 1:
        p_value = 1.0
    verdict: Verdict = "unclear" if p_value >= SIGNIFICANT else "higher" if higher.pop() else "lower"
    return Contrast(matched=matched, rest=rest, verdict=verdict, p_value=p_value)


def _sample(tallies: list[_Tally]) -> Sample:
    labels = sum((each.labels for each in tallies), Counter[_Label]())
    peaks = sorted(chain.from_iterable(each.peaks for each in tallies))
    tokens, graduated = labels.total(), labels["graduated"]
    known = graduated + labels["not_graduated"] + labels["near_free"]
    return Sample(
        tokens=tokens,
        graduated=graduated,
        unknown=tokens - known,
        rate=graduated / known if known else None,
        interval=wilson(graduated, known) if known else None,
        rate_with_unknown=graduated / tokens if known else None,
        interval_with_unknown=wilson(graduated, tokens) if known else None,
        peak_mcap_usd=Peaks(
            tokens=len(peaks), **{f"p{percent}": percentile(peaks, percent) for percent in (50, 75, 90, 99)}
        ),
    )


def _fields(contrast: Contrast) -> dict[str, Any]:
    return {name: contrast[name] for name in contrast.__struct_fields__}


def _cautions(whole: Contrast, labels: Counter[_Label]) -> Iterable[str]:
    tokens, unknown = whole.matched.tokens + whole.rest.tokens, whole.matched.unknown + whole.rest.unknown
    if near_free := labels["near_free"]:
        yield f"{counted(near_free, 'token')} had a near-free graduation, which counts as not graduated."
    if undated := labels["undated"]:
        yield (
            f"{counted(undated, 'token')} graduated at an unknown time, which may be past 24 hours. Such tokens "
            "count as unknown, so both rates may be too low. A file can bring `graduated_at`."
        )
    if tokens and unknown == tokens:
        yield "No outcome is known. `tokentrail run` records outcomes, and a file can bring them."
    elif unknown - undated > tokens / 10:
        yield (
            f"{unknown / tokens:.0%} of the outcomes are unknown. A graduation is more often known than its "
            "absence, so the rate without the unknowns is likely too high."
        )


def left_out_words(left_out: LeftOut) -> str:
    parts = [
        f"{left_out.too_young:,} younger than 24 hours",
        f"{left_out.graduated_before_horizon:,} that graduated before the filter could apply",
        left_out.not_recorded and f"{left_out.not_recorded:,} not recorded in time",
        left_out.no_launch_time and f"{left_out.no_launch_time:,} with no launch time",
    ]
    return f"Left out: {', '.join(each for each in parts if each)}."


def verdict_words(result: Backtest) -> str:
    if not result.matched.tokens:
        return "No token matched." if result.rest.tokens else "No token can be judged yet."
    if not result.rest.tokens:
        return "Every token matched, so there is nothing to compare with."
    if result.verdict == "unclear":
        return "This sample shows no clear difference between the matched tokens and the rest."
    return f"The matched tokens graduated {'more' if result.verdict == 'higher' else 'less'} often than the rest."


def rate_words(rate: float | None, interval: tuple[float, float] | None) -> str:
    if rate is None or interval is None:
        return "unknown"
    digits = 1 if interval[1] >= 0.02 else 2
    return f"{rate:.{digits}%} ({100 * interval[0]:.{digits}f} to {100 * interval[1]:.{digits}f})"
