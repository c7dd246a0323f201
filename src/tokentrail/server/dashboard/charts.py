"""Where the marks of a chart go. Across is a percentage of the width and down is pixels, so text keeps its size."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise
from math import ceil, log10
from typing import NamedTuple

from tokentrail.query.answers import Series, User
from tokentrail.query.words import compact

_ROLE_TONES = {"reach": "info", "audience": "info", "engage": "good", "spread": "violet", "save": "warn"}
_MOST_POINTS = 30
_TOP = 16
_LEFT, _RIGHT = 10, 98


class Dot(NamedTuple):
    x: float
    y: float
    at: datetime
    value: int


class Line(NamedTuple):
    name: str
    tone: str
    latest: int | None
    dots: list[Dot]
    segments: list[tuple[Dot, Dot]]


class Chart(NamedTuple):
    height: int
    start: datetime
    end: datetime
    levels: list[tuple[float, str]]
    lines: list[Line]
    launch: float | None = None
    left: float = _LEFT
    right: float = _RIGHT


class _Axis:
    def __init__(self, times: Iterable[datetime]) -> None:
        ordered = sorted(times)
        self.start, self.end = ordered[0], ordered[-1]

    def x(self, at: datetime) -> float:
        share = (at - self.start) / ((self.end - self.start) or timedelta(seconds=1))
        return round(_LEFT + (_RIGHT - _LEFT) * share, 2)


def metrics(series: Series, launched_at: datetime | None) -> Chart | None:
    """One line for each role, on a log scale. A hidden count breaks its line: it is not a zero."""
    step = ceil(len(series.points) / _MOST_POINTS)
    points = [*series.points[:-1:step], series.points[-1]]
    values = [value for point in points for value in point.roles.values() if value is not None]
    if not values:
        return None
    height, decades = 84, max(ceil(log10(max(*values, 1) + 1)), 1)
    axis = _Axis([*(point.observed_at for point in points), *filter(None, [launched_at])])

    def y(value: int) -> float:
        return round(height - (height - _TOP) * log10(max(value, 0) + 1) / decades, 1)

    lines = []
    for role in dict.fromkeys(role for point in points for role in point.roles):
        samples = [(point.observed_at, point.roles.get(role)) for point in points]
        dots = [None if value is None else Dot(axis.x(at), y(value), at, value) for at, value in samples]
        segments = [(a, b) for a, b in pairwise(dots) if a and b]
        lines.append(
            Line(role, _ROLE_TONES.get(role, "plain"), samples[-1][1], [*filter(None, dots)], segments)
        )
    levels = [(y(value), compact(value)) for value in {0, 10**decades, 10 ** ((decades + 1) // 2)}]
    return Chart(height, axis.start, axis.end, levels, lines, axis.x(launched_at) if launched_at else None)


def users(tokens: list[User]) -> Chart | None:
    """Rank against the time by which each token ranks. Its one line has a dot for each that has one, in order."""
    ranked = [(each.ranked_at, each.rank) for each in tokens if each.ranked_at and each.rank]
    if not ranked:
        return None
    height, low, high = 130, ranked[0][1], ranked[-1][1]
    axis = _Axis(at for at, _ in ranked)

    def y(rank: int) -> float:
        return round(height - (height - _TOP) * (rank - low) / max(high - low, 1), 1)

    dots = [Dot(axis.x(at), y(rank), at, rank) for at, rank in ranked]
    levels = [(y(rank), f"#{rank:,}") for rank in {low, (low + high) // 2, high}]
    return Chart(height, axis.start, axis.end, levels, [Line("", "info", high, dots, [*pairwise(dots)])])
