"""Settings in, wired parts out. The only place that picks a back end."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tokentrail.index.indexer import Indexer
from tokentrail.index.rebuild import build_if_missing
from tokentrail.model.errors import ContractError, UsageError
from tokentrail.model.times import Clock, now
from tokentrail.settings import Settings
from tokentrail.store.site_addresses import mark_site_addresses
from tokentrail.store.unproven_gone import withdraw_unproven

if TYPE_CHECKING:
    from pathlib import Path

    from aiohttp.abc import AbstractResolver

    from tokentrail.coordination.locks import Locks
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.net.limiter import Limiter
    from tokentrail.platforms.provider_chain import Reader
    from tokentrail.recording.context import Context
    from tokentrail.recording.images import Images
    from tokentrail.recording.recorder import Recorder
    from tokentrail.sources.token_sources import TokenSources
    from tokentrail.store.base import Store


@dataclass(frozen=True)
class Online:
    """The parts that reach the outside."""

    http: Http
    cache: Cache
    reader: Reader
    sources: TokenSources
    images: Images


@dataclass(frozen=True)
class App:
    context: Context
    recorder: Recorder
    online: Online | None
    """None with the `offline` setting."""

    def require_online(self) -> Online:
        if self.online is None:
            raise UsageError("this needs the network, and the `offline` setting is on")
        return self.online


def use_domain_lists(settings: Settings) -> None:
    if settings.domain_lists:
        from tokentrail.model.domains import extend_lists

        extend_lists(settings.domain_lists)


@asynccontextmanager
async def open_store(settings: Settings, *, create: bool = False) -> AsyncIterator[Store]:
    """Enough for every command that only reads."""
    use_domain_lists(settings)
    store: Store
    if settings.db.startswith(("mongodb://", "mongodb+srv://")):
        from tokentrail.store.mongo.store import MongoStore

        store = await MongoStore.open(settings.db, create=create)
    elif "://" in settings.db:
        raise UsageError("db must be a file's path or a mongodb://host/database URL")
    else:
        from tokentrail.store.sqlite.store import SqliteStore

        store = await SqliteStore.open(settings.db, create=create)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(store.close)
        await mark_site_addresses(store)
        await withdraw_unproven(store, now())
        indexer = Indexer(store)
        stack.push_async_callback(indexer.close)
        await build_if_missing(store)
        await indexer.catch_up()
        yield store


@asynccontextmanager
async def open_app(
    settings: Settings,
    *,
    create: bool = True,
    clock: Clock = now,
    resolver: AbstractResolver | None = None,
    evidence_dir: Path | None = None,
) -> AsyncIterator[App]:
    from tokentrail.platforms.provider_chain import uncovered_source_types
    from tokentrail.recording.context import Context
    from tokentrail.recording.recorder import Recorder

    if missing := uncovered_source_types():
        raise ContractError(f"no provider covers {', '.join(missing)}")
    if settings.offline and settings.replay:
        raise UsageError("offline reads nothing, and replay reads from an archive: choose one")
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(open_store(settings, create=create))
        locks, limiter = await _coordination(settings, store, stack)
        context = Context(store, locks, settings, clock)
        if settings.offline:
            yield App(context, Recorder(context, None, None), None)
        else:
            online = await _online(context, limiter, resolver, evidence_dir, stack)
            yield App(context, Recorder(context, online.reader, online.sources), online)


async def _coordination(settings: Settings, store: Store, stack: AsyncExitStack) -> tuple[Locks, Limiter]:
    """The locks and the rate limiter that all users of the store share."""
    from tokentrail.coordination.file_limits import FileLimiter
    from tokentrail.coordination.file_locks import FileLocks
    from tokentrail.coordination.leases import StoreLocks
    from tokentrail.coordination.shared_limits import StoreLimiter
    from tokentrail.ops.copying import refuse_if_half_copied
    from tokentrail.store.servers import public_name
    from tokentrail.store.sqlite.store import SqliteStore

    await refuse_if_half_copied(store)
    # A file's own locks hold with Redis too, and also against a process that was not told of Redis.
    local = store.path if isinstance(store, SqliteStore) else None
    locks: Locks
    limiter: Limiter
    if settings.redis_url:
        from tokentrail.coordination.redis.connection import open_servers
        from tokentrail.coordination.redis.limits import RedisLimiter
        from tokentrail.coordination.redis.locks import RedisLocks

        # The database's name alone, since workers may know its servers by different names.
        name = local.name if local else public_name(settings.db, "db").rpartition("/")[2]
        servers = await stack.enter_async_context(open_servers(settings.redis_url, name))
        locks, limiter = FileLocks(local) if local else RedisLocks(servers), RedisLimiter(servers)
    elif local:
        locks, limiter = FileLocks(local), FileLimiter(local)
    else:
        locks, limiter = StoreLocks(store), StoreLimiter(store)
    stack.push_async_callback(locks.close)
    return locks, limiter


async def _online(
    context: Context,
    limiter: Limiter,
    resolver: AbstractResolver | None,
    evidence_dir: Path | None,
    stack: AsyncExitStack,
) -> Online:
    from tokentrail.coordination.budget import StoreBudget
    from tokentrail.coordination.store_cache import StoreCache
    from tokentrail.net.client import Http
    from tokentrail.net.evidence_archive import EvidenceArchive
    from tokentrail.platforms.provider_chain import Reader
    from tokentrail.recording.images import Images
    from tokentrail.sources.token_sources import TokenSources

    settings, clock = context.settings, context.clock
    budget = StoreBudget(context.store, context.locks, settings, clock)
    cache = StoreCache(context.store, context.locks, clock)
    http = await stack.enter_async_context(
        Http(
            settings,
            limiter=limiter,
            budget=budget,
            resolver=resolver,
            clock=clock,
            evidence_dir=evidence_dir or EvidenceArchive.of(settings).place,
        )
    )
    return Online(
        http=http,
        cache=cache,
        reader=Reader(http, settings, cache, clock),
        sources=TokenSources(http, settings, cache),
        images=Images(context, http, cache, budget),
    )
