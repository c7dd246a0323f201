"""One row of labels for each token. They are kept apart from the features, so that none leaks into those."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import pyarrow as pa

from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import EVERY_RANK
from tokentrail.index.keys import ALL_TOKENS
from tokentrail.index.users import read_in_order
from tokentrail.model.outcomes import AGES, caps_at_ages
from tokentrail.model.times import to_ms
from tokentrail.model.tokens import Token
from tokentrail.query.loaders.coverage_history import load_coverage
from tokentrail.query.loaders.token_outcomes import Outcomes
from tokentrail.query.token_fields import read_tokens
from tokentrail.store.base import Store

_BATCH = 2000
_TIME = pa.timestamp("ms", "UTC")
COLUMNS = {
    "mint": (pa.string(), "The token's address."),
    "launched_at": (_TIME, "The token's launch time."),
    "graduated": (pa.bool_(), "Whether the token had graduated. Null is unknown."),
    "graduated_at": (_TIME, "When the token graduated."),
    "not_graduated_at": (_TIME, "The latest time at which the token is known not to have graduated."),
    "raised": (pa.float64(), "What the curve had raised at graduation, in raw units of `quote_mint`."),
    "quote_mint": (pa.string(), "The coin in which `raised` is counted."),
    "peak_mcap_usd": (pa.float64(), "The highest market cap that was read: a lower bound of the true peak."),
    "peak_at": (_TIME, "When that market cap was read."),
    **{
        f"mcap_usd_{age}": (
            pa.float64(),
            f"The market cap {age} after launch. Null if it was not read on time.",
        )
        for age in AGES
    },
    "near_free": (pa.bool_(), "Whether the graduation raised under 10 SOL or $1,000. Null is unknown."),
}
SCHEMA = pa.schema([(name, type) for name, (type, _) in COLUMNS.items()])


async def outcome_batches(store: Store, view: AsOf) -> AsyncIterator[Any]:
    """Arrow record batches, in the order of the feature table."""
    coverage = await load_coverage(store, view.asked_at or view.moment, view)
    start, end = EVERY_RANK
    while users := await read_in_order(store, view, ALL_TOKENS, (start, end), _BATCH):
        for first in range(0, len(users), 2 * _BATCH):
            mints = [each.mint for each in users[first : first + 2 * _BATCH]]
            stored, outcomes = await asyncio.gather(
                read_tokens(store, view, mints, ("launched_at", "launchpad")),
                Outcomes.read(store, view, mints, coverage),
            )
            tokens = (view.token(stored[mint]) for mint in mints if mint in stored)
            if rows := [_row(token, outcomes, view) for token in tokens if token]:
                yield pa.record_batch(list(zip(*rows, strict=True)), schema=SCHEMA)
        start = users[-1].ranked_at + 1


def _row(token: Token, outcomes: Outcomes, view: AsOf) -> tuple[object, ...]:
    """Times are milliseconds, which Arrow takes several times faster."""
    launch, outcome = token.launched_at, outcomes.of(token, view)
    return (
        token.mint,
        launch and to_ms(launch),
        outcome.graduated,
        outcome.graduated_at and to_ms(outcome.graduated_at),
        outcome.not_graduated_at and to_ms(outcome.not_graduated_at),
        outcome.raised,
        outcome.quote_mint,
        outcome.peak_mcap_usd,
        outcome.peak_at and to_ms(outcome.peak_at),
        *caps_at_ages(outcomes.readings(token.mint, view), launch).values(),
        outcome.near_free,
    )
