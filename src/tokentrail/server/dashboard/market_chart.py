"""A token's market cap over its age, with what happened meanwhile. Both scales are logarithmic."""

from datetime import datetime
from itertools import pairwise
from math import ceil, floor, log1p, log10
from typing import NamedTuple

from tokentrail.model.outcomes import AGES
from tokentrail.query.answers import Card
from tokentrail.query.words import dollars
from tokentrail.server.dashboard.wording import Event, label

_HEIGHT, _TOP, _ROW = 190, 46, 12
_LEFT, _RIGHT = 8, 98
_LABEL_WIDTH = 14
"""In percent: a mark's label goes on another row if it starts this near to the last."""
_MARKED = {
    "deleted": ("bad", "deleted"),
    "suspended": ("bad", "suspended"),
    "site_gone": ("bad", "site gone"),
    "unreachable": ("bad", "unreachable"),
    "renamed": ("warn", "renamed"),
}


class MarketDot(NamedTuple):
    x: float
    y: float
    at: datetime
    usd: float


class EventMarker(NamedTuple):
    x: float
    y: int | None
    """Of its label. None if there is no room for one."""
    word: str
    event: Event


class MarketChart(NamedTuple):
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, str]]
    dots: list[MarketDot]
    segments: list[tuple[MarketDot, MarketDot]]
    marks: list[EventMarker]
    height: int = _HEIGHT


def market_chart(card: Card) -> MarketChart | None:
    """A reading without a cap breaks the line: it is not a zero."""
    caps = [max(point.mcap_usd, 1) for point in card.market if point.mcap_usd is not None]
    if not caps:
        return None
    start = min(card.launched_at or card.as_of, card.market[0].observed_at)
    events = sorted((each for each in _events(card) if each[1].at >= start), key=lambda each: each[1].at)
    end = max([card.market[-1].observed_at, *(event.at for _, event in events)])
    low = floor(log10(min(caps)))
    high = max(ceil(log10(max(caps))), low + 1)

    def x(at: datetime) -> float:
        share = log1p((at - start).total_seconds() / 300) / (log1p((end - start).total_seconds() / 300) or 1)
        return round(_LEFT + (_RIGHT - _LEFT) * share, 2)

    def y(usd: float) -> float:
        return round(_HEIGHT - (_HEIGHT - _TOP) * (log10(max(usd, 1)) - low) / (high - low), 1)

    dots = [
        None
        if each.mcap_usd is None
        else MarketDot(x(each.observed_at), y(each.mcap_usd), each.observed_at, each.mcap_usd)
        for each in card.market
    ]
    taken, marks = [-100.0] * (_TOP // _ROW), []
    for word, event in events:
        across = x(event.at)
        edge = across - _LABEL_WIDTH if across > 100 - _LABEL_WIDTH else across
        row = next((row for row, last in enumerate(taken) if edge >= last), None)
        if row is not None:
            taken[row] = edge + _LABEL_WIDTH
        marks.append(EventMarker(across, None if row is None else _ROW * (row + 1) - 2, word, event))
    launch = card.launched_at
    return MarketChart(
        [(y(10**power), dollars(10**power)) for power in range(low, high + 1, ceil((high - low) / 5))],
        [(x(launch + age), name) for name, age in AGES.items() if launch and launch + age <= end],
        [*filter(None, dots)],
        [(a, b) for a, b in pairwise(dots) if a and b],
        marks,
    )


def _events(card: Card) -> list[tuple[str, Event]]:
    """Each with its word on the chart."""
    events = []
    if card.launched_at:
        events.append(("launch", Event(card.launched_at, "info", "launch")))
    if card.outcome.graduated_at:
        events.append(("graduated", Event(card.outcome.graduated_at, "good", "graduated")))
    labels = {(each["type"], each["key"]): label(each) for each in card.objects}
    for change in card.changes:
        if change.kind in _MARKED:
            tone, word = _MARKED[change.kind]
            text = f"{labels.get((change.type, change.subject), change.type)}: {change.text}"
            events.append((word, Event(change.observed_at, tone, text, noticed=True)))
    return events
