"""The alerts of a rule with a filter and a horizon."""

from collections.abc import AsyncIterator
from datetime import datetime

import msgspec

from tokentrail.alerts.alert_text import Alert, inert
from tokentrail.alerts.rules import Matches, digest
from tokentrail.model.times import parse_duration
from tokentrail.query import words
from tokentrail.query.live.change_feed import LATE
from tokentrail.query.live.horizon_feed import FeatureRow, HorizonFeed
from tokentrail.recording.context import Context

_COLUMNS_SHOWN = 8


class Matcher:
    def __init__(self, context: Context, rule: Matches, since: datetime, reached: datetime) -> None:
        from tokentrail.query.features.expression import Expression

        self.rule = rule
        self._columns = Expression(rule.where).columns[:_COLUMNS_SHOWN]
        settle = parse_duration(rule.settle)
        # The last run had not read its latest rows twice. The outbox drops what that run raised.
        start = max(since, reached - settle - 2 * LATE)
        self.feed = HorizonFeed(
            context.store,
            parse_duration(rule.at),
            rule.where,
            start,
            settle=settle,
            clock=context.clock,
            flush=context.flush,
        )

    async def alerts(self) -> AsyncIterator[Alert]:
        for row in await self.feed.poll():
            yield self._alert(msgspec.to_builtins(row))

    def _alert(self, row: FeatureRow) -> Alert:
        rule, mint = self.rule, row["mint"]
        title = f"{inert(row['symbol'] or row['name'] or words.short(mint))} matches at {rule.at}"
        return Alert(
            id=digest(f"{rule.id}\n{mint}"),
            rule=rule.name or rule.when,
            when=rule.when,
            title=f"{rule.name}: {title}" if rule.name else title,
            lines=[
                f"Token: {inert(row['name'])}" if row["name"] else "Token:",
                mint,
                *(f"• {name.replace('_', ' ')}: {_shown(row[name])}" for name in self._columns),
            ],
            mint=mint,
            features=row,
        )


def _shown(value: object) -> str:
    return inert(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
