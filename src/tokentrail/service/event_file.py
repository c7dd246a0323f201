"""`token.flow` events from a file or standard input, one JSON object a line."""

import asyncio
import gzip
import logging
import os
import select
import zlib
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from tokentrail.concurrency.backoff import through_outages
from tokentrail.concurrency.pool import for_each
from tokentrail.model.errors import InputError
from tokentrail.service.event_ids import LineIds
from tokentrail.service.input_handler import InputHandler

_LONGEST_LINE = 1_000_000
_READ_BYTES = 65_536
_IN_FLIGHT = 256
_LOOK_UP_SECONDS = 0.2
log = logging.getLogger(__name__)


class EventFile:
    def __init__(self, path: str) -> None:
        try:
            self._file = (
                None if path == "-" else (gzip.open if path.lower().endswith(".gz") else open)(path, "rb")
            )
        except OSError as fault:
            raise InputError(f"cannot read {path}: {fault.strerror}") from None
        self._path = path
        self._full_path = str(Path(path).resolve())
        self._rereadable = self._file is not None and Path(path).is_file()

    async def run(
        self, event_ingest: InputHandler, ids: LineIds, stop: asyncio.Event, *, wait_out_faults: bool
    ) -> None:
        """Returns at the end of the input, or on `stop` once what was taken off it is stored."""

        async def take(line: tuple[int, bytes, str | None]) -> None:
            number, body, place = line
            try:
                await through_outages(
                    partial(event_ingest.event, body, place=place), stop, enabled=wait_out_faults
                )
            except InputError as fault:
                event_ingest.counts["rejected_events"] += 1
                log.warning("line %d is rejected: %s", number, fault)

        if self._rereadable:
            opening = partial(ids.open, self._full_path, partial(self._batches, stop))
            await through_outages(opening, stop, enabled=wait_out_faults)
        async for bodies in self._batches(stop):
            line_ids: list[str | None] = [None] * len(bodies)
            if self._rereadable:
                naming = partial(ids.of, list(bodies.values()))
                line_ids = await through_outages(naming, stop, enabled=wait_out_faults)
            batch = list(zip(bodies, bodies.values(), line_ids, strict=True))
            await for_each(batch, take, min(len(batch), _IN_FLIGHT))

    async def _batches(self, stop: asyncio.Event) -> AsyncIterator[dict[int, bytes]]:
        """Bodies by line number, from the start of a file."""
        if self._file and self._rereadable:
            self._file.seek(0)
        number, rest, ended = 0, b"", False
        while not ended and not stop.is_set():
            if (data := await asyncio.to_thread(self._read, max(_READ_BYTES, len(rest)))) is None:
                continue
            ended = not data
            if data and b"\n" not in data:
                # An endless line is cut here, and what is left of it is refused for its size.
                if len(rest) < _LONGEST_LINE:
                    rest += data
                continue
            *lines, rest = (rest + (data or b"\n")).split(b"\n")
            bodies = {}
            for line in lines:
                number += 1
                if body := line.removeprefix(b"\xef\xbb\xbf").strip():
                    bodies[number] = body
            yield bodies

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _read(self, size: int) -> bytes | None:
        """None while a pipe is silent, so that a stop is noticed."""
        try:
            if self._file and self._rereadable:
                return bytes(self._file.read(size))
            descriptor = self._file.fileno() if self._file else 0
            ready, _, _ = select.select([descriptor], [], [], _LOOK_UP_SECONDS)
            return os.read(descriptor, size) if ready else None
        except (OSError, EOFError, zlib.error) as fault:
            raise InputError(f"cannot read {self._path}: {fault}") from None
