"""What a look-up asks of a token source."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol

from msgspec.structs import replace

from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.net.lookup_batcher import LookupBatcher
from tokentrail.net.messages import Service


class Source(Protocol):
    name: ClassVar[str]
    service: ClassVar[Service]

    async def lookup(self, token_input: TokenInput) -> TokenInput | None:
        """What this source alone says. None if it does not know the mint; a ReadError if it cannot tell."""


class BatchedSource(ABC):
    name: ClassVar[str]
    service: ClassVar[Service]
    batch_size: ClassVar[int]

    def __init__(self, http: Http) -> None:
        self.http = http
        self._batcher = LookupBatcher(self.read_batch, size=self.batch_size, http=http)

    async def lookup(self, token_input: TokenInput) -> TokenInput | None:
        found = await self._batcher.get(token_input.mint)
        return found and replace(found)

    async def read_batch(self, mints: list[str]) -> Mapping[str, TokenInput]:
        """As `fetch_many`. A reply that cannot be parsed counts against the service's health."""
        with self.http.reading(self.service, mints[0]):
            return await self.fetch_many(mints)

    @abstractmethod
    async def fetch_many(self, mints: list[str]) -> Mapping[str, TokenInput]:
        """By mint. It may hold others than were asked for."""
