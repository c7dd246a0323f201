"""The few things that can be asked of a store, or done to it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from msgspec import UNSET, Struct, defstruct

Row = TypeVar("Row", bound=Struct)


@dataclass(frozen=True)
class Index:
    fields: tuple[str, ...]
    only_with: str | None = None
    """Leaves out rows in which this field is null. A query uses it only if it rules those out too."""
    carries: tuple[str, ...] = ()
    """More fields for MongoDB's copy, to spare it the rows. SQLite reads neighbouring rows fast enough."""


@dataclass(frozen=True, eq=False)
class Table(Generic[Row]):
    """A query may name any scalar field, and `data.NAME` where an index does."""

    name: str
    row: type[Row]
    key: tuple[str, ...]
    indexes: tuple[Index, ...] = ()
    clustered: bool = False
    """SQLite keeps the rows in their key's order (WITHOUT ROWID), which saves a copy of the key. It pays for
    rows of under some 300 bytes with few indexes, since each index then carries the whole key."""
    offsets: tuple[tuple[str, str], ...] = ()
    """Pairs of integer fields that are mostly close. SQLite stores the first as its distance from the second."""
    unread: tuple[str, ...] = ()

    def without(self, *names: str) -> "Table[Row]":
        """The same table for bulk reads, which skip these fields and leave them UNSET."""
        row: Any = defstruct(
            self.row.__name__,
            [(name, Any, UNSET) for name in names],
            bases=(self.row,),
            rename={name: f"-{name}" for name in names},
            kw_only=True,
            gc=False,
        )
        return replace(self, row=row, unread=names)

    def key_of(self, row: Row) -> dict[str, Any]:
        return {name: getattr(row, name) for name in self.key}


class Range(Struct, frozen=True):
    """With no bound, any value but null."""

    gt: Any = None
    ge: Any = None
    lt: Any = None
    le: Any = None
    or_null: bool = False


def beginning(prefix: str) -> Range:
    return Range(ge=prefix, lt=prefix + "\uffff")


class OneOf(Struct, frozen=True):
    values: Collection[Any]


class Like(Struct, frozen=True):
    """Text that fits the pattern. `*` stands for any run of characters; `?` and `[` are not allowed."""

    pattern: str


Where = Mapping[str, Any]
"""Field to a value, None, a Range, a OneOf or a Like. All must hold."""
PRESENT = Range()


class Insert(Struct, frozen=True, gc=False):
    """A ConflictError if the key is taken."""

    table: Table[Any]
    row: Any


class InsertIfAbsent(Struct, frozen=True, gc=False):
    """Inserts the row unless its key is taken."""

    table: Table[Any]
    row: Any


class Upsert(Struct, frozen=True, gc=False):
    """Inserts or overwrites. For working state only."""

    table: Table[Any]
    row: Any


class CompareAndSwap(Struct, frozen=True, gc=False):
    """Overwrites a row; a ConflictError unless the stored one still has this `version`."""

    table: Table[Any]
    row: Any
    version: int


class Delete(Struct, frozen=True):
    table: Table[Any]
    where: Where


Op = Insert | InsertIfAbsent | Upsert | CompareAndSwap | Delete
