"""Resolves what a person pasted with the network's help, and records the token if it is missing."""

import asyncio
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from tokentrail.concurrency.pool import drain
from tokentrail.model.token_input import TokenInput
from tokentrail.model.working_state import KeyValue
from tokentrail.net.client import Http
from tokentrail.net.priority import FOREGROUND, request_priority
from tokentrail.query.pasted_text import PoolLookup, pool_key, resolve
from tokentrail.recording.backfill import Backfill
from tokentrail.recording.images import Images
from tokentrail.recording.recorder import Recorder
from tokentrail.sources.pools import mint_of_pool
from tokentrail.store.query import Upsert
from tokentrail.store.tables import KEY_VALUES, TOKENS

_KEEP_POOL = timedelta(days=90)
_UNPAID = replace(FOREGROUND, budget_share=0)


class Checker:
    def __init__(self, recorder: Recorder, http: Http | None, images: Images | None = None) -> None:
        """Without `http`, only the store is asked."""
        self._recorder = recorder
        self._context = recorder.context
        self.look_up: PoolLookup | None = partial(self._look_up, http) if http else None
        self._images = images
        self._running: dict[str, asyncio.Task[None]] = {}

    async def resolve(self, text: str) -> str:
        return await resolve(self._context.store, text, self.look_up)

    async def _look_up(self, http: Http, pool: str) -> str | None:
        """The answer is kept, so that the pool resolves offline from then on."""
        mint = await mint_of_pool(http, pool)
        if mint:
            row = KeyValue(key=pool_key(pool), value=mint, expires_at=self._context.clock() + _KEEP_POOL)
            await self._context.store.write([Upsert(KEY_VALUES, row)])
        return mint

    async def record(self, mint: str) -> None:
        """Does nothing for a token that is recorded."""
        token = await self._context.store.get(TOKENS, mint)
        if not (token and token.recorded):
            await Backfill(self._recorder, self._images).run([TokenInput(mint=mint, source="lookup")])

    async def record_unpaid(self, mint: str, seconds: float) -> None:
        """For a click or a chat message. It waits that long at most, and the recording then goes on by itself."""
        if mint not in self._running:
            self._running[mint] = asyncio.create_task(self._record_unpaid(mint))
            self._running[mint].add_done_callback(lambda _: self._running.pop(mint))
        for done in (await asyncio.wait([self._running[mint]], timeout=seconds))[0]:
            done.result()

    async def aclose(self) -> None:
        """What is cut short stays in the store as pending work."""
        await drain(list(self._running.values()))

    async def _record_unpaid(self, mint: str) -> None:
        request_priority.set(_UNPAID)
        await self.record(mint)
