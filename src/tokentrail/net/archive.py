"""Decides which replies are kept, and writes them on a thread of its own."""

import asyncio
import hashlib
import logging
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from tokentrail.model.errors import ReadError, StoreError
from tokentrail.net import warc
from tokentrail.net.endpoints import Hop
from tokentrail.net.health import Monitor
from tokentrail.net.messages import Reply
from tokentrail.settings import Settings

log = logging.getLogger(__name__)
_GATHER_SECONDS = 0.05
_MOST_WAITING_BYTES = 16_000_000


class _Capture(NamedTuple):
    url: str
    request_body: bytes
    outcome: Reply | ReadError
    at: datetime
    evidence: bool
    repeated: bool = False
    """Whether the archive of everything has it already."""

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
        warc.append(path, [record for each in captures if not each.repeated for record in each.records()])


class _Evidence:
    """First and changed copies of token sites. At the cap it stops, and never deletes a copy."""

    def __init__(self, place: Path | str, most_bytes: int) -> None:
        self.place = Path(place).expanduser()
        self._most_bytes = most_bytes

    def write(self, captures: list[_Capture]) -> None:
        replies = [each.outcome for each in captures if each.evidence and isinstance(each.outcome, Reply)]
        if not replies:
            return
        self.place.mkdir(parents=True, exist_ok=True)
        path = self.place / f"sites-{replies[0].at:%Y-%m-%d}.warc.gz"
        with closing(sqlite3.connect(self.place / "copies.sqlite", timeout=30)) as index, index:
            index.execute("PRAGMA synchronous = OFF")  # Losing it costs only a second copy of some pages.
            index.execute("CREATE TABLE IF NOT EXISTS copies (url BLOB PRIMARY KEY, state BLOB, file TEXT)")
            index.execute("BEGIN IMMEDIATE")  # Other processes wait, so the cap holds for all of them.
            sizes = {each.name: each.stat().st_size for each in self.place.glob("*.warc.gz")}
            sizes.setdefault(path.name, 0)
            room = self._most_bytes - sum(sizes.values())
            kept = []
            for reply in replies:
                url = _digest(reply.url.encode())
                state = _digest(f"{reply.status} {reply.headers.get('location')} ".encode() + reply.body)
                last = index.execute("SELECT state, file FROM copies WHERE url = ?", (url,)).fetchone()
                if last and last[0] == state and last[1] in sizes:
                    continue
                [record] = warc.records(reply.url, b"", reply, reply.at)
                # Counted uncompressed, which can only overstate a page.
                if (room := room - len(record) - 100) < 0:
                    break
                kept.append(record)
                index.execute("REPLACE INTO copies VALUES (?, ?, ?)", (url, state, path.name))
            if kept:
                warc.append(path, kept)
        if room < 0:
            raise OSError("it has reached site_archive_bytes: raise that, or move older files away")


class Archive:
    def __init__(self, settings: Settings, evidence_dir: Path | str | None, monitor: Monitor) -> None:
        self._everything = _Everything(settings.archive) if settings.archive else None
        self._evidence = None
        if evidence_dir and settings.site_archive_bytes:
            self._evidence = _Evidence(evidence_dir, settings.site_archive_bytes)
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
        if self._everything or (evidence and self._evidence):
            await self._queue(_Capture(hop.url, hop.body, outcome, at, evidence))

    async def keep_evidence(self, reply: Reply) -> None:
        """For a reply that has turned out to be evidence since it came."""
        if self._evidence:
            await self._queue(_Capture(reply.url, b"", reply, reply.at, evidence=True, repeated=True))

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
            for keeper in (self._everything, self._evidence):
                if keeper:
                    await self._write(keeper, captures)

    async def _write(self, keeper: _Everything | _Evidence, captures: list[_Capture]) -> None:
        try:
            await asyncio.get_running_loop().run_in_executor(self._thread, keeper.write, captures)
        except (OSError, sqlite3.Error) as fault:
            reason = f"replies are missing from the archive {keeper.place}: {fault}"
            self._monitor.failed(reason, captures[-1].at)
            if reason not in self._told:
                self._told.add(reason)
                log.warning(reason)
            if keeper is self._everything:
                self._lost = reason
        else:
            self._monitor.succeeded(captures[-1].at)


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as fault:
        raise StoreError(f"cannot write the archive in {folder}: {fault.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise StoreError(f"cannot write the archive in {folder}: permission denied")


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
