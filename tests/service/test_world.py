"""The made-up world must satisfy every provider, or a run against it proves little."""

import pytest

from tests.support.cache import MemoryMemo
from tests.support.loopback import Loopback
from tests.support.stand_in import mint
from tests.support.world import LINKS, PAID, World, link
from tokentrail.model.errors import ReadError
from tokentrail.model.reading import Moved
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.platforms.provider_chain import Reader
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.platforms.routing import route
from tokentrail.sources.token_sources import TokenSources

MORE = [
    "https://www.youtube.com/channel/UC0000000000000{}",
    "https://x.com/i/user/{}",
    "https://github.com/cat{}",
]


async def test_every_provider_and_source_reads_it():
    async with Loopback() as server:
        server.handle("/*", World(is_gone=lambda id: "770000002" in id).answer)
        settings = server.settings(**PAID, ipfs_gateways=[f"{server.url}/ipfs-1"])
        async with Http(settings) as http:
            reader = Reader(http, settings, MemoryMemo())
            routes = [
                [route(link(form, n).replace("https", "http")) for n in (1, 2)] for form in [*LINKS, *MORE]
            ]
            for platform in PLATFORMS:
                for provider in reader.providers(platform):
                    own = [two for two in routes if two[0].platform == platform]
                    own = [two for two in own if provider.reads(two[0])]
                    assert own, provider.name
                    for there, gone in own:
                        assert (await provider.read(there)).status == "ok", (provider.name, there)
                        if platform != "web":
                            with pytest.raises(ReadError):
                                await provider.read(gone)
            assert isinstance(await reader.read(route("http://bit.ly/cats")), Moved)
            sources, hint = (
                TokenSources(http, settings, MemoryMemo()),
                TokenInput(mint=mint("any"), source="test"),
            )
            assert all([await source.lookup(hint) for source in sources.sources])
