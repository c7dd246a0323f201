"""What a pasted address may make the recorder do: look a pool up, or record a token. Both are rate-limited."""

from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web

from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import OutageError, TokentrailError
from tokentrail.net.messages import Rate
from tokentrail.net.process_limits import MemoryLimiter
from tokentrail.query.pasted_text import resolve, resolve_search
from tokentrail.settings import Settings
from tokentrail.store.base import Store

_LOOKUPS = Rate(30, 60)
_RECORDS = Rate(10, 60)


class PastedAddresses:
    def __init__(
        self, settings: Settings, store: Store, call: Callable[[str, bytes], Awaitable[bytes]]
    ) -> None:
        self._store = store
        self._call = call
        self._online = None if settings.offline or settings.replay else self._look_up
        self._limiter = MemoryLimiter()

    async def mint(self, text: str) -> str:
        """A bare address is not looked up here, so a program that polls for a mint gets its 404 at once."""
        return await resolve(self._store, text, None if is_mint(text) else self._online)

    async def search_text(self, text: str) -> str:
        return await resolve_search(self._store, text, self._online)

    async def record(self, text: str) -> str:
        """Returns the mint."""
        if wait := await self._limiter.take("record", _RECORDS):
            raise web.HTTPTooManyRequests(
                text=f"at most {_RECORDS.count} tokens a minute can be recorded from here",
                headers={"Retry-After": str(int(wait) + 1)},
            )
        mint = await resolve(self._store, text, self._online)
        await self._call("check", mint.encode())
        return mint

    async def _look_up(self, pool: str) -> str | None:
        if await self._limiter.take("pool", _LOOKUPS):
            raise OutageError(f"at most {_LOOKUPS.count} pools a minute are looked up: ask again soon")
        try:
            mint: str | None = msgspec.json.decode(await self._call("pool", pool.encode()))
        except TokentrailError as fault:
            raise OutageError(f"the pool could not be looked up: {fault}") from None
        return mint
