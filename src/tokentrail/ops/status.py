"""How recording stands: coverage, backlog, lag, spend and disk."""

import asyncio
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from statistics import median_low

import msgspec
from msgspec import Struct

from tokentrail.index.as_of import AsOf
from tokentrail.index.totals import ALL, COMPLETE, IMAGE_DUE, read_totals
from tokentrail.model.coverage import FEED_SHARES_KEY, PRUNED, CoverageGap, FeedShare
from tokentrail.model.status import Status
from tokentrail.model.working_state import Spend
from tokentrail.net.provider_health import ServiceHealth
from tokentrail.ops.disk_report import DiskReport, daily_growth, disk_report
from tokentrail.query.loaders.coverage_history import load_coverage
from tokentrail.refresh.backlog import RefreshBacklog, refresh_backlog
from tokentrail.settings import Settings
from tokentrail.store.base import Store
from tokentrail.store.query import PRESENT, OneOf, Range, beginning
from tokentrail.store.tables import ENTRIES, FLOW_EVENTS, KEY_VALUES, PENDING_LOOKUPS, SPEND, TOKENS

WORKER_KEY = "worker:"
FEED_PART = "feed:"
"""Before a feed's name, as a part of a worker."""
_LAG_SAMPLE = 200
_GAPS_SHOWN = 20
_SPEND_DAYS = 7
_IMAGES = "images"


class WorkerReport(Struct, kw_only=True):
    name: str
    at: datetime
    parts: dict[str, bool]
    providers: dict[str, ServiceHealth]
    archive_bytes: int = 0


class Lag(Struct, kw_only=True):
    """Seconds from launch, over the latest tokens that were met live."""

    tokens: int
    median: float
    p95: float


class Backlog(Struct, kw_only=True):
    pending_entries: int
    awaiting_retry: int
    awaiting_paid: int
    unknown_tokens: int
    """Mints that wait for a look-up, and are not stored yet."""
    unread_metadata: int
    """Stored tokens that wait for their launch metadata."""
    images: int


class Events(Struct, kw_only=True):
    total: int
    incomplete: int


class Paid(Struct, kw_only=True):
    enabled: bool
    daily_budget_usd: float
    today_usd: float
    """An estimate from list prices."""
    days: list[Spend]


class StatusReport(Struct, kw_only=True):
    at: datetime
    tokens: int
    tokens_last_day: int
    first_recorded_at: datetime | None
    last_recorded_at: datetime | None
    by_status: dict[str, int]
    by_platform: dict[str, dict[str, int]]
    by_provider: dict[str, dict[str, int]]
    backlog: Backlog
    lag_to_stored: Lag | None
    lag_to_read: Lag | None
    events: Events
    refresh: RefreshBacklog
    covered_since: datetime | None
    """Where a complete feed or backfill begins."""
    feeds: list[FeedShare]
    """Empty while no worker listens."""
    open_gaps: int
    gaps: list[CoverageGap]
    """The latest open ones."""
    spend: Paid
    image_bytes_today: int
    store_bytes: int
    growth_bytes_per_day: int | None
    disk: DiskReport
    workers: list[WorkerReport]


