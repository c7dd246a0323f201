"""Where the client's requests go: to the network, to an archive, or nowhere."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tokentrail.model.errors import DeferredError, ReadError

if TYPE_CHECKING:
    from aiohttp import ClientWebSocketResponse

    from tokentrail.net.archive import Archive
    from tokentrail.net.endpoints import Hop
    from tokentrail.net.messages import Reply, Request, Service


class Sender:
    """This one is offline. `LiveSender` and `Replay` override what they can do."""

    archive: Archive | None = None
    replaying = False

    async def send(self, request: Request, hop: Hop, seconds: float, *, first: bool) -> Reply | ReadError:
        """What came of the hop. Raises when it was never sent."""
        raise DeferredError("not read yet: offline")

    async def open_websocket(self, service: Service, hop: Hop) -> ClientWebSocketResponse:
        raise DeferredError("no live feed: offline")

    def unusable(self, service: Service) -> str | None:
        """Why the service cannot be called now, if it cannot."""
        return None

    async def pause(self, service: Service | None, host: str, seconds: float) -> float | None:
        """After a 429. Gives the seconds that are worth waiting before another try."""
        return None

    async def stop(self, service: Service, reason: str, seconds: float) -> None:
        """The service is out of credit or quota: no call for that long."""

    async def close(self) -> None:
        """Ends its connections and files."""
