"""The Redis servers that `redis_url` lists."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import ConstantBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisError

from tokentrail.model.errors import StoreError, UsageError
from tokentrail.store.servers import public_name, require_readable, require_tls_scheme

_TIMEOUT_SECONDS = 3
_CONNECTIONS = 10_000
"""Past its default of 100, redis-py raises. Each rate limit in use takes one, and each registry has its own."""
_BETWEEN_URLS = re.compile(r"\s*,\s*(?=[a-z]+://)")
"""A comma alone may be part of a password."""
_TLS_PATHS = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")
log = logging.getLogger(__name__)


class Server:
    def __init__(self, url: str, store_name: str) -> None:
        self.name = public_name(url, "redis_url")
        options = dict(parse_qsl(url.partition("?")[2]))
        require_tls_scheme(self.name, "rediss", [option for option in options if option.startswith("ssl")])
        require_readable(self.name, options, _TLS_PATHS)
        # The braces keep all of a store's keys in one slot, which a clustered service asks of a script.
        self._prefix = f"tokentrail:{{{store_name}}}:"
        try:
            self._client = Redis.from_url(
                url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                max_connections=_CONNECTIONS,
                # Enough to ride out a restart. A server that hangs is not asked twice.
                retry=Retry(ConstantBackoff(0.25), 4, supported_errors=(RedisConnectionError,)),
            )
            # An unknown option fails only here. No socket is opened yet.
            self._client.connection_pool.make_connection()  # type: ignore[no-untyped-call]
        except (ValueError, TypeError, RedisError):
            # redis-py's own words can quote the password.
            raise UsageError(
                f"{self.name} is not a valid Redis URL, or has an unknown option: "
                "write it like redis://user:password@host:6379/0"
            ) from None

    async def run(self, script: str, keys: Sequence[str], arguments: Sequence[str | int]) -> list[int]:
        try:
            named = [self._prefix + key for key in keys]
            answers: list[int] = await self._client.eval(script, len(keys), *named, *arguments)
        except (RedisError, OSError) as fault:
            raise StoreError(f"cannot use Redis at {self.name}: {fault}") from None
        return answers

    async def close(self) -> None:
        await self._client.aclose()


def majority_of(servers: Sequence[object]) -> int:
    return len(servers) // 2 + 1


@asynccontextmanager
async def open_servers(urls: str, store_name: str) -> AsyncIterator[list[Server]]:
    """Raises StoreError unless most of them answer. Stores of different names share no keys."""
    servers = [Server(url, store_name) for url in _BETWEEN_URLS.split(urls.strip().rstrip(","))]
    if len({server.name for server in servers}) < len(servers):
        raise UsageError("redis_url lists a server twice")
    try:
        answers = await asyncio.gather(
            *(server.run("return {}", [], []) for server in servers), return_exceptions=True
        )
        faults = [answer for answer in answers if isinstance(answer, BaseException)]
        if len(servers) - len(faults) < majority_of(servers):
            raise faults[0]
        for fault in faults:
            log.warning("going on with the other Redis servers: %s", fault)
        yield servers
    finally:
        await asyncio.gather(*(server.close() for server in servers))
