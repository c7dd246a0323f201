"""One row of labels for each token. They are kept apart from the features, so that none leaks into those."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

import pyarrow as pa

from tokentrail.index.as_of import AsOf
from tokentrail.model.coverage import LAUNCHPADS
from tokentrail.model.outcomes import AGES, OutcomeHistory, caps_at_ages, outcome_of, readings_of
from tokentrail.model.tokens import Token
from tokentrail.query.coverage import load_coverage
from tokentrail.store.base import Store
from tokentrail.store.tables import OUTCOMES, TOKENS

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
}
SCHEMA = pa.schema([(name, type) for name, (type, _) in COLUMNS.items()])
_Periods = list[tuple[datetime, datetime]]


async def read_outcomes(store: Store, view: AsOf, now: datetime) -> AsyncIterator[Any]:
    """Arrow record batches, in the order of launch."""
    coverage = await load_coverage(store, now, view)
    periods = {name: coverage.covered(view, "graduations", name) for name in LAUNCHPADS}
    known = view.at is not None and view.basis == "known"
    async for stored in store.scan(TOKENS, {}, ["launched_at", "mint"]):
        tokens = list(filter(None, map(view.token, stored)))
        histories = await store.get_many(OUTCOMES, [token.mint for token in tokens])
        rows = [
            _row(
                token,
                histories.get(token.mint),
                view.at or now,
                known,
                periods.get(token.launchpad or "", []),
            )
            for token in tokens
        ]
        if rows:
            yield pa.record_batch(list(zip(*rows, strict=True)), schema=SCHEMA)


def _row(
    token: Token, history: OutcomeHistory | None, at: datetime, known: bool, covered: _Periods
) -> tuple[object, ...]:
    launch = token.launched_at
    covered_until = next((end for start, end in covered if launch and start < launch <= end), None)
    outcome = outcome_of(history, launch, at, known=known, covered_until=covered_until)
    return (
        token.mint,
        launch,
        outcome.graduated,
        outcome.graduated_at,
        outcome.not_graduated_at,
        outcome.raised,
        outcome.quote_mint,
        outcome.peak_mcap_usd,
        outcome.peak_at,
        *caps_at_ages(readings_of(history, at, known=known), launch).values(),
    )
