"""Real replies of the token sources, through the real client."""

import asyncio
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.net.kit import KEY
from tests.sources.kit import URI, hint, serve, sources
from tests.sources.test_feeds import drain, send_frames
from tests.support.shared import shared_path
from tokentrail.model.errors import FaultError, OutageError
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.ops.doctor.probes import PROBE_MINT
from tokentrail.sources.mint_metadata import metadata_address
from tokentrail.sources.pools import mint_of_pool
from tokentrail.sources.witness_feeds import jupiter_recent, pumpportal

RESPONSES = shared_path("data/responses")
BONK = "DezXAZ8z7PnrnRJjz3wXBoRgixCa6xjnB7YaB1pPB263"
SOCIAL = ("website", "twitter", "telegram", "discord", "instagram", "tiktok")
JUPITER = ["recent-2026-08", "toptrending-5m-2026-08"]
TRACKER = ["token-pnut-website-only", "trending-one-item-2025-06", "doc-example-token-object-strictsocials"]
METAPLEX = ["metaplex-account-pump-token", "metaplex-account-usdc-empty-uri"]
FRAMES = {"create-pump": True, "create-bonk": True, "create-usdc-as-mint-no-uri": False, "migrate": False}
"""Whether each is a launch."""
ROUTES_NOT_CALLED = ["token-profiles-latest-2026-07", "token-boosts-latest-2026-07"]


def test_every_recorded_reply_has_a_case():
    folders = ("jupiter", "solanatracker", "dexscreener", "solana-rpc", "pumpportal")
    files = [path for folder in folders for path in (RESPONSES / folder).glob("*.json*")]
    here = Path(__file__).read_text()
    assert len(files) > len(folders)
    assert [path.name for path in files if path.stem not in here] == []


def recorded(name):
    return json.loads((RESPONSES / f"{name}.json").read_bytes())


def typed_links(row):
    return sorted((name, row[name].strip()) for name in SOCIAL if row.get(name, "").strip())


async def ask(server, name, *mints):
    async with Http(server.settings(solanatracker_key=KEY)) as http:
        source = next(each for each in sources(http).sources if each.name == name)
        return await asyncio.gather(*(source.lookup(hint(each)) for each in mints))


@pytest.mark.parametrize("name", JUPITER)
async def test_jupiter(server, name):
    rows = recorded(f"jupiter/{name}")
    serve(server, rows[::-1])
    for row, seed in zip(rows, await ask(server, "jupiter", *(row["id"] for row in rows)), strict=True):
        assert (seed.mint, seed.creator, sorted(seed.links)) == (row["id"], row.get("dev"), typed_links(row))
        assert (seed.created_at or seed.first_pool_at) <= datetime.fromisoformat(
            row["firstPool"]["createdAt"]
        )
    assert len(server.requests) == 1


async def test_jupiters_feed(server):
    rows = recorded("jupiter/recent-2026-08")
    server.reply("/jupiter/recent", rows)
    async with Http(server.settings()) as http:
        feed = jupiter_recent(http)
        seeds = [await anext(feed) for _ in rows]
    assert [each.mint for each in seeds] == [row["id"] for row in reversed(rows)]
    assert sum(each.complete for each in seeds) == 23


@pytest.mark.parametrize("name", TRACKER)
async def test_solana_tracker(server, name):
    found = recorded(f"solanatracker/{name}")
    found = found[0] if isinstance(found, list) else found
    token = found["token"]
    server.reply("/solanatracker/tokens/multi", {"tokens": {token["mint"]: found}})
    seed, unknown = await ask(server, "solanatracker", token["mint"], BONK)
    assert (seed.name, sorted(seed.links), unknown) == (token["name"].strip(), typed_links(token), None)
    assert seed.image.startswith("https://ipfs.io/ipfs/")
    creation = token.get("creation", {})
    assert seed.creator == creation.get("creator")
    assert (seed.created_at and seed.created_at.timestamp()) == creation.get("created_time")


async def test_solana_trackers_search(server):
    answer = recorded("solanatracker/doc-example-search")
    server.reply("/solanatracker/search", answer)
    async with Http(server.settings(solanatracker_key=KEY)) as http:
        at = datetime(2024, 10, 29, tzinfo=UTC)
        seeds = [each async for each in sources(http).launched_between(at, at)]
    assert {each.mint for each in seeds} == {row["mint"] for row in answer["data"]}
    assert (seeds[0].first_pool_at.timestamp(), seeds[0].complete) == (1730173895.419, False)


async def test_dexscreener(server):
    server.reply("/dexscreener/*", recorded("dexscreener/latest-dex-tokens-bonk-30-pairs"))
    [seed] = await ask(server, "dexscreener", BONK)
    assert [field for field, _ in sorted(seed.links)] == ["discord", "telegram", "twitter", "website"]
    pairs = recorded("dexscreener/tokens-v1-pairs-without-info")
    server.reply("/dexscreener/*", pairs)
    seeds = await ask(server, "dexscreener", *(each["baseToken"]["address"] for each in pairs))
    assert [(each.links, each.complete) for each in seeds] == [([], False)] * 2
    for body, status in (({"pairs": None}, 200), ([], 200), ("", 404)):
        server.reply("/dexscreener/*", body, status)
        assert await ask(server, "dexscreener", BONK) == [None]
    server.reply("/dexscreener/*", {"error": "busy"})
    with pytest.raises(FaultError):
        await ask(server, "dexscreener", BONK)


