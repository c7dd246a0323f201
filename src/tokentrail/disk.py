"""Free disk space, and the part of it that recording leaves for `prune` to work in."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tokentrail.model.errors import StoreError

_RESERVE_BYTES = 256_000_000
_BALLAST, _BALLAST_BYTES, _BALLAST_STEP = "-ballast", 32_000_000, 1_000_000
_ENOUGH_TO_OPEN, _ENOUGH_TO_PRUNE = 100_000, 128_000_000


class DiskFullError(StoreError):
    """Only the reserve is left."""


class DiskSpace(NamedTuple):
    total: int
    free: int

    @property
    def reserve(self) -> int:
        return min(_RESERVE_BYTES, self.total // 10)

    @property
    def usable(self) -> int:
        return max(self.free - self.reserve, 0)


def disk_space(path: Path) -> DiskSpace:
    usage = shutil.disk_usage(path)
    return DiskSpace(usage.total, usage.free)


def require_room(space: DiskSpace | None) -> None:
    if space and not space.usable:
        raise DiskFullError(
            f"the store's disk is nearly full ({space.free / 1e6:,.0f} MB free): "
            "free some space, or run `tokentrail prune --before DATE`"
        )


def advice_if_full(store: Path) -> str:
    """For the end of an error. SQLite calls a disk with no room for its log an "I/O error"."""
    with suppress(OSError):
        if disk_space(store.parent).free < _ENOUGH_TO_OPEN:
            return ". Its disk is full: free some space, or run `tokentrail prune --before DATE`"
    return ""


def keep_ballast(db: str) -> None:
    """Holds part of the reserve in a file, since another program may fill the disk. It grows with the store."""
    if store := _local(db):
        with suppress(OSError), open(f"{store}{_BALLAST}", "ab") as file:  # The next call tries again.
            wanted = min(_BALLAST_BYTES, disk_space(store.parent).reserve, 2 * store.stat().st_size)
            for size in range(file.tell(), wanted, _BALLAST_STEP):
                file.write(os.urandom(min(_BALLAST_STEP, wanted - size)))  # Zeros might be compressed away.


@contextmanager
def room_to_prune(db: str) -> Iterator[None]:
    """Enter it before opening the store, which needs room too."""
    store = _local(db)
    if not (store and store.exists()) or disk_space(store.parent).usable:
        yield
        return
    Path(f"{store}{_BALLAST}").unlink(missing_ok=True)
    try:
        yield
    except (StoreError, OSError, sqlite3.Error) as fault:
        total, free = disk_space(store.parent)
        enough = min(_ENOUGH_TO_PRUNE, total // 4)
        if free >= enough:
            raise
        raise DiskFullError(
            f"the store's disk is too full to prune ({free / 1e6:,.0f} MB free; {fault}). The store is whole: "
            f"free {enough / 1e6:.0f} MB there, and run the same command again"
        ) from None


def _local(db: str) -> Path | None:
    return None if "://" in db else Path(db).expanduser().resolve()
