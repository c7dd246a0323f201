"""The service's scheduled work. Each task returns the seconds until it should run again."""

import asyncio
import logging
import os
import socket
from contextlib import suppress
from datetime import timedelta
from functools import partial

import msgspec

from tokentrail.concurrency.scheduler import Job
from tokentrail.disk import keep_ballast, require_room
from tokentrail.memory import keep_releasing_memory
from tokentrail.model.errors import StoreError
from tokentrail.model.status import Status
from tokentrail.model.working_state import KeyValue
from tokentrail.net.client import Http
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.net.priority import RETRY, request_priority
from tokentrail.ops.disk_report import record_size
from tokentrail.ops.prune import sweep_working_state
from tokentrail.ops.prune_tokens import prune_tokens
from tokentrail.ops.reconcile import reconcile
from tokentrail.ops.retry import RetryRequest, retry
from tokentrail.ops.status import WORKER_KEY, WorkerReport
from tokentrail.outcomes.market_sampler import MarketSampler
from tokentrail.recording.images import Images
from tokentrail.recording.recorder import Recorder
from tokentrail.refresh.refresher import Refresher
from tokentrail.service.health import Health
from tokentrail.sources.token_sources import TokenSources
from tokentrail.store.query import Delete, Upsert
from tokentrail.store.tables import KEY_VALUES

_REPORT_SECONDS = 5
log = logging.getLogger(__name__)


class PeriodicTasks:
    def __init__(
        self,
        recorder: Recorder,
        http: Http | None,
        sources: TokenSources | None,
        images: Images | None,
        health: Health,
    ) -> None:
        self._recorder = recorder
        self._context = recorder.context
        self._http = http
        self._sources = sources
        self._images = images
        self._health = health
        self._archive = EvidenceArchive.of(self._context.settings)
        self._worker = f"{socket.gethostname()}:{os.getpid()}"

    def enabled(self) -> dict[str, Job]:
        settings, images, sources = self._context.settings, self._images, self._sources
        tasks: dict[str, Job] = {
            "report": self._report,
            "housekeeping": self._keep_house,
            "memory": partial(keep_releasing_memory, self._context.store.empty_cache),
        }
        if not self._context.store.atomic:
            tasks["index"] = self._catch_up
        if images and settings.image_bytes_per_day:
            tasks["images"] = images.fingerprint_due
        if sources and settings.outcomes and not settings.replay:
            tasks["outcomes"] = MarketSampler(self._context, sources.jupiter).run_due
        if sources and settings.refresh:
            tasks["refresh"] = partial(self._refresh, Refresher(self._recorder, sources))
        if sources and settings.enable_paid:
            tasks["paid retries"] = self._retry_paid
        if sources and settings.solanatracker_key:
            tasks["reconcile"] = partial(self._fill_gaps, sources)
        if keep := settings.keep_for():
            tasks["prune"] = partial(self._prune, keep)
        return tasks

    async def sign_off(self) -> None:
        """The report expires by itself, so a store that is down is not waited for."""
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(1):
                await self._context.store.write([Delete(KEY_VALUES, {"key": WORKER_KEY + self._worker})])

    async def _report(self) -> float:
        """Tells `status` and the dashboard, in any process, how this worker and its providers are."""
        now = self._context.clock()
        require_room(await self._context.store.disk_space())
        await asyncio.to_thread(keep_ballast, self._context.settings.db)
        report = WorkerReport(
            archive_bytes=await asyncio.to_thread(self._archive.size),
            name=self._worker,
            at=now,
            parts=self._health.parts(),
            providers=self._http.health() if self._http else {},
        )
        expires_at = now + timedelta(seconds=4 * _REPORT_SECONDS)
        row = KeyValue(
            key=WORKER_KEY + self._worker, value=msgspec.json.encode(report).decode(), expires_at=expires_at
        )
        await self._context.store.write([Upsert(KEY_VALUES, row)])
        return _REPORT_SECONDS

    async def _keep_house(self) -> float:
        store, now = self._context.store, self._context.clock()
        await sweep_working_state(store, now)
        await record_size(store, now)
        return 600

    async def _catch_up(self) -> float:
        """Indexes what a worker wrote just before it was killed."""
        if follower := self._context.store.follower:
            await follower.catch_up()
        return 15

    async def _refresh(self, refresher: Refresher) -> float:
        outcome = await refresher.run_due()
        return 0.5 if outcome.remaining and outcome.sampled else 5

    async def _prune(self, keep: timedelta) -> float:
        store, now = self._context.store, self._context.clock()
        async with self._context.locks.hold("prune") as won:
            if won and (rows := await prune_tokens(store, self._archive, now - keep, now)):
                log.info("pruned", extra={"fields": rows})
                # MongoDB fills the freed space with new rows by itself, and compacting slows it down.
                if "://" not in self._context.settings.db:
                    await store.reclaim()
        return 3600

    async def _retry_paid(self) -> float:
        request_priority.set(RETRY)
        await retry(self._recorder, RetryRequest(reopen=[Status.SKIPPED_PAID]), count_all=False)
        return 60

    async def _fill_gaps(self, sources: TokenSources) -> float:
        request_priority.set(RETRY)
        outcome = await reconcile(self._recorder, sources)
        if outcome.listed or outcome.stopped_by:
            log.info("reconciled", extra={"fields": msgspec.to_builtins(outcome)})
        return 600
