"""Keeps a process that runs for months from staying at the size of its busiest moment."""

import asyncio
import ctypes
import gc
import sys
from collections.abc import Callable
from functools import _lru_cache_wrapper

_EVERY_SECONDS = 60


async def keep_releasing_memory(empty_store_cache: Callable[[], None]) -> None:
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        empty_store_cache()
        _empty_function_caches()
        _release()


def _empty_function_caches() -> None:
    """The bounded ones are sized for a batch of an import. At a live rate they would fill for hours, unread."""
    for name, module in list(sys.modules.items()):
        if name.startswith("tokentrail."):
            for value in list(vars(module).values()):
                if isinstance(value, _lru_cache_wrapper) and value.cache_info().maxsize:
                    value.cache_clear()


def _release() -> None:
    # A failed request leaves a cycle that holds its buffers, and a quiet process seldom collects old cycles.
    gc.collect()
    # glibc keeps what each thread has freed. Other C libraries lack the call.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
