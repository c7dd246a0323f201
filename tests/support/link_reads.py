"""Reads links as the recorder does, against a loopback server."""

from contextlib import asynccontextmanager

from tests.support.cache import MemoryMemo
from tokentrail.net.client import Http
from tokentrail.platforms.provider_chain import Reader
from tokentrail.platforms.routing import route


@asynccontextmanager
async def link_reader(server, *, cache=None, client=None, **overrides):
    """Gives `read(url)`. `client` holds arguments for the HTTP client; the rest are settings."""
    settings = server.settings(**overrides)
    async with Http(settings, **(client or {})) as http:
        reader = Reader(http, settings, cache or MemoryMemo())

        async def read(url, **options):
            return await reader.read(route(url), **options)

        yield read


async def read_link(server, url, **overrides):
    async with link_reader(server, **overrides) as read:
        return await read(url)
