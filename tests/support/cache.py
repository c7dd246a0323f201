"""A memo for tests of providers that need no store."""

import asyncio
from collections import defaultdict


class MemoryMemo:
    def __init__(self):
        self.kept = {}
        self._locks = defaultdict(asyncio.Lock)

    async def remember(self, key, keep, shape, ask):
        async with self._locks[key]:
            if key not in self.kept:
                self.kept[key] = await ask()
            return self.kept[key]
