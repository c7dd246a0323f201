"""Follows the store's new rows, and raises the rules' alerts for them."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from tokentrail.alerts.destinations import Destination
from tokentrail.alerts.outbox import Outbox
from tokentrail.alerts.rules import Rule
from tokentrail.alerts.triggers import News, Triggers
from tokentrail.model.history import Change
from tokentrail.model.times import from_ms, to_ms
from tokentrail.model.working import KeyValue
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.query.tail import Stamped, Tail
from tokentrail.query.watch import Watch
from tokentrail.record.context import Context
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
        note = await store.get(KEY_VALUES, _key(rule))
        if note is None or (note.expires_at and note.expires_at < now):
            await store.write(
                [(Upsert if note else InsertIfAbsent)(KEY_VALUES, note := _note(rule, now, now))]
            )
        spans[rule] = from_ms(note.value[0]), from_ms(note.value[1])
    return spans


class Scanner:
    def __init__(
        self,
        context: Context,
        spans: Mapping[Rule, tuple[datetime, datetime]],
        destinations: Mapping[str, Destination],
    ) -> None:
        self._context = context
        self._store = store = context.store
        self._destinations = destinations
        self._outbox = Outbox(context)
        self._triggers = Triggers(store, self._outbox)
        self._since = {rule: since for rule, (since, _) in spans.items()}
        self._saved = start = min(reached for _, reached in spans.values())
        self._tails: list[tuple[Table[Any], Tail]] = [
            (TOKENS, Tail(store, TOKENS, "recorded_at", start)),
            *((LINKS, Tail(store, LINKS, "linked_at", start, {"platform": each})) for each in PLATFORMS),
            (CHANGES, Tail(store, CHANGES, "recorded_at", start)),
        ]

    async def scan(self) -> bool:
        """Whether a backlog remains."""
        began, behind = self._context.clock(), False
        for table, tail in self._tails:
            rows = await tail.poll()
            behind = behind or tail.backlog
            for start in range(0, len(rows), _AT_ONCE):
                step = rows[start : start + _AT_ONCE]
                await self._raise_for(step, of_changes=table is CHANGES)
                for row in step:
                    tail.take(row)
                await asyncio.sleep(0)
        if not behind and began - self._saved > _SAVE_EVERY:
            await self._store.write([Upsert(KEY_VALUES, _note(*each, began)) for each in self._since.items()])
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
        dossiers = await Watch(self._store).dossiers(tokens) if tokens else []
        for rule, since in self._since.items():
            news = News(
                [each for each in dossiers if stamps[each.token.mint] >= since],
                [each for each in changes if each.type != "token" and each.observed_at >= since],
            )
            async for alert in self._triggers.alerts(rule, news, since):
                await self._outbox.add(alert, [self._destinations[url] for url in rule.notify])


def _key(rule: Rule) -> str:
    return f"alert:rule:{rule.id}"


def _note(rule: Rule, since: datetime, reached: datetime) -> KeyValue:
    return KeyValue(key=_key(rule), value=[to_ms(since), to_ms(reached)], expires_at=reached + _CATCH_UP)
