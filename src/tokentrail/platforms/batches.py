"""Look-ups by id that go out in batches."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import Raw

from tokentrail.model.errors import FaultError, PaidUnavailableError, ReadError
from tokentrail.net.lookup_batcher import LookupBatcher
from tokentrail.platforms.replies import dated, decode

if TYPE_CHECKING:
    from tokentrail.net.client import Http

T = TypeVar("T")
Ask = Callable[[list[str]], Awaitable[tuple[list[Raw], datetime]]]
"""Makes one call for these inputs, and gives the reply's items and time."""


class Batches(Generic[T]):
    """Items are matched by id, never by position. `absent` makes the error for an id with no item."""

    def __init__(
        self,
        http: Http,
        ask: Ask,
        shape: type[T],
        id_of: Callable[[T], str | None],
        *,
        absent: Callable[[], ReadError],
        size: int,
        delay: float = 0.02,
    ) -> None:
        self._ask, self._shape, self._id_of, self._absent = ask, shape, id_of, absent
        self._batcher = LookupBatcher(self._fetch, size=size, http=http, delay=delay)

    async def get(self, id: str, asked_as: str | None = None) -> tuple[T, datetime]:
        """The item with this id, else one that has none (a bare error), with the reply's time."""
        answer = await self._batcher.get((id, asked_as or id))
        assert answer is not None
        return answer

    async def _fetch(
        self, keys: list[tuple[str, str]]
    ) -> dict[tuple[str, str], tuple[T, datetime] | ReadError]:
        try:
            items, at = await self._ask(list(dict(keys).values()))
        except PaidUnavailableError as fault:
            if not (fitting := keys[: int(len(keys) * fault.affordable)]):
                raise
            return dict.fromkeys(keys, fault) | await self._fetch(fitting)
        found: dict[str, tuple[T, datetime]] = {}
        lacking = self._absent()
        for raw in items:
            try:
                item = decode(raw, self._shape)
            except FaultError as fault:
                lacking = fault  # It may have been any id's, so no absence is believed.
            else:
                found.setdefault(self._id_of(item) or "", (item, at))
        return {key: found.get(key[0]) or found.get("") or dated(at, lacking) for key in keys}
