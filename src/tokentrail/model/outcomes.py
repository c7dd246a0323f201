"""What became of a token, and the one rule that tells it as of any time. Pure."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property
from math import inf
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import replace

from tokentrail.model.addresses import DOLLAR_COINS, WRAPPED_SOL
from tokentrail.model.times import MILLISECOND, from_ms, parse_duration, to_ms

AGES = {label: parse_duration(label) for label in ("5m", "1h", "6h", "24h", "7d")}
"""Every token's market is read this long after its launch."""
CHAIN = "chain"
_AFTER_GRADUATION = [
    timedelta(minutes=minutes) for minutes in (*range(0, 180, 5), *range(180, 720, 15), *range(720, 2881, 60))
]
_LEAST_TOLERANCE = timedelta(minutes=2)
_SETTLED_AGE = AGES["24h"]
_LEAST_BETWEEN_REPEATS = timedelta(hours=1)
_USUAL_SOURCE = "jupiter"
_LEAST_RAISED = {WRAPPED_SOL: 10 * 10**9, **dict.fromkeys(DOLLAR_COINS, 1000 * 10**6)}
"""In raw units. A graduation that raised less is near-free: pump.fun's takes 85 SOL."""


class MarketReading(Struct, frozen=True, gc=False):
    """None is unknown, never zero."""

    at_ms: int
    mcap_usd: float | None = None
    liquidity_usd: float | None = None
    holders: int | None = None
    volume_24h_usd: float | None = None
    stored_after_ms: int = 0
    source: str = _USUAL_SOURCE

    @property
    def at(self) -> datetime:
        return from_ms(self.at_ms)


