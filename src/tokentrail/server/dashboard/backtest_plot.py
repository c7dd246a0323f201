"""Where the marks of a backtest's plot go. Across is a percentage of the width, and down is pixels."""

from datetime import timedelta
from math import ceil, floor, log10
from typing import NamedTuple

from tokentrail.query.features.backtest import Backtest, rate_words

_TOP, _BOTTOM = 14, 200
_LEFT, _RIGHT = 7, 99
_MOST_LABELS = 6


class WeekMarker(NamedTuple):
    """One week's rate and its interval."""

    x: float
    y: float
    low: float
    high: float
    tone: str
    title: str
    joins: "WeekMarker | None"
    """That of the week before, if it has a rate."""


class Plot(NamedTuple):
    marks: list[WeekMarker]
    levels: list[tuple[float, str]]
    labels: list[tuple[float, str]]
    bottom: int = _BOTTOM
    left: float = _LEFT
    right: float = _RIGHT


def weekly_rates(result: Backtest) -> Plot | None:
    highs = [each.interval[1] for week in result.weeks for each in (week.matched, week.rest) if each.interval]
    if not highs:
        return None
    unit: float = 10 ** floor(log10(max(highs) / 5))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each * 5 >= max(highs))
    steps, first = ceil(max(highs) / step), result.weeks[0].start
    count = (result.weeks[-1].start - first).days // 7 + 1
    width = (_RIGHT - _LEFT) / count

    def x(week: float) -> float:
        return round(_LEFT + width * (week + 0.5), 2)

    def y(rate: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * rate / (steps * step), 1)

    marks: list[WeekMarker] = []
    for name, tone, side in (("rest", "plain", 1), ("matched", "info", -1)):
        placed: dict[int, WeekMarker] = {}
        for week in result.weeks:
            sample, number = week[name], (week.start - first).days // 7
            if sample.interval:
                title = f"Week of {week.start}, {name}: {rate_words(sample.rate, sample.interval)}"
                across, (low, high) = x(number + side * min(0.1, 0.4 / width)), map(y, sample.interval)
                placed[number] = WeekMarker(
                    across, y(sample.rate), low, high, tone, title, placed.get(number - 1)
                )
        marks += placed.values()
    labelled = range(0, count, ceil(count / _MOST_LABELS))
    return Plot(
        marks,
        [(y(each * step), f"{100 * each * step:g}%") for each in range(steps + 1)],
        [(x(each), f"{first + timedelta(weeks=each):%b %d}") for each in labelled],
    )
