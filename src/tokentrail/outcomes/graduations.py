"""Records graduations as the chain tells them."""

from datetime import datetime

from tokentrail.model.outcomes import CHAIN, OutcomeHistory, OutcomeReport, with_report
from tokentrail.model.times import utc
from tokentrail.recording.context import Context
from tokentrail.recording.outcome_writes import update_histories


async def record_graduation(
    context: Context,
    mint: str,
    at: datetime | None,
    *,
    raised: int | None = None,
    quote_mint: str | None = None,
    pool: str | None = None,
) -> None:
    """`raised` is in raw units of the quote. A repeat changes nothing, and the token may be stored later."""
    now = context.clock()
    report = OutcomeReport(
        source=CHAIN,
        observed_at=now,
        recorded_at=now,
        graduated=True,
        graduated_at=at and utc(at),
        raised=None if raised is None else float(raised),
        quote_mint=quote_mint,
        pool=pool,
    )

    def graduated(history: OutcomeHistory) -> OutcomeHistory:
        return with_report(history, report)

    await update_histories(context.store, [mint], graduated)