class OutcomeReport(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """What the chain, a provider or a file said of a graduation or a peak."""

    source: str
    observed_at: datetime
    recorded_at: datetime
    graduated: bool | None = None
    graduated_at: datetime | None = None
    raised: float | None = None
    """In raw units of `quote_mint`. A float, since no store has unsigned 64-bit integers."""
    quote_mint: str | None = None
    pool: str | None = None
    peak_mcap_usd: float | None = None
    peak_at: datetime | None = None


class OutcomeHistory(Struct, kw_only=True, dict=True):
    """One row for each token. Nothing in it is overwritten, so it answers for any past time."""

    mint: str
    packed_readings: bytes = b""
    """As `pack_readings` gives them, since there are hundreds of thousands a day."""
    reports: list[OutcomeReport] = []
    due_at: datetime | None = None
    asked_at: datetime | None = None
    version: int = 0

    @cached_property
    def readings(self) -> list[MarketReading]:
        """Oldest first. One that comes before any graduation says that the token had not graduated."""
        return _unpack_readings(self.packed_readings) if self.packed_readings else []


class _PackedReading(Struct, array_like=True, gc=False):
    later_ms: int
    mcap: Any
    liquidity: Any
    holders: int | None
    volume: Any
    stored_after_ms: int = 0
    source: str = _USUAL_SOURCE


_decode_readings = msgpack.Decoder(list[_PackedReading]).decode


def _unpack_readings(packed: bytes) -> list[MarketReading]:
    at = 0
    return [
        MarketReading(
            at := at + each.later_ms,
            cap / 100 if type(cap := each.mcap) is int else cap,
            liquidity / 100 if type(liquidity := each.liquidity) is int else liquidity,
            each.holders,
            volume / 100 if type(volume := each.volume) is int else volume,
            each.stored_after_ms,
            each.source,
        )
        for each in _decode_readings(packed)
    ]


def pack_readings(readings: Iterable[MarketReading]) -> bytes:
    """MessagePack: a list for each reading, with its time counted from the one before and dollars as cents."""
    rows, before = [], 0
    for each in sorted(readings, key=lambda each: each.at_ms):
        cap, liquidity, volume = map(_cents, (each.mcap_usd, each.liquidity_usd, each.volume_24h_usd))
        source = () if each.source == _USUAL_SOURCE else (each.source,)
        rows.append(
            (each.at_ms - before, cap, liquidity, each.holders, volume, each.stored_after_ms, *source)
        )
        before = each.at_ms
    return msgpack.encode(rows)


def _cents(usd: float | None) -> float | None:
    """An integer. An amount that is no whole number of cents stays a float of dollars."""
    if usd is None:
        return None
    return cents if abs(usd) < 1e13 and (cents := round(usd * 100)) / 100 == usd else float(usd)


class Outcome(Struct, frozen=True, kw_only=True, gc=False):
    graduated: bool | None = None
    """None is unknown."""
    graduated_at: datetime | None = None
    raised: float | None = None
    quote_mint: str | None = None
    near_free: bool | None = None
    """None unless it graduated on a known amount of a coin whose worth is known."""
    not_graduated_at: datetime | None = None
    """The latest time at which the token is known not to have graduated. None once it has."""
    peak_mcap_usd: float | None = None
    """The highest cap that was seen: a lower bound of the true peak."""
    peak_at: datetime | None = None


def outcome_of(
    history: OutcomeHistory | None,
    launched_at: datetime | None,
    at: datetime,
    *,
    known: bool = False,
    covered_until: datetime | None = None,
) -> Outcome:
    """Uses only what had happened by `at`, and with `known` only what the store held then.

    `covered_until` is the end of the unbroken coverage of graduations that began by the launch, if any did.
    """
    readings = readings_of(history, at, known=known)
    reports = history.reports if history else ()
    if reports and known:
        reports = [each for each in reports if each.recorded_at <= at]
    peak, peak_at = _peak(readings, reports, at)
    checked_at = readings[-1].at if readings else None
    if covered_until and (checked_at is None or covered_until > checked_at):
        checked_at = min(covered_until, at)
    is_denied = False
    if reports:
        if graduations := [each for each in reports if each.graduated and _graduation_time(each) <= at]:
            return replace(_graduation(graduations), peak_mcap_usd=peak, peak_at=peak_at)
        if denials := [
            each.observed_at for each in reports if each.graduated is False and each.observed_at <= at
        ]:
            is_denied, checked_at = True, max(*denials, checked_at or denials[0])
    stands = is_denied or (checked_at is not None and _is_current(checked_at, launched_at, at))
    return Outcome(
        graduated=False if stands else None, not_graduated_at=checked_at, peak_mcap_usd=peak, peak_at=peak_at
    )


def counts_as_graduated(outcome: Outcome, launchpad: str | None) -> bool | None:
    """The verdict for track records and backtests, which a creator must not be able to buy for nothing.

    Outside pump.fun the launcher picks the threshold and the quote coin, so there the amount has to be known.
    """
    if not outcome.graduated:
        return outcome.graduated
    if outcome.near_free is not None:
        return not outcome.near_free
    is_only_stated = launchpad is None and not outcome.raised
    return True if launchpad == "pump" or is_only_stated else None


def _peak(
    readings: list[MarketReading], reports: Iterable[OutcomeReport], at: datetime
) -> tuple[float | None, datetime | None]:
    """Of equal peaks, the earliest."""
    peak, best = None, None
    for reading in readings:
        if reading.mcap_usd is not None and (peak is None or reading.mcap_usd > peak):
            peak, best = reading.mcap_usd, reading
    peak_at = best.at if best else None
    for each in reports:
        stated = each.peak_mcap_usd
        if stated is None or (each.peak_at or each.observed_at) > at:
            continue
        if peak is None or stated > peak or (stated == peak and (each.peak_at or at) < (peak_at or at)):
            peak, peak_at = stated, each.peak_at
    return peak, peak_at


def _graduation(reports: list[OutcomeReport]) -> Outcome:
    """The chain's time goes before a stated one."""
    reports.sort(key=lambda each: (not each.graduated_at, each.source != CHAIN, _graduation_time(each)))
    funded = next((each for each in reports if each.raised is not None), reports[0])
    least = _LEAST_RAISED.get(funded.quote_mint or "")
    return Outcome(
        graduated=True,
        graduated_at=reports[0].graduated_at,
        raised=funded.raised,
        quote_mint=funded.quote_mint,
        near_free=funded.raised < least if funded.raised and least else None,
    )


def outcome_times(history: OutcomeHistory | None, launched_at: datetime, *, known: bool) -> list[int]:
    """Every time, in Unix milliseconds, at which `outcome_of` may give another verdict or peak.

    A reading that is on time and sets no peak changes neither, so most tokens have one such time.
    """
    launch = to_ms(launched_at)
    readings = sorted(
        (each.at_ms + known * each.stored_after_ms, each.at_ms - launch, -1 if cap is None else cap)
        for each in (history.readings if history else ())
        for cap in [each.mcap_usd]
    )
    times = []
    for age, overdue in _FIRST_DAY:
        for since, checked, _ in readings:
            if checked >= age and since <= launch + overdue:
                break
        else:
            times.append(launch + overdue)
    lapsed_at, peak = times[0] if times else inf, -inf
    for since, _, cap in readings:
        if cap > peak or since > lapsed_at:
            times.append(since)
            peak = max(peak, cap)
    for each in history.reports if history else ():
        moments = each.observed_at, each.recorded_at, each.graduated_at, each.peak_at
        times += map(to_ms, filter(None, moments))
    return times


def readings_of(history: OutcomeHistory | None, at: datetime, *, known: bool = False) -> list[MarketReading]:
    until = to_ms(at)
    readings = history.readings if history else []
    if not (readings and (known or readings[-1].at_ms > until)):
        return readings
    return [each for each in readings if each.at_ms + known * each.stored_after_ms <= until]


def caps_at_ages(readings: list[MarketReading], launched_at: datetime | None) -> dict[str, float | None]:
    """For each of `AGES`, the first cap that was read on time."""
    caps: dict[str, float | None] = dict.fromkeys(AGES)
    if launched_at and readings:
        launch, windows = to_ms(launched_at), iter(_ON_TIME)
        label, start, end = next(windows)
        for each in readings:
            age = each.at_ms - launch
            while age > end:
                if (following := next(windows, None)) is None:
                    return caps
                label, start, end = following
            if age >= start and caps[label] is None:
                caps[label] = each.mcap_usd
    return caps


def with_reading(history: OutcomeHistory, reading: MarketReading, now: datetime) -> OutcomeHistory:
    if any(each.at_ms == reading.at_ms for each in history.readings):
        return history
    stored = replace(reading, stored_after_ms=max(to_ms(now) - reading.at_ms, 0))
    return replace(history, packed_readings=pack_readings([*history.readings, stored]))


def with_report(history: OutcomeHistory, report: OutcomeReport) -> OutcomeHistory:
    """The same history if the report says nothing, or nothing new. A graduate is due for a reading."""
    if report.graduated is None and report.peak_mcap_usd is None:
        return history
    said_at = [
        each.observed_at
        for each in history.reports
        if each == replace(report, observed_at=each.observed_at, recorded_at=each.recorded_at)
    ]
    # "Not graduated" speaks only up to its own time, so it is news until it has spanned the token's first day.
    if said_at and not (
        report.graduated is False
        and max(said_at) - min(said_at) < _SETTLED_AGE
        and report.observed_at - max(said_at) >= _LEAST_BETWEEN_REPEATS
    ):
        return history
    after = replace(history, reports=[*history.reports, report])
    if report.graduated_at and (due_at := next_reading(after, None)):
        after.due_at = min(due_at, history.due_at or due_at)
    return after


def next_reading(history: OutcomeHistory, launched_at: datetime | None) -> datetime | None:
    """The first time of the token's schedule since it was last asked about. None when there is no more."""
    asked_at = history.asked_at
    return min(
        (at for at in schedule_of(history, launched_at) if not asked_at or at > asked_at), default=None
    )


def schedule_of(history: OutcomeHistory, launched_at: datetime | None) -> Iterator[datetime]:
    if launched_at:
        yield from (launched_at + age for age in AGES.values())
    if graduated_at := min(filter(None, (each.graduated_at for each in history.reports)), default=None):
        yield from (graduated_at + since for since in _AFTER_GRADUATION)


def _graduation_time(report: OutcomeReport) -> datetime:
    # A provider's clock may run ahead of ours, and its reading must not pass for one before the graduation.
    return min(report.graduated_at or report.observed_at, report.observed_at)


def _is_current(checked_at: datetime, launched_at: datetime | None, at: datetime) -> bool:
    """Whether no reading of the first day is overdue. A check at five minutes says little of the next week."""
    if launched_at is None:
        return at - checked_at <= _SETTLED_AGE
    checked, now = (checked_at - launched_at) // MILLISECOND, (at - launched_at) // MILLISECOND
    for age, overdue in _FIRST_DAY:
        if checked < age:
            return now < overdue
    return True


def _tolerance(age: timedelta) -> timedelta:
    return max(age / 10, _LEAST_TOLERANCE)


_FIRST_DAY = [
    (age // MILLISECOND, (age + _tolerance(age)) // MILLISECOND + 1)
    for age in AGES.values()
    if age <= _SETTLED_AGE
]
"""The ages at which a reading is due and overdue, in milliseconds."""
_ON_TIME = [
    (label, age // MILLISECOND, (age + _tolerance(age)) // MILLISECOND) for label, age in AGES.items()
]
"""From and until which age a reading stands for each of `AGES`. They come in order, and do not overlap."""
