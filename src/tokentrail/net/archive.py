"""Decides which replies are kept, and writes them on a thread of its own."""

import asyncio
import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tokentrail.model.errors import ReadError, StoreError
from tokentrail.model.route import Route
from tokentrail.net import warc
from tokentrail.net.endpoints import Hop
from tokentrail.net.evidence_archive import EvidenceArchive, Subjects, page_subjects
from tokentrail.net.messages import Reply
from tokentrail.net.provider_health import Monitor
from tokentrail.net.read_scope import read_scope
from tokentrail.settings import Settings

log = logging.getLogger(__name__)
_GATHER_SECONDS = 0.05
_MOST_WAITING_BYTES = 16_000_000


class _Capture(NamedTuple):
    url: str
    request_body: bytes
    outcome: Reply | ReadError
    at: datetime
    subjects: Subjects | None = None
    """Set for evidence. Without it, the capture is for the archive of everything."""

    def records(self) -> list[bytes]:
        return warc.records(self.url, self.request_body, self.outcome, self.at)


class _Everything:
    """One file, or a folder with a file for each day."""

    def __init__(self, place: str) -> None:
        self.place = Path(place).expanduser()
        self._is_file = self.place.name.endswith(warc.SUFFIXES)
        _require_writable(self.place.parent if self._is_file else self.place)

    def write(self, captures: list[_Capture]) -> None:
        path = self.place if self._is_file else self.place / f"tokentrail-{captures[0].at:%Y-%m-%d}.warc.gz"
        warc.append(path, [record for each in captures for record in each.records()])


class Archive:
    def __init__(self, settings: Settings, evidence_dir: Path | str | None, monitor: Monitor) -> None:
        self._everything = _Everything(settings.archive) if settings.archive else None
        self._evidence = None
        if evidence_dir and settings.site_archive_bytes:
            self._evidence = EvidenceArchive(evidence_dir, settings.site_archive_bytes, settings.db)
        self._monitor = monitor
        self._thread = ThreadPoolExecutor(1, "archive")
        self._waiting: list[_Capture] = []
        self._waiting_bytes = 0
        self._writer: asyncio.Task[None] | None = None
        self._hurry = asyncio.Event()
        self._has_room = asyncio.Event()
        self._told: set[str] = set()
        self._lost: str | None = None

    async def keep(self, hop: Hop, outcome: Reply | ReadError, at: datetime, *, evidence: bool) -> None:
        """Returns at once, unless the disk has fallen far behind."""
        if self._everything:
            await self._queue(_Capture(hop.url, hop.body, outcome, at))
        if isinstance(outcome, Reply):
            if evidence:
                await self.keep_evidence(outcome)
            elif outcome.status == 200 and (scope := read_scope.get()):
                scope.replies.append(outcome)

    async def keep_evidence(self, reply: Reply) -> None:
        """A page or script of the site that is being read."""
        if self._evidence:
            scope = read_scope.get()
            if scope and (route := scope.route):
                site = route.domain or page_subjects(reply.url).site
                subjects = Subjects(site=site, targets=[route.target], objects=[route.url])
            else:
                subjects = page_subjects(reply.url)
            await self._queue(_Capture(reply.url, b"", reply, reply.at, subjects))

    async def keep_read(self, route: Route, objects: list[str], replies: list[Reply]) -> None:
        """The replies from which a post or profile was read. Only the first read of each is stored."""
        for reply in replies if self._evidence else ():
            subjects = Subjects(
                platform=route.platform, targets=[route.target], objects=[route.url, *objects]
            )
            await self._queue(_Capture(reply.url, b"", reply, reply.at, subjects))

    async def _queue(self, capture: _Capture) -> None:
        while self._waiting_bytes > _MOST_WAITING_BYTES:
            self._hurry.set()
            self._has_room.clear()
            await self._has_room.wait()
        self._waiting.append(capture)
        self._waiting_bytes += 1000 + (len(capture.outcome.body) if isinstance(capture.outcome, Reply) else 0)
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())

    async def close(self) -> None:
        self._hurry.set()
        if self._writer:
            await asyncio.shield(self._writer)
        self._thread.shutdown()
        if self._lost:
            raise StoreError(self._lost)

    async def _write_waiting(self) -> None:
        try:
            await asyncio.wait_for(self._hurry.wait(), _GATHER_SECONDS)
        except TimeoutError:
            self._hurry.clear()
        while captures := self._waiting:
            self._waiting, self._waiting_bytes = [], 0
            self._has_room.set()
            at = captures[-1].at
            if self._everything and (plain := [each for each in captures if not each.subjects]):
                await self._write(self._everything, partial(self._everything.write, plain), at)
            if self._evidence and (evidence := _by_reply(captures)):
                await self._write(self._evidence, partial(self._evidence.write, evidence), at)

    async def _write(
        self, keeper: _Everything | EvidenceArchive, write: Callable[[], None], at: datetime
    ) -> None:
        self._monitor.called()
        try:
            await asyncio.get_running_loop().run_in_executor(self._thread, write)
        except (OSError, StoreError) as fault:
            reason = f"replies are missing from the archive {keeper.place}: {fault}"
            self._monitor.failed(reason, at)
            if reason not in self._told:
                self._told.add(reason)
                log.warning(reason)
            if keeper is self._everything:
                self._lost = reason
        else:
            self._monitor.succeeded(at)


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as fault:
        raise StoreError(f"cannot write the archive in {folder}: {fault.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise StoreError(f"cannot write the archive in {folder}: permission denied")


def _by_reply(captures: list[_Capture]) -> list[tuple[Reply, Subjects]]:
    """The reply to a batch is kept once, for all the reads that were in it."""
    merged: dict[int, tuple[Reply, Subjects]] = {}
    for each in captures:
        if each.subjects and isinstance(each.outcome, Reply):
            _, subjects = merged.setdefault(id(each.outcome), (each.outcome, each.subjects))
            if subjects is not each.subjects:
                subjects.targets += each.subjects.targets
                subjects.objects += each.subjects.objects
    return list(merged.values())
