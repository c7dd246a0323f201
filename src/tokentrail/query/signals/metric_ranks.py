"""Metric ranks: where a first look stands among recent first looks on its platform at tokens of its age.

A cohort depends only on links that were stored before its cutoff, so a stored one is a cache and no more.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache

from tokentrail.model.errors import StoreError
from tokentrail.model.ranks import Cohort, MetricRanks
from tokentrail.model.revision import rewind
from tokentrail.model.times import EPOCH, MILLISECOND, Clock, to_ms
from tokentrail.model.tokens import Link
from tokentrail.platforms.role_registry import role_value, roles_of
from tokentrail.query.answers import MetricRank
from tokentrail.store.base import Store
from tokentrail.store.query import InsertIfAbsent, Range
from tokentrail.store.tables import LINKS, METRIC_RANKS

RULE_VERSION = 1
SMALLEST_COHORT = 20
_INPUT_LINKS = 4000
_QUANTILES = 200
_AGE_EDGES = [timedelta(minutes=5), timedelta(hours=1), timedelta(days=1), timedelta(days=7)]
_AGES = ("0-5m", "5m-1h", "1h-1d", "1d-7d", "7d+")
_STEPS = [timedelta(minutes=minutes) for minutes in (1440, 360, 60, 10, 1)]
_SETTLED = timedelta(minutes=2)
"""A link may be committed a little after the time that it bears."""
_MOST_REMEMBERED = 64


class Cohorts:
    def __init__(self, row: MetricRanks) -> None:
        self.cutoff = row.input_cutoff
        self.cutoff_ms = to_ms(row.input_cutoff)
        self._platform = row.platform
        self._cohorts = {(each.type, each.role, each.token_age): each for each in row.cohorts}

    def percentile(self, type: str, role: str, token_age: str, value: int) -> float | None:
        """The share of the cohort below the value, and half of the share level with it."""
        cohort = self._cohorts.get((type, role, token_age))
        if cohort is None:
            return None
        values = cohort.quantiles
        return _percentiles(len(values))[bisect_left(values, value) + bisect_right(values, value)]

    def rank(self, type: str, role: str, token_age: str, value: int) -> MetricRank | None:
        percentile = self.percentile(type, role, token_age, value)
        if percentile is None:
            return None
        return MetricRank(
            role=role,
            percentile=percentile,
            cohort=f"{self._platform} {type}, token age {token_age}",
            cohort_size=self._cohorts[type, role, token_age].size,
            input_cutoff=self.cutoff,
            rule_version=RULE_VERSION,
        )


@cache
def _percentiles(size: int) -> list[float]:
    """By twice the number below, plus the number level. Rounding is slow enough to be done once."""
    return [round(50 * halves / size, 1) for halves in range(2 * size + 1)]


def token_age(observed_at: datetime, launched_at: datetime) -> str:
    return _AGES[bisect_right(_AGE_EDGES, observed_at - launched_at)]


class Ranks:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._first_linked: dict[str, datetime] = {}
        self._remembered: dict[tuple[str, datetime], Cohorts] = {}
        self._today: dict[str, tuple[datetime, datetime, Cohorts]] = {}
        """The daily cohorts that were last asked for, and from and until when they hold."""

    async def cohorts(self, platform: str, at: datetime) -> Cohorts | None:
        """The cutoff is midnight UTC. While a platform's history is short, it moves on in shorter steps."""
        today = self._today.get(platform)
        if today and today[0] <= at < today[1]:
            return today[2]
        first = self._first_linked.get(platform) or await self._find_first(platform)
        if first is None or first >= at:
            return None
        for step in _STEPS:
            if at - first >= 2 * step:
                break
        cutoff = at - (at - EPOCH) % step
        cohorts = self._remembered.get((platform, cutoff))
        if cohorts is None:
            settled = self._clock() - cutoff >= _SETTLED
            row = await self._store.get(METRIC_RANKS, platform, cutoff, RULE_VERSION)
            cohorts = Cohorts(row or await self._build(platform, cutoff, keep=settled and step is _STEPS[0]))
            if len(self._remembered) >= _MOST_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
            if settled:
                self._remembered[platform, cutoff] = cohorts
        if step is _STEPS[0] and (platform, cutoff) in self._remembered:
            self._today[platform] = max(cutoff, first + 2 * step), cutoff + step, cohorts
        return cohorts

    async def _find_first(self, platform: str) -> datetime | None:
        for (first,) in await self._store.values(
            LINKS, ["linked_at"], {"platform": platform}, ["linked_at"], 1
        ):
            self._first_linked[platform] = first
        return self._first_linked.get(platform)

    async def _build(self, platform: str, cutoff: datetime, *, keep: bool) -> MetricRanks:
        where = {"platform": platform, "linked_at": Range(lt=cutoff)}
        # Bounded by a time and not by a count, so that links stored in one moment are all in or all out.
        latest = await self._store.values(LINKS, ["linked_at"], where, ["-linked_at"], _INPUT_LINKS)
        where["linked_at"] = Range(ge=latest[-1][0] if latest else cutoff, lt=cutoff)
        links = [rewind(link, cutoff - MILLISECOND) for link in await self._store.find(LINKS, where)]
        row = MetricRanks(
            platform=platform,
            input_cutoff=cutoff,
            rule_version=RULE_VERSION,
            computed_at=self._clock(),
            cohorts=_cohorts(platform, links),
        )
        if keep:
            with suppress(StoreError):  # A store that is open for reading alone answers all the same.
                await self._store.write([InsertIfAbsent(METRIC_RANKS, row)])
        return row


def _cohorts(platform: str, links: list[Link]) -> list[Cohort]:
    """An object counts once in a cohort, however many tokens linked it."""
    looks = {}
    for link in sorted(links, key=lambda each: (each.observed_at, each.mint, each.target), reverse=True):
        if link.metrics and link.launched_at:
            looks[link.type, link.object, token_age(link.observed_at, link.launched_at)] = link.metrics
    values = defaultdict(list)
    for (type, _, age), metrics in looks.items():
        for role in roles_of(platform):
            if (value := role_value(platform, role, metrics)) is not None:
                values[type, role, age].append(value)
    return [
        Cohort(type, role, age, len(each), _quantiles(sorted(each)))
        for (type, role, age), each in sorted(values.items())
        if len(each) >= SMALLEST_COHORT
    ]


def _quantiles(values: list[int]) -> list[int]:
    if len(values) <= _QUANTILES:
        return values
    return [values[(2 * at + 1) * len(values) // (2 * _QUANTILES)] for at in range(_QUANTILES)]
