"""Free disk space, and the part of it that recording leaves for `prune` to work in."""

import shutil
from pathlib import Path
from typing import NamedTuple

from tokentrail.model.errors import StoreError

_RESERVE_BYTES = 256_000_000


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