def test_metadata_addresses():
    for each in recorded("solana-rpc/metadata-pda-pairs"):
        assert metadata_address(each["mint"]) == each["metadata_pda"]


@pytest.mark.parametrize("name", METAPLEX)
async def test_metaplex_accounts(server, name):
    account = recorded(f"solana-rpc/{name}")
    facts, plain_mint = account["decoded"], recorded("solana-rpc/mint-spl-token-bonk")["result"]["value"]
    data = {"data": [account["data_base64"], "base64"]}
    serve(server, accounts={facts["mint"]: plain_mint, BONK: plain_mint, account["address"]: data})
    seed, without_metadata = await ask(server, "onchain", facts["mint"], BONK)
    assert (seed.name, seed.symbol, seed.uri or "") == (facts["name"], facts["symbol"], facts["uri"])
    assert (seed.creator, without_metadata) == (None, None)


async def test_token_2022_and_an_error_inside_a_200(server):
    pyusd = "2b1kV6DkPAnxd5ixfnxCpjxmKwqjjaYmCZfHsFu24GXo"
    serve(
        server, accounts={pyusd: recorded("solana-rpc/mint-token2022-with-metadata-pyusd")["result"]["value"]}
    )
    [seed] = await ask(server, "onchain", pyusd)
    assert (seed.symbol, seed.uri.rpartition("/")[2]) == ("PYUSD", "pyusd_metadata.json")
    server.reply("/solana_rpc", recorded("solana-rpc/error-inside-http-200"))
    with pytest.raises(OutageError, match="overloaded"):
        await ask(server, "onchain", pyusd)


@pytest.mark.parametrize("path", sorted(RESPONSES.glob("token-uri/*.json")), ids=lambda path: path.stem)
async def test_metadata_files(server, path):
    server.reply("/ipfs/*", path.read_bytes())
    async with Http(server.settings()) as http:
        (seed,) = (await sources(http).lookup(hint(uri=URI))).found
    file = json.loads(path.read_bytes())
    assert (seed.name, seed.image, sorted(seed.links)) == (file["name"], file["image"], typed_links(file))


async def test_the_pumpportal_stream(server):
    lines = (RESPONSES / "pumpportal/stream-9-minutes-2026-07.jsonl").read_text().splitlines()
    send_frames(server, [json.loads(line)["raw"] for line in lines])
    async with Http(server.settings()) as http:
        items, _ = await drain(pumpportal(http))
        seeds = [each for each in items if isinstance(each, TokenInput)]
        inline = await sources(http).lookup(next(each for each in seeds if each.uri.startswith("data:")))
    assert (len(items), len(seeds)) == (208, 188)
    assert all(each.uri and each.creator and each.seen_at and not each.complete for each in seeds)
    assert (inline.found[0].symbol, inline.found[0].launch_links) == ("TOKEN", True)


@pytest.mark.parametrize("name", FRAMES)
async def test_pumpportal_frames(server, name):
    frame = recorded(f"pumpportal/{name}")
    send_frames(server, [json.dumps(frame)])
    async with Http(server.settings()) as http:
        items, _ = await drain(pumpportal(http))
    launches = [(each.mint, each.creator, each.uri) for each in items if isinstance(each, TokenInput)]
    assert launches == ([(frame["mint"], frame["traderPublicKey"], frame["uri"])] if FRAMES[name] else [])


@pytest.mark.parametrize("name", ROUTES_NOT_CALLED)
async def test_another_of_dexscreeners_lists_is_not_read_as_pairs(server, name):
    rows = recorded(f"dexscreener/{name}")
    server.reply("/dexscreener/*", rows)
    listed = next(row["tokenAddress"] for row in rows if row["chainId"] == "solana")
    assert await ask(server, "dexscreener", listed) == [None]


async def test_doctor_asks_for_a_mint_that_exists(server):
    server.reply("/dexscreener/*", recorded("dexscreener/latest-dex-tokens-bonk-30-pairs"))
    [seed] = await ask(server, "dexscreener", PROBE_MINT)
    assert seed.name == "Bonk"


@pytest.mark.parametrize(
    ("file", "found"),
    [("pair_asked_in_lower_case", "Dc26VNVhXVSZXGmCR92yTMhQx6ZygLz5NLMv9zSyg6Fp"), ("pair_unknown", None)],
)
async def test_a_pool_in_lower_case(server, file, found):
    server.reply("/dexscreener/*", (RESPONSES / f"dexscreener-pairs/{file}.json").read_bytes())
    async with Http(server.settings()) as http:
        assert await mint_of_pool(http, "a7cj8yhxpkgpsgg31tagvqjgx7afrxntsmzszaxsyw3m") == found
    assert len(server.requests) == 1
