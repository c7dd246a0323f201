"""The outcomes of many tokens, as of any time."""

import asyncio
from collections.abc import Collection
from datetime import datetime

from msgspec.structs import asdict

from tokentrail.index.as_of import AsOf
from tokentrail.model.outcomes import MarketReading, Outcome, OutcomeHistory, outcome_of, readings_of
from tokentrail.model.tokens import Token
from tokentrail.query import words
from tokentrail.query.answers import OutcomeView
from tokentrail.query.loaders.coverage_history import CoverageHistory, load_coverage
from tokentrail.store.base import Store
from tokentrail.store.tables import OUTCOMES


class Outcomes:
    """The stored outcomes of a batch of tokens. Each method takes a token as the view gives it."""

    def __init__(self, histories: dict[str, OutcomeHistory], coverage: CoverageHistory) -> None:
        self.histories, self.coverage = histories, coverage

    @classmethod
    async def read(
        cls, store: Store, view: AsOf, mints: Collection[str], coverage: CoverageHistory | None = None
    ) -> "Outcomes":
        if coverage:
            return cls(await store.get_many(OUTCOMES, mints), coverage)
        return cls(
            *await asyncio.gather(
                store.get_many(OUTCOMES, mints), load_coverage(store, view.asked_at or view.moment, view)
            )
        )

    def of(self, token: Token, view: AsOf) -> Outcome:
        covered_until: datetime | None = None
        if token.launched_at and token.launchpad:
            covered_until = self.coverage.reach(token.launched_at, view, "graduations", token.launchpad)
        return outcome_of(
            self.histories.get(token.mint),
            token.launched_at,
            view.moment,
            known=_is_known(view),
            covered_until=covered_until,
        )

    def shown(self, token: Token, view: AsOf) -> OutcomeView:
        found = OutcomeView(**asdict(self.of(token, view)))
        found.text = words.outcome(found)
        return found

    def readings(self, mint: str, view: AsOf) -> list[MarketReading]:
        return readings_of(self.histories.get(mint), view.moment, known=_is_known(view))


def _is_known(view: AsOf) -> bool:
    return view.at is not None and view.basis == "known"
