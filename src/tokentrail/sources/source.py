"""What the chain asks of a token source."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol

from msgspec.structs import replace

from tokentrail.model.errors import ReadError
from tokentrail.model.token_input import TokenInput
from tokentrail.net.batcher import Batcher
from tokentrail.net.client import Http
from tokentrail.net.messages import Service


class Source(Protocol):
    name: ClassVar[str]
    service: ClassVar[Service]

    async def lookup(self, hint: TokenInput) -> TokenInput | None:
        """What this source alone says. None if it does not know the mint; a ReadError if it cannot tell."""


class BatchedSource(ABC):
    name: ClassVar[str]
    service: ClassVar[Service]
    batch_size: ClassVar[int]

    def __init__(self, http: Http) -> None:
        self.http = http
        self._batcher = Batcher(self.fetch_many, size=self.batch_size, http=http)

    async def lookup(self, hint: TokenInput) -> TokenInput | None:
        found = await self._batcher.get(hint.mint)
        return found and replace(found)

    @abstractmethod
    async def fetch_many(self, mints: list[str]) -> Mapping[str, TokenInput | ReadError]:
        """By mint. It may hold others than were asked for."""
