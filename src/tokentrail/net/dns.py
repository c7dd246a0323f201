"""Name look-ups, and telling a dead name from our own outage."""

import asyncio
import socket
import threading
import time
from concurrent.futures import Future

from aiohttp.abc import AbstractResolver, ResolveResult

from tokentrail.model.errors import UsageError
from tokentrail.net.address_guard import literal, require_public

_WITNESSES = ("api.fxtwitter.com", "api.jup.ag")
_WITNESS_SECONDS = 3
_DOWN_SECONDS = 2
_NO_SUCH_NAME = frozenset({socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME)})


def is_dead_name(fault: BaseException) -> bool:
    return isinstance(fault, socket.gaierror) and fault.errno in _NO_SUCH_NAME


class Names(AbstractResolver):
    """The `resolve` setting first, then the given resolver or the system's."""

    def __init__(self, fixed: dict[str, str], resolver: AbstractResolver | None) -> None:
        self._fixed = {host.lower(): _fixed_address(host, text) for host, text in fixed.items()}
        self._resolver = resolver
        self._check: asyncio.Task[bool] | None = None
        self._down_until = 0.0

    def stand_in(self, host: str) -> tuple[str, int | None] | None:
        return self._fixed.get(host, self._fixed.get("*"))

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        if fixed := self.stand_in(host.rstrip(".")):
            found = [_result(host, fixed[0], fixed[1] or port)] if fixed[0] else []
        elif self._resolver:
            found = await self._resolver.resolve(host, port, family)
        else:
            found = await _ask_system(host, port)
        if not found:
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return found

    async def working(self) -> bool:
        """Whether a provider's own name resolves. Only a "no" is kept: a stale "yes" would bury a live site."""
        if time.monotonic() < self._down_until:
            return False
        if self._check is None or self._check.done():
            self._check = asyncio.create_task(self._ask_witnesses())
        return await asyncio.shield(self._check)

    async def _ask_witnesses(self) -> bool:
        for host in _WITNESSES:
            try:
                async with asyncio.timeout(_WITNESS_SECONDS):
                    await self.resolve(host, 443)
            except OSError:
                continue
            return True
        self._down_until = time.monotonic() + _DOWN_SECONDS
        return False

    async def close(self) -> None:
        if self._check:
            self._check.cancel()


class PublicNames(AbstractResolver):
    """Refuses a name if any of its addresses is private. The connector dials only what this returns."""

    def __init__(self, names: Names) -> None:
        self._names = names

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await self._names.resolve(host, port, family)
        for each in found:
            require_public(host, each["host"])
        return found

    async def close(self) -> None:
        """The names belong to the caller."""


def _fixed_address(host: str, text: str) -> tuple[str, int | None]:
    if text.lower() == "none":
        return "", None
    if literal(text.strip("[]")):
        return text.strip("[]"), None
    address, _, port = text.rpartition(":")
    if literal(address.strip("[]")) and port.isdecimal() and int(port) < 65536:
        return address.strip("[]"), int(port)
    # The value is not shown: it may be a key in the wrong place.
    raise UsageError(f"bad setting: resolve[{host!r}] must be an IP address, IP:PORT or none")


def _result(host: str, address: str, port: int) -> ResolveResult:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
    return ResolveResult(hostname=host, host=address, port=port, family=family, proto=0, flags=flags)


async def _ask_system(host: str, port: int) -> list[ResolveResult]:
    """A thread each: in a pool, a few names whose servers never answer would hold up all others, and exit."""
    answer: Future[list[ResolveResult]] = Future()
    answer.set_running_or_notify_cancel()

    def ask() -> None:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except UnicodeError:  # An empty or overlong label.
            answer.set_result([])
        except OSError as fault:
            answer.set_exception(fault)
        else:
            answer.set_result([_result(host, str(each[4][0]), port) for each in found])

    threading.Thread(target=ask, name="dns", daemon=True).start()
    return await asyncio.wrap_future(answer)
