"""The order in which a replay reads tokens: that of their launches, wherever order can matter."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import groupby

from tokentrail.concurrency.pool import for_each
from tokentrail.model.status import Status
from tokentrail.model.tokens import Entry

_SIDE_BY_SIDE_SECONDS = 600
"""Tokens of one such period share the store's commits. One at a time takes over twice as long."""
_UNDATED = 1e18


class ReplayOrder:
    def __init__(self) -> None:
        self._tokens: dict[str, tuple[float, set[str]]] = {}

    def add(self, mint: str, entries: list[Entry]) -> None:
        launched_at = entries[0].launched_at if entries else None
        targets = {entry.target for entry in entries if entry.target}
        self._tokens[mint] = (launched_at.timestamp() if launched_at else _UNDATED, targets)

    async def run(self, read: Callable[[str], Awaitable[list[Entry]]], width: int) -> None:
        """`read` gives the token's entries as they then stand."""
        tokens = self._tokens
        latest: dict[str, asyncio.Event] = {}
        unread: dict[str | None, list[str]] = {}
        missed: list[str] = []

        async def in_turn(mint: str) -> None:
            targets, done = tokens[mint][1], asyncio.Event()
            earlier = [latest[target] for target in targets if target in latest]
            latest.update(dict.fromkeys(targets, done))
            for each in earlier:
                await each.wait()
            for entry in await read(mint):
                if entry.status is Status.PENDING:
                    unread.setdefault(entry.target, []).append(mint)
                else:
                    missed.extend(unread.pop(entry.origin or entry.target, ()))
            done.set()

        order = sorted(tokens, key=lambda mint: (tokens[mint][0], mint))
        for _, period in groupby(order, lambda mint: tokens[mint][0] // _SIDE_BY_SIDE_SECONDS):
            mints = list(period)
            await for_each(mints, in_turn, min(width, len(mints)))
            latest.clear()
        # The archive may hold a target only as a later token spells it, whose read now serves these too.
        await for_each(dict.fromkeys(missed), read, width)
