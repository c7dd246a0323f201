"""Fingerprints of token images. They come last, and within a daily byte budget."""

from __future__ import annotations

from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tokentrail.concurrency.pool import for_each
from tokentrail.coordination.budget import StoreBudget
from tokentrail.model.cache import Cache
from tokentrail.model.errors import DeferredError, NotArchivedError, ReadError
from tokentrail.model.revision import amend, revise
from tokentrail.model.tokens import Token
from tokentrail.net.priority import REFRESH, request_priority
from tokentrail.recording.context import Context
from tokentrail.store.base import until_no_conflict
from tokentrail.store.query import CompareAndSwap, Range
from tokentrail.store.tables import TOKENS

if TYPE_CHECKING:
    from tokentrail.net.client import Http

_SERVICE = "images"
_MAX_TRIES = 3
_BACKOFF = timedelta(minutes=10)
_DAY = timedelta(days=1)
_BURST = timedelta(minutes=10)
"""How much of the day's budget a pause may save up."""
_AT_ONCE = 3
_IDLE_SECONDS = 2
_LEAST_REST_SECONDS = 0.05
_LONGEST_REST_SECONDS = 60
_KEEP_BY_CONTENT_ID = timedelta(days=30)


class Images:
    def __init__(self, context: Context, http: Http, cache: Cache, budget: StoreBudget) -> None:
        self._context = context
        self._http = http
        self._cache = cache
        self._budget = budget
        self._bytes_seen: int | None = None
        self._paid_until = context.clock() - _BURST

    async def within_budget(self) -> bool:
        return await self._budget.items_today(_SERVICE) < self._context.settings.image_bytes_per_day

    async def fingerprint_due(self) -> float:
        """A few images, the newest launch first. Returns the seconds until the budget allows more.

        The budget is spread evenly over the day, or a backlog would spend it by morning.
        """
        context, now = self._context, self._context.clock()
        daily, spent = context.settings.image_bytes_per_day, await self._budget.items_today(_SERVICE)
        # The count is all workers', and starts again at midnight.
        fresh = 0 if self._bytes_seen is None else max(spent - self._bytes_seen, 0)
        self._bytes_seen = spent
        self._paid_until = min(max(self._paid_until, now - _BURST) + _DAY * (fresh / daily), now + _DAY)
        if spent >= daily:
            return _LONGEST_REST_SECONDS
        if self._paid_until > now:
            return min((self._paid_until - now).total_seconds(), _LONGEST_REST_SECONDS)
        request_priority.set(REFRESH)
        where = {"image_due_at": Range(le=now)}
        due = await context.store.values(TOKENS, ["mint"], where, ["-image_due_at"], _AT_ONCE)
        await for_each([mint for (mint,) in due], self.fingerprint, len(due))
        return _LEAST_REST_SECONDS if len(due) == _AT_ONCE else _IDLE_SECONDS

    async def fingerprint(self, mint: str) -> None:
        async with self._context.locks.hold(f"image:{mint}") as won:
            token = await self._context.store.get(TOKENS, mint) if won else None
            if token is None or token.image is None or token.image_due_at is None:
                return
            outcome: list[str] | ReadError
            try:
                outcome = await self._prints(token.image)
            except NotArchivedError:
                return
            except ReadError as failure:
                outcome = failure
            await until_no_conflict(partial(self._store, mint, outcome))

    async def _prints(self, url: str) -> list[str]:
        from tokentrail.sources.image_hashes import fingerprint
        from tokentrail.sources.ipfs import content_id

        async def fetch() -> list[str]:
            if not await self.within_budget():
                raise DeferredError("today's budget for images is spent")
            # Gateways serve launch metadata too, so whoever asks, images leave half of each rate limit.
            usual = request_priority.get()
            token = request_priority.set(replace(usual, rate_share=min(usual.rate_share, REFRESH.rate_share)))
            try:
                found = await fingerprint(self._http, url)
            finally:
                request_priority.reset(token)
            await self._budget.charge(_SERVICE, 0, found.bytes_read)
            hashes = {"sha256": found.sha256, "phash": found.perceptual}
            return [f"image:{kind}:{value}" for kind, value in hashes.items() if value]

        # What lies under a content id never changes; what lies at any other address may.
        cid = content_id(url)
        keep = _KEEP_BY_CONTENT_ID if cid else self._context.reuse_window
        return await self._cache.remember(f"image:{cid or url}", keep, list[str], fetch)

    async def _store(self, mint: str, outcome: list[str] | ReadError) -> None:
        store, now = self._context.store, self._context.clock()
        token = await store.get(TOKENS, mint)
        if token is None:
            return
        if isinstance(outcome, ReadError):
            after = _put_off(token, outcome, now)
        else:
            after = amend(revise(token, now, {"fingerprints": outcome}), image_due_at=None)
        await store.write([CompareAndSwap(TOKENS, after, token.version)])


def _put_off(token: Token, failure: ReadError, now: datetime) -> Token:
    tries = token.image_tries + failure.attempted
    given_up = tries >= _MAX_TRIES or (failure.final and not isinstance(failure, DeferredError))
    # An outage uses up no try, so the token's age is what thins its tries out.
    delay = max(_BACKOFF * 2**tries, (now - token.recorded_at) / 2)
    return amend(token, image_tries=tries, image_due_at=None if given_up else now + delay)
