"""Rate limits for one machine: a small file beside the store, for each service.

A permit takes no transaction and no flush to the disk, so it never waits behind the store's writer.
"""

import asyncio
import fcntl
import os
from array import array
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from tokentrail.coordination.shared_limits import PermitRequest, SharedLimiter, Window
from tokentrail.model.errors import StoreError

_BUSY_SECONDS = 0.002
_INTEGER_BYTES = 8


class FileLimiter(SharedLimiter):
    """A file holds 64-bit integers: the end of the pause, each lease (minus its id, and its end), then the permits."""

    def __init__(self, store_path: Path) -> None:
        super().__init__()
        self._folder = f"{store_path}-limits"

    async def _answer(self, name: str, requests: list[PermitRequest]) -> list[int]:
        try:
            while (waits := self._attempt(f"{self._folder}/{quote(name, safe='')}", requests)) is None:  # noqa: ASYNC110
                await asyncio.sleep(_BUSY_SECONDS)
        except OSError as fault:
            raise StoreError(f"cannot keep rate limits in {self._folder}: {fault.strerror}") from None
        return waits

    def _attempt(self, path: str, requests: list[PermitRequest]) -> list[int] | None:
        """None while another process has the file."""
        try:
            file = os.open(path, os.O_RDWR)
        except FileNotFoundError:
            if not any(map(any, requests)):
                return [0] * len(requests)
            os.makedirs(self._folder, exist_ok=True)
            file = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            size = os.fstat(file).st_size
            numbers = array("q", os.pread(file, size - size % _INTEGER_BYTES, 0))
            window = _decoded(numbers)
            waits = window.answer(requests)
            if window.changed:
                os.ftruncate(file, os.pwrite(file, _encoded(window), 0))
        except BlockingIOError:
            return None
        finally:
            os.close(file)
        return waits


def _decoded(numbers: Sequence[int]) -> Window:
    leases, position = {}, 1
    while position + 1 < len(numbers) and numbers[position] < 0:
        leases[-numbers[position]] = numbers[position + 1]
        position += 2
    return Window(numbers[0] if numbers else 0, array("q", numbers[position:]), leases)


def _encoded(window: Window) -> bytes:
    leases = (number for lease, until in window.leases.items() for number in (-lease, until))
    return (array("q", [window.paused_until, *leases]) + array("q", window.permits)).tobytes()
