"""Answers worth asking for only once in a while, such as a domain's registration."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Protocol, TypeVar

T = TypeVar("T")


class Cache(Protocol):
    async def remember(self, key: str, keep: timedelta, shape: type[T], ask: Callable[[], Awaitable[T]]) -> T:
        """The answer kept under `key`, else `ask`'s, once among all callers. Nothing is kept if it raises."""