async def status_report(store: Store, settings: Settings, now: datetime) -> StatusReport:
    by_status: Counter[str] = Counter()
    by_platform: dict[str, Counter[str]] = defaultdict(Counter)
    by_provider: dict[str, Counter[str]] = defaultdict(Counter)
    entries, tokens, events = await asyncio.gather(
        *(read_totals(store, table) for table in (ENTRIES, TOKENS, FLOW_EVENTS))
    )
    for (name, platform, provider), count in entries.most_common():
        status = str(name)
        by_status[status] += count
        by_platform[platform or "none"][status] += count
        if provider:
            by_provider[provider][status] += count
    first_day = (now - timedelta(days=_SPEND_DAYS - 1)).date().isoformat()
    spent = await store.find(SPEND, {"day": Range(ge=first_day)}, ["-day", "service"])
    today = [row for row in spent if row.day == now.date().isoformat()]
    lag_to_stored, lag_to_read = await lags(store)
    size = await store.size()
    workers = [
        msgspec.json.decode(note.value, type=WorkerReport)
        for note in await store.find(KEY_VALUES, {"key": beginning(WORKER_KEY)})
        if note.expires_at and note.expires_at > now
    ]
    coverage = await load_coverage(store, now, AsOf())
    gaps = [gap for gap in reversed(coverage.gaps(AsOf())) if gap.reason != PRUNED]
    growth = await daily_growth(store, size, now)
    archived = max((worker.archive_bytes for worker in workers), default=0)
    waiting = [mint for (mint,) in await store.values(PENDING_LOOKUPS, ["mint"], {})]
    unread_metadata = 0
    for start in range(0, len(waiting), 5000):
        unread_metadata += await store.count(TOKENS, {"mint": OneOf(waiting[start : start + 5000])})
    return StatusReport(
        at=now,
        tokens=tokens[ALL],
        tokens_last_day=(await read_totals(store, TOKENS, now - timedelta(days=1)))[ALL],
        first_recorded_at=await _edge(store, "recorded_at"),
        last_recorded_at=await _edge(store, "-recorded_at"),
        by_status=dict(by_status),
        by_platform={name: dict(counts) for name, counts in sorted(by_platform.items())},
        by_provider={name: dict(counts) for name, counts in sorted(by_provider.items())},
        backlog=Backlog(
            pending_entries=by_status[Status.PENDING],
            awaiting_retry=by_status[Status.ERROR] + by_status[Status.BLOCKED],
            awaiting_paid=by_status[Status.SKIPPED_PAID],
            unknown_tokens=len(waiting) - unread_metadata,
            unread_metadata=unread_metadata,
            images=tokens[IMAGE_DUE],
        ),
        lag_to_stored=lag_to_stored,
        lag_to_read=lag_to_read,
        events=Events(total=events[ALL], incomplete=events[ALL] - events[COMPLETE]),
        refresh=await refresh_backlog(store, now),
        covered_since=coverage.answer(AsOf()).since,
        open_gaps=len(gaps),
        gaps=gaps[:_GAPS_SHOWN],
        feeds=await _feed_shares(store, now),
        spend=Paid(
            enabled=settings.enable_paid,
            daily_budget_usd=settings.daily_budget_usd,
            today_usd=round(sum(row.usd for row in today), 6),
            days=[row for row in spent if row.service != _IMAGES],
        ),
        image_bytes_today=sum(row.items for row in today if row.service == _IMAGES),
        store_bytes=size,
        growth_bytes_per_day=growth,
        disk=await disk_report(store, settings, now, growth, archived),
        workers=workers,
    )


async def _feed_shares(store: Store, now: datetime) -> list[FeedShare]:
    row = await store.get(KEY_VALUES, FEED_SHARES_KEY)
    if row is None or (row.expires_at and row.expires_at < now):
        return []
    return msgspec.json.decode(row.value, type=list[FeedShare])


async def lags(store: Store) -> tuple[Lag | None, Lag | None]:
    """Until the token was stored, and until the last of its entries had been tried."""
    latest = await store.find(TOKENS, {"recorded_at": PRESENT}, ["-recorded_at"], _LAG_SAMPLE)
    launches = {token.mint: token.launched_at for token in latest if token.live and token.launched_at}
    stored = [token.recorded_at - launches[token.mint] for token in latest if token.mint in launches]
    read: dict[str, list[datetime | None]] = defaultdict(list)
    for entry in await store.find(ENTRIES, {"mint": OneOf(list(launches))}):
        if entry.target:
            read[entry.mint].append(next((each.at for each in entry.revisions if "status" in each.was), None))
    whole = [max(filter(None, times)) - launches[mint] for mint, times in read.items() if all(times)]
    return _lag(stored), _lag(whole)


def _lag(delays: list[timedelta]) -> Lag | None:
    if not delays:
        return None
    seconds = sorted(max(delay.total_seconds(), 0) for delay in delays)
    return Lag(tokens=len(seconds), median=median_low(seconds), p95=seconds[int(len(seconds) * 0.95)])


async def _edge(store: Store, order: str) -> datetime | None:
    rows = await store.values(TOKENS, ["recorded_at"], {}, [order], 1)
    return rows[0][0] if rows else None
