"""What a sample can say of a rate or a distribution. Pure."""

from collections.abc import Sequence
from math import ceil, exp, lgamma, sqrt

_Z = 1.959964
_NEGLIGIBLE = 1e-17


def wilson(hits: int, trials: int) -> tuple[float, float]:
    """The 95% interval. Unlike the normal one, it holds for rare events and for no hit at all."""
    middle, spread = hits + _Z**2 / 2, _Z * sqrt(hits * (trials - hits) / trials + _Z**2 / 4)
    low, high = ((middle + side * spread) / (trials + _Z**2) for side in (-1, 1))
    return low if hits else 0.0, high if hits < trials else 1.0


def fisher(hits: int, trials: int, other_hits: int, other_trials: int) -> float:
    """Fisher's exact test of two rates, as twice the smaller tail."""
    if hits * other_trials < other_hits * trials:
        return fisher(other_hits, other_trials, hits, trials)
    both, tail = hits + other_hits, 0.0
    ways = _log_choose(trials + other_trials, both)
    for count in range(hits, min(trials, both) + 1):
        term = exp(_log_choose(trials, count) + _log_choose(other_trials, both - count) - ways)
        tail += term
        if term <= tail * _NEGLIGIBLE:
            break
    return min(2 * tail, 1.0)


def percentile(ordered: Sequence[float], percent: int) -> float | None:
    """By nearest rank. None if the sample is too small to have a value above it."""
    rank = ceil(len(ordered) * percent / 100)
    return ordered[rank - 1] if 0 < rank < len(ordered) else None


def _log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
