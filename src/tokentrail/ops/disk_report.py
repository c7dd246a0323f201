"""How much disk the store and the archive take, and how long the rest will last."""

from datetime import datetime, timedelta

from msgspec import Struct

from tokentrail.model.working_state import KeyValue
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.settings import Settings
from tokentrail.store.base import Store
from tokentrail.store.query import Delete, InsertIfAbsent, beginning
from tokentrail.store.tables import KEY_VALUES

_SIZE_KEY = "size:"
_FEW_DAYS = 7
_NEAR_THE_CAP = 0.9


class DiskReport(Struct, kw_only=True):
    free_bytes: int | None
    """On the store's disk. None when a MongoDB server does not say."""
    days_left: float | None
    """Until recording stops for lack of space. None while the growth is unknown or nothing grows."""
    archive_bytes: int
    archive_cap_bytes: int
    warnings: list[str]


async def disk_report(
    store: Store, settings: Settings, now: datetime, growth: int | None, workers_archive_bytes: int
) -> DiskReport:
    """A worker's archive may be on another machine, so its size comes from the worker's report."""
    archive, space = EvidenceArchive.of(settings), await store.disk_space()
    archived, cap = max(archive.size(), workers_archive_bytes), archive.most_bytes
    days, warnings = None, []
    if space and growth is not None and growth > 0:
        beside = 0 if "://" in settings.db else archive.daily_growth(now)
        # The archive grows on the same disk, but only as far as its cap.
        days = round(
            max(space.usable / (growth + beside), (space.usable - max(cap - archived, 0)) / growth), 1
        )
    remedy = "free some space, or run `tokentrail prune --before DATE`"
    if space and not space.usable:
        days = 0
        warnings.append(f"The disk is nearly full: {remedy}.")
    elif days is not None and days < _FEW_DAYS:
        warnings.append(f"The disk will be full in {days:g} days: {remedy}.")
    if cap and archived >= cap * _NEAR_THE_CAP:
        warnings.append(
            f"The archive is at {min(archived / cap, 1):.0%} of its cap, where it keeps no more copies: "
            "raise site_archive_bytes, prune, or move older files away."
        )
    return DiskReport(
        free_bytes=space.free if space else None,
        days_left=days,
        archive_bytes=archived,
        archive_cap_bytes=cap,
        warnings=warnings,
    )


async def record_size(store: Store, now: datetime) -> None:
    key = _SIZE_KEY + now.isoformat(timespec="minutes")
    row = KeyValue(key=key, value=await store.size(), expires_at=now + timedelta(days=2))
    await store.write([InsertIfAbsent(KEY_VALUES, row)])


async def forget_sizes(store: Store) -> None:
    """After a prune by hand, earlier sizes would make a growing store look as if it shrank."""
    await store.write([Delete(KEY_VALUES, {"key": beginning(_SIZE_KEY)})])


async def daily_growth(store: Store, size: int, now: datetime) -> int | None:
    """Unknown until the service has recorded the size at least two hours ago."""
    for row in await store.find(KEY_VALUES, {"key": beginning(_SIZE_KEY)}, ["key"], 1):
        age = now - datetime.fromisoformat(row.key.removeprefix(_SIZE_KEY))
        if age >= timedelta(hours=2):
            return int((size - row.value) * (timedelta(days=1) / age))
    return None
