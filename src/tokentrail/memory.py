"""Keeps a process that runs for months from staying at the size of its busiest moment."""

import asyncio
import ctypes
import gc

_EVERY_SECONDS = 60


async def keep_releasing_memory() -> None:
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        _release()


def _release() -> None:
    # A failed request leaves a cycle that holds its buffers, and a quiet process seldom collects old cycles.
    gc.collect()
    # glibc keeps what each thread has freed. Other C libraries lack the call.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
