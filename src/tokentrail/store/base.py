"""The store's interface. A back end keeps and finds; every rule lives above it."""

import asyncio
import random
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, TypeVar

from tokentrail.disk import DiskSpace
from tokentrail.model.errors import ConflictError
from tokentrail.model.progress import Progress
from tokentrail.model.uses import IndexState, Use
from tokentrail.store.query import OneOf, Op, Row, Table, Where

T = TypeVar("T")
FORMAT_VERSION = 2
_CONFLICT_TRIES = 60
_LONGEST_PAUSE_SECONDS = 0.1


class StoreReads(ABC):
    """Every method raises StoreError on a fault. In `order`, "-field" descends, and null is the least value."""

    @abstractmethod
    async def find(
        self,
        table: Table[Row],
        where: Where,
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Row]: ...

    @abstractmethod
    def scan(
        self, table: Table[Row], where: Where, order: Sequence[str] = (), batch: int = 1000
    ) -> AsyncIterator[list[Row]]:
        """Streams any number of rows, and holds no snapshot: a row that is written meanwhile may be missed."""

    @abstractmethod
    async def values(
        self,
        table: Table[Any],
        fields: Sequence[str],
        where: Where,
        order: Sequence[str] = (),
        limit: int | None = None,
    ) -> list[tuple[Any, ...]]:
        """Those fields alone, which an index can answer without the rows."""

    @abstractmethod
    async def count(self, table: Table[Any], where: Where, distinct: Sequence[str] = ()) -> int: ...

    @abstractmethod
    async def tally(
        self,
        table: Table[Any],
        by: Sequence[str],
        where: Where,
        distinct: str | None = None,
        limit: int | None = None,
    ) -> list[tuple[Any, ...]]:
        """(*by, count) for each group, the largest first and ties by `by`."""

    @abstractmethod
    async def size(self) -> int:
        """Bytes on disk."""

    @abstractmethod
    async def disk_space(self) -> DiskSpace | None:
        """Of the disk that holds the store. None if a server does not say."""

    @abstractmethod
    async def plain_values(
        self, table: Table[Any], fields: Sequence[str], *parts: Where
    ) -> list[tuple[Any, ...]]:
        """As `values`, for bulk work: times are Unix milliseconds. The parts must not overlap."""

    async def get(self, table: Table[Row], *key: Any) -> Row | None:
        rows = await self.find(table, dict(zip(table.key, key, strict=True)))
        return rows[0] if rows else None

    async def get_many(self, table: Table[Row], keys: Collection[str]) -> dict[str, Row]:
        """For a table whose key is one field."""
        (name,) = table.key
        rows = await self.find(table, {name: OneOf(keys)}) if keys else []
        return {getattr(row, name): row for row in rows}


class Follower(Protocol):
    """Keeps derived tables in step with the rest."""

    async def write(self, ops: Sequence[Op]) -> None:
        """Takes each write, and passes it on to `Store.apply`."""

    async def follow(self, transaction: StoreReads, ops: Sequence[Op]) -> list[Op]:
        """On an atomic store: what else to write in the transaction that has just applied these."""

    async def catch_up(self) -> None:
        """Finishes what other processes have begun."""


class Store(StoreReads):
    atomic: ClassVar[bool]
    """Whether a write is all or nothing. If not, a fault or conflict leaves the operations before it done."""

    follower: Follower | None = None

    async def write(self, ops: Sequence[Op]) -> None:
        """Applies the operations in order, and returns once they are durable and the index has followed."""
        await (self.follower.write(ops) if self.follower else self.apply(ops))

    @abstractmethod
    async def apply(self, ops: Sequence[Op]) -> None:
        """The back end's part of `write`."""

    @abstractmethod
    async def load_index(self, uses: AsyncIterator[list[Use]], state: IndexState, progress: Progress) -> None:
        """Makes the index's tables anew with these rows, unless the store's only state is of this version.

        One process does so while the others wait. The state is stored only once the rows are.
        """

    def batched(self) -> Self:
        """The same store, but small reads that are gathered go to a server as one command."""
        return self

    @abstractmethod
    async def backup(self, path: Path) -> None:
        """Writes the store to an SQLite file, while others write to it. The file appears whole or not at all."""

    def empty_cache(self) -> None:
        """Frees the pages that this process keeps for reads."""

    @abstractmethod
    async def reclaim(self) -> None:
        """Gives the space of deleted rows back to the file system, and needs next to none to do so."""

    @abstractmethod
    async def close(self) -> None: ...


async def until_no_conflict(attempt: Callable[[], Awaitable[T]]) -> T:
    """Runs a read-decide-write step again each time that another writer was first."""
    for tries in range(_CONFLICT_TRIES):
        try:
            return await attempt()
        except ConflictError:
            # Kept in order, a crowd on one row would get through one a round, the oldest news first.
            await asyncio.sleep(random.uniform(0, min(tries * 0.02, _LONGEST_PAUSE_SECONDS)))
    return await attempt()
