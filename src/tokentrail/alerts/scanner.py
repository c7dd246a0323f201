"""Follows the store's new rows, and raises the rules' alerts for them."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from tokentrail.alerts.alert_text import Alert
from tokentrail.alerts.destinations import Destination
from tokentrail.alerts.matches import Matcher
from tokentrail.alerts.outbox import Outbox
from tokentrail.alerts.rules import Matches, Rule
from tokentrail.alerts.triggers import News, Triggers
from tokentrail.model.history import Change
from tokentrail.model.times import from_ms, to_ms
from tokentrail.model.working_state import KeyValue
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.query.live.change_feed import LATE, SKEW, ChangeFeed, SlewedClock, Stamped
from tokentrail.query.live.live_queries import LiveQueries
from tokentrail.recording.context import Context
from tokentrail.store.query import InsertIfAbsent, Table, Upsert
from tokentrail.store.tables import CHANGES, KEY_VALUES, LINKS, TOKENS

_CATCH_UP = timedelta(days=1)
"""A rule that has not been watched for this long starts afresh."""
_SAVE_EVERY = timedelta(seconds=10)
_AT_ONCE = 50
"""The recorder shares this loop, so the work is done in small steps."""


async def begin(context: Context, rules: Sequence[Rule]) -> dict[Rule, tuple[datetime, datetime]]:
    """For each rule, when it was first watched and how far the store has been followed for it."""
    store, now = context.store, context.clock()
    spans = {}
    for rule in rules:
        row = await store.get(KEY_VALUES, _key(rule))
        if row is None or (row.expires_at and row.expires_at < now):
            await store.write(
                [(Upsert if row else InsertIfAbsent)(KEY_VALUES, row := _progress(rule, now, now, now))]
            )
        since, reached = map(from_ms, row.value)
        if reached > now + SKEW:
            # A clock that was ahead wrote it, so the true place is lost. No alert is raised twice.
            since = since if since <= now else now - LATE
            reached = max(since, now - _CATCH_UP)
            await store.write([Upsert(KEY_VALUES, _progress(rule, since, reached, now))])
        spans[rule] = since, reached
    return spans


class Scanner:
    def __init__(
        self,
        context: Context,
        spans: Mapping[Rule, tuple[datetime, datetime]],
        destinations: Mapping[str, Sequence[Destination]],
    ) -> None:
        self._context = context
        self._store = store = context.store
        self._destinations = destinations
        self._outbox = Outbox(context)
        self._triggers = Triggers(store, self._outbox, context.clock)
        self._since = {rule: since for rule, (since, _) in spans.items()}
        self._saved = start = min(reached for _, reached in spans.values())
        self._clock = SlewedClock(context.clock)
        follow = partial(ChangeFeed, store, start=start, clock=context.clock)
        self._feeds: list[tuple[Table[Any], ChangeFeed]] = [
            (TOKENS, follow(TOKENS, "recorded_at")),
            (TOKENS, follow(TOKENS, "links_known_at")),
            *((LINKS, follow(LINKS, "linked_at", where={"platform": each})) for each in PLATFORMS),
            (CHANGES, follow(CHANGES, "recorded_at")),
        ]
        self._matchers = [
            Matcher(context, rule, *span) for rule, span in spans.items() if isinstance(rule, Matches)
        ]
        if len(self._matchers) == len(spans):
            self._feeds = []

    @property
    def clock_went_back(self) -> bool:
        """Then the rules' times are in the future, and `begin` has to mend them."""
        return self._context.clock() + SKEW < max(self._saved, *self._since.values())

    async def scan(self) -> bool:
        """Whether a backlog remains."""
        began, behind = self._clock(), False
        for matcher in self._matchers:
            async for alert in matcher.alerts():
                await self._add(matcher.rule, alert)
            behind = behind or matcher.feed.backlog
        undecided, self._triggers.undecided = self._triggers.undecided, {}
        if undecided:
            await self._raise_for([(stamp, mint) for mint, stamp in undecided.items()], of_changes=False)
        for table, feed in self._feeds:
            rows = await feed.poll()
            behind = behind or feed.backlog
            for start in range(0, len(rows), _AT_ONCE):
                step = rows[start : start + _AT_ONCE]
                await self._raise_for(step, of_changes=table is CHANGES)
                for row in step:
                    feed.take(row)
                await asyncio.sleep(0)
        if not behind and began - self._saved > _SAVE_EVERY:
            now = self._context.clock()
            await self._store.write(
                [Upsert(KEY_VALUES, _progress(*each, began, now)) for each in self._since.items()]
            )
            self._saved = began
        return behind

    async def _raise_for(self, rows: list[Stamped], *, of_changes: bool) -> None:
        changes: list[Change] = []
        stamps = {key: stamp for stamp, key, *_ in rows}
        if of_changes:
            changes = [change for _, *key in rows if (change := await self._store.get(CHANGES, *key))]
            # A replay stores now what was seen long ago.
            stamps = {each.subject: each.observed_at for each in changes if each.type == "token"}
        tokens = [each for each in (await self._store.get_many(TOKENS, stamps.keys())).values() if each.live]
        snapshots = await LiveQueries(self._store).snapshots(tokens) if tokens else []
        for rule, since in self._since.items():
            if isinstance(rule, Matches):
                continue
            news = News(
                [each for each in snapshots if stamps[each.token.mint] >= since],
                [each for each in changes if each.type != "token" and each.observed_at >= since],
            )
            async for alert in self._triggers.alerts(rule, news, since):
                await self._add(rule, alert)

    async def _add(self, rule: Rule, alert: Alert) -> None:
        # Rules that differ only in `notify` raise one alert, which has to reach the destinations of each.
        id = rule.id
        urls = dict.fromkeys(url for each in self._since if each.id == id for url in each.notify)
        await self._outbox.add(alert, [each for url in urls for each in self._destinations[url]])


def _key(rule: Rule) -> str:
    return f"alert:rule:{rule.id}"


def _progress(rule: Rule, since: datetime, reached: datetime, now: datetime) -> KeyValue:
    return KeyValue(key=_key(rule), value=[to_ms(since), to_ms(reached)], expires_at=now + _CATCH_UP)
