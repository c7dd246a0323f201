"""Stores what files and token sources say of outcomes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime

from msgspec.structs import replace

from tokentrail.model.outcomes import AGES, OutcomeHistory, OutcomeReport, with_reading, with_report
from tokentrail.model.times import utc
from tokentrail.model.token_input import TokenInput
from tokentrail.store.base import Store, until_no_conflict
from tokentrail.store.query import CompareAndSwap, Insert, Op
from tokentrail.store.tables import OUTCOMES


async def update_histories(
    store: Store, mints: Collection[str], update: Callable[[OutcomeHistory], OutcomeHistory]
) -> None:
    """`update` is given an empty history for a token that has none, and may be called again."""

    async def attempt() -> None:
        stored = await store.get_many(OUTCOMES, mints)
        ops: list[Op] = []
        for mint in mints:
            before = stored.get(mint) or OutcomeHistory(mint=mint)
            if (after := update(before)) == before:
                continue
            if mint in stored:
                ops.append(
                    CompareAndSwap(OUTCOMES, replace(after, version=before.version + 1), before.version)
                )
            else:
                ops.append(Insert(OUTCOMES, after))
        if ops:
            await store.write(ops)

    await until_no_conflict(attempt)


async def record_outcomes(store: Store, token_inputs: Iterable[TokenInput], now: datetime) -> None:
    """The tokens need not be stored yet."""
    by_mint = defaultdict(list)
    for token_input in filter(_tells_outcome, token_inputs):
        by_mint[token_input.mint].append(token_input)

    def told(history: OutcomeHistory) -> OutcomeHistory:
        for token_input in by_mint[history.mint]:
            history = with_outcome_of(history, token_input, now)
        return history

    await update_histories(store, by_mint.keys(), told)


def _tells_outcome(seen: TokenInput) -> bool:
    """A feed's reading of a token that is seconds old would cost a row and say nothing."""
    if seen.market and not (seen.created_at and seen.market.at - seen.created_at < min(AGES.values())):
        return True
    return (seen.graduated, seen.graduated_at, seen.peak_mcap_usd) != (None, None, None)


def with_outcome_of(history: OutcomeHistory, seen: TokenInput, now: datetime) -> OutcomeHistory:
    """A file's undated word counts from its import: the row's other times say nothing of its labels."""
    report = OutcomeReport(
        source=seen.source,
        observed_at=seen.market.at if seen.market else now,
        recorded_at=now,
        graduated=True if seen.graduated_at else seen.graduated,
        graduated_at=seen.graduated_at and utc(seen.graduated_at),
        peak_mcap_usd=seen.peak_mcap_usd,
        peak_at=seen.peak_at and utc(seen.peak_at),
    )
    history = with_report(history, report)
    return with_reading(history, seen.market, now) if seen.market else history
