"""Gathers single look-ups into the batches that a provider allows."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from tokentrail.concurrency import batcher
from tokentrail.model.errors import ReadError
from tokentrail.net.priority import RequestPriority, request_priority
from tokentrail.net.read_scope import ReadScope, read_scope

if TYPE_CHECKING:
    from tokentrail.net.client import Http

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


@dataclass
class _Lookup(Generic[K]):
    key: K
    priority: RequestPriority
    scope: ReadScope | None
    wanted: bool = True


class LookupBatcher(Generic[K, V]):
    def __init__(
        self,
        fetch_many: Callable[[list[K]], Awaitable[Mapping[K, V | ReadError]]],
        *,
        size: int,
        http: Http,
        delay: float = 0.02,
    ) -> None:
        self._fetch_many = fetch_many
        most = 1 if http.replaying else size
        self._batcher: batcher.Batcher[_Lookup[K], V | None] = batcher.Batcher(
            self._send, delay=delay, is_full=lambda batch: len({each.key for each in batch}) >= most
        )

    async def get(self, key: K) -> V | None:
        """None when the answer leaves the key out."""
        lookup = _Lookup(key, request_priority.get(), read_scope.get())
        try:
            return await self._batcher.ask(lookup)
        finally:
            lookup.wanted = False

    async def _send(self, batch: list[_Lookup[K]]) -> list[V | ReadError | None]:
        # A batch is as pressing as its most pressing member.
        priorities = [each.priority for each in batch]
        request_priority.set(
            max(priorities, key=lambda each: (each.rate_share, each.budget_share, each.max_wait))
        )
        read_scope.set(shared := ReadScope())
        keys = list(dict.fromkeys(each.key for each in batch if each.wanted))
        found = await self._fetch_many(keys) if keys else {}
        for each in batch:
            if each.scope:
                each.scope.replies += shared.replies
        return [found.get(each.key) for each in batch]
