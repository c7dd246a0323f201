import asyncio
import base64
import json
import random
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec
import pytest
from aiohttp import web

from tests.net.kit import KEY
from tests.sources.kit import (
    CID,
    URI,
    asked,
    damaged,
    hint,
    metaplex_bytes,
    mint,
    on_pump,
    pair,
    raw_account,
    serve,
    sources,
    token2022,
)
from tokentrail.model.errors import (
    DeferredError,
    FaultError,
    InputError,
    NotArchivedError,
    NotFoundError,
    OutageError,
    ReadError,
    RefusedAddressError,
    UsageError,
)
from tokentrail.model.times import now
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.sources.mint_metadata import metadata_address

MINT = mint()
BORN = datetime(2026, 3, 1, tzinfo=UTC)
BARE_ROW = {"id": MINT, "name": "Cat", "dev": mint(1), "createdAt": "2026-03-01T00:00:00Z"}
SITE = [("website", "https://cat.example.com")]
FILE = {"name": "Cat in a file", "description": "Meow", "website": SITE[0][1]}
PROFILE = pair(MINT, websites=[{"url": SITE[0][1], "label": "Website"}])


async def lookup(server, given=None, **settings):
    async with Http(server.settings(**settings)) as http:
        return await first_answer(sources(http), given or hint())


async def first_answer(token_sources, given):
    """The answer with the token's links. The failure is raised if there is none."""
    result = await token_sources.lookup(given)
    found = next((each for each in result.found if each.complete), None)
    if found is None and result.failure:
        raise result.failure
    return found


async def test_a_live_launch_reads_its_uri_and_nothing_else(server):
    server.reply(f"/ipfs/{CID}", FILE)
    async with Http(server.settings()) as http:
        token_sources = sources(http)
        hints = [hint(mint(n), uri=URI, name="Cat", seen_at=BORN) for n in range(5)]
        answers = await asyncio.gather(*(first_answer(token_sources, each) for each in hints))
    assert [each.mint for each in answers] == [each.mint for each in hints]
    answer = answers[0]
    assert (answer.name, answer.description, answer.links) == ("Cat", "Meow", SITE)
    assert answer.complete and answer.launch_links and asked(server) == ["ipfs"]


async def test_links_from_an_index_do_not_spare_the_metadata(server):
    serve(server, [BARE_ROW | {"website": SITE[0][1]}], {MINT: token2022(URI)} | on_pump(MINT))
    server.reply(f"/ipfs/{CID}", FILE)
    async with Http(server.settings()) as http:
        file, index, _ = (await sources(http).lookup(hint())).found
    assert (file.description, file.launch_links, index.links, index.launch_links) == (
        "Meow",
        True,
        SITE,
        False,
    )
    assert index.read_at > BORN and asked(server) == ["jupiter", "solana_rpc", "ipfs"]


@pytest.mark.parametrize(
    "account",
    [
        {MINT: token2022(URI, updateAuthority=mint(1))},
        {metadata_address(MINT): raw_account(metaplex_bytes(URI) + bytes(3) + b"\0\1")},
        {metadata_address(MINT): raw_account(metaplex_bytes(URI) + b"\0\0\1\1\0\0\0" + bytes(35) + b"\1")},
    ],
)
async def test_a_uri_that_its_owner_can_change_need_not_be_that_of_launch(server, account):
    serve(server, [BARE_ROW], account | on_pump(MINT))
    server.reply(f"/ipfs/{CID}", FILE)
    found = await lookup(server)
    assert (found.links, found.launch_links) == (SITE, False)


@pytest.mark.parametrize(
    "account", [{MINT: token2022(URI)}, {metadata_address(MINT): raw_account(metaplex_bytes(URI))}]
)
async def test_launch_metadata_ends_the_search_even_without_links(server, account):
    serve(server, [BARE_ROW], account | on_pump(MINT), [PROFILE])
    server.reply(f"/ipfs/{CID}", {"description": "Meow", "twitter": "", "website": "null"})
    answer = await lookup(server)
    assert (answer.symbol, answer.uri) == ("CAT", URI)
    assert (answer.links, answer.complete, answer.launch_links) == ([], True, True)
    assert asked(server) == ["jupiter", "solana_rpc", "ipfs"]


async def test_links_on_the_mint_come_beside_those_of_its_file(server):
    serve(server, [BARE_ROW], {MINT: token2022(URI, additionalMetadata=[["twitter", "x.com/cat"]])})
    server.reply(f"/ipfs/{CID}", FILE)
    async with Http(server.settings()) as http:
        file, on_mint, _ = (await sources(http).lookup(hint())).found
    assert (file.links, on_mint.links, on_mint.launch_links) == (SITE, [("twitter", "x.com/cat")], False)


async def test_a_token_that_solana_tracker_cannot_date_is_dated_by_jupiter(server):
    serve(server, [BARE_ROW])
    token = {"mint": MINT, "website": SITE[0][1], "createdAt": 0}
    server.reply("/solanatracker/tokens/multi", {"tokens": {MINT: {"token": token}}})
    server.reply("/solanatracker/search", {"data": [token], "hasMore": False})
    async with Http(server.settings(solanatracker_key=KEY, rate_limits={"*": "off"})) as http:
        (listed,) = [each async for each in sources(http).launched_between(BORN, now())]
        found = (await sources(http).lookup(listed)).found
    assert (listed.complete, listed.seen_at) == (False, None)
    assert (found[0].links, found[1].created_at) == (SITE, BORN)


async def test_solana_trackers_details_give_the_creation_and_its_row_the_pool(server):
    details = {"creator": mint(1), "time": BORN.timestamp()}
    row = {"mint": MINT, "deployer": mint(2), "createdAt": 1780000000000, "tokenDetails": details}
    server.reply("/solanatracker/search", {"data": [row], "hasMore": False})
    async with Http(server.settings(solanatracker_key=KEY)) as http:
        (listed,) = [each async for each in sources(http).launched_between(BORN, now())]
    assert (listed.creator, listed.created_at, listed.first_pool_at.timestamp()) == (
        mint(1),
        BORN,
        1780000000,
    )


async def test_a_lookup_never_passes_for_a_launch_time(server):
    serve(server, pairs=[PROFILE | {"pairCreatedAt": 1780000000000}])
    answer = await lookup(server)
    assert (answer.source, answer.links, answer.created_at, answer.seen_at) == (
        "dexscreener",
        SITE,
        None,
        None,
    )


async def test_unknown_and_link_less_need_everyones_word(server):
    serve(server)
    assert await lookup(server) is None
    serve(server, [BARE_ROW])
    answer = await lookup(server)
    assert (answer.links, answer.complete, answer.launch_links) == ([], True, False)


@pytest.mark.parametrize("status", [403, 429, 500, 503])
@pytest.mark.parametrize("path", ["/solana_rpc", "/ipfs/*", "/dexscreener/tokens/v1/solana/*"])
async def test_a_token_is_not_link_less_because_a_source_is_down(server, path, status):
    serve(server, [BARE_ROW], {MINT: token2022(URI if "ipfs" in path else "")})
    server.reply(path, "no", status)
    with pytest.raises(ReadError, match=str(status)) as raised:
        await lookup(server)
    assert not raised.value.final


async def test_a_missing_file_is_believed_only_of_an_older_token(server):
    serve(server, accounts={MINT: token2022("http://files.example.com/cat.json")})
    with pytest.raises(FaultError, match="404"):
        await lookup(server, hint(seen_at=now()))
    with pytest.raises(NotFoundError, match="404"):
        await lookup(server, hint(seen_at=now() - timedelta(days=1)))


async def test_a_private_uri_is_not_read(server):
    serve(server, [BARE_ROW])
    with pytest.raises(RefusedAddressError):
        await lookup(server, hint(uri=f"{server.url}/secret", seen_at=now()), allow_private=False)
    assert "secret" not in asked(server)


async def test_an_index_that_sends_garbage_is_not_healthy(server):
    serve(server)
    server.reply("/jupiter/search", "<html>")
    async with Http(server.settings()) as http:
        assert (await sources(http).lookup(hint())).failure
        assert (http.health()["jupiter"].failures, http.health()["dexscreener"].failures) == (1, 0)


async def test_no_network_is_one_line_and_no_attempt(server):
    with pytest.raises(OutageError, match="cannot reach jupiter") as raised:
        await lookup(server, endpoints={}, resolve={"*": "none"})
    assert "\n" not in str(raised.value)


async def test_a_bad_mint_costs_no_call(server):
    with pytest.raises(InputError, match="not a mint"):
        await lookup(server, hint("../../admin"))
    assert server.requests == []


async def test_a_rate_limit_is_waited_for_only_when_nobody_else_can_answer(server):
    dated = TokenInput(mint=hint().mint, source="feed", seen_at=now())
    serve(server, [BARE_ROW | {"website": SITE[0][1]}], pairs=[PROFILE])
    async with Http(server.settings(rate_limits={"*": "off", "jupiter": "1/4s"})) as http:
        token_sources = sources(http)
        assert [(await first_answer(token_sources, dated)).source for _ in range(2)] == [
            "jupiter",
            "dexscreener",
        ]
    serve(server, [BARE_ROW | {"website": SITE[0][1]}])
    async with Http(server.settings(rate_limits={"*": "off", "jupiter": "1/300ms"})) as http:
        token_sources = sources(http)
        assert [(await first_answer(token_sources, dated)).source for _ in range(2)] == ["jupiter", "jupiter"]
    async with Http(server.settings(rate_limits={"*": "off", "jupiter": "1/1h"})) as http:
        await first_answer(sources(http), dated)
        with pytest.raises(DeferredError):
            await first_answer(sources(http), dated)


async def test_a_mint_with_no_time_waits_for_the_only_source_that_dates_it(server):
    serve(server, [BARE_ROW | {"website": SITE[0][1]}], pairs=[PROFILE])
    async with Http(server.settings(rate_limits={"*": "off", "jupiter": "1/1h"})) as http:
        await first_answer(sources(http), hint())
        with pytest.raises(DeferredError):
            await first_answer(sources(http), hint())


async def test_lookups_are_batched_and_replay_one_by_one(server, tmp_path):
    mints = [mint(n) for n in range(120)]

    def inline(number):
        return "data:application/json;base64," + base64.b64encode(b'{"x": "@cat%d"}' % number).decode()

    rows = [{"id": each, "name": each, "createdAt": 1780000000} for each in mints]
    serve(server, rows, {each: token2022(inline(n)) for n, each in enumerate(mints[:100])})
    async with Http(server.settings(archive=str(tmp_path))) as http:
        token_sources = sources(http)
        live = await asyncio.gather(*(first_answer(token_sources, hint(each)) for each in mints))
    assert [each.links for each in live] == [[("twitter", f"@cat{n}")] for n in range(100)] + [[]] * 20
    assert asked(server).count("jupiter") == 2 and len(server.requests) < 10
    async with Http(server.settings(replay=[str(tmp_path)])) as http:
        replayed = [await first_answer(sources(http), hint(each)) for each in mints[::-1]]
        assert [(each.name, each.links) for each in replayed] == [
            (each.name, each.links) for each in live[::-1]
        ]
        with pytest.raises(NotArchivedError):
            await first_answer(sources(http), hint(mint(999)))


async def test_nested_links_are_all_found(server):
    file = {
        "external_url": "a.example.com",
        "extensions": {"Telegram": "t.me/cat", "socials": [{"platform": "x", "url": "@cat"}]},
        "properties": {"files": [{"uri": "no.example.com"}], "links": {"discordUrl": "discord.gg/cat"}},
        "createdOn": "https://pump.fun",
        "launchedWith": "https://tool.example.com",
        "image": "https://cdn.example.com/cat",
        "art": "https://cdn.example.com/cat.png",
        "community": {"tgann": "https://t.me/catnews"},
    }
    server.reply("/cat.json", b"\xef\xbb\xbf" + json.dumps(file).encode())
    answer = await lookup(server, hint(uri="http://files.example.com/cat.json"))
    assert dict(answer.links) == {
        "website": "a.example.com",
        "telegram": "t.me/cat",
        "twitter": "@cat",
        "discord": "discord.gg/cat",
        "other": "https://t.me/catnews",
    }
    assert len(answer.links) == 5


async def test_current_links_need_a_profile_of_that_very_token(server):
    quoted = pair(mint(2), socials=[{"url": "x.com/dog"}]) | {"quoteToken": {"address": mint(1)}}
    serve(server, pairs=[PROFILE, quoted, pair(mint(1)), pair(mint(3), websites=[])])
    async with Http(server.settings()) as http:
        found = await asyncio.gather(*map(sources(http).current_links, [MINT, mint(1), mint(3), mint(4)]))
    assert [each and each.links for each in found] == [SITE, None, [], None]
    assert len(server.requests) == 1


@pytest.mark.parametrize("by", ["cursor", "page"])
async def test_launches_are_listed_page_by_page(server, by):
    async def search(request):
        number = int(request.query.get(by, 1))
        more = {"nextCursor": str(number + 1), "hasMore": number < 3} if by == "cursor" else {"pages": 3}
        return web.json_response({"data": [{"mint": mint(number), "createdAt": 0}], **more})

    server.handle("/solanatracker/search", search)
    async with Http(server.settings(solanatracker_key=KEY)) as http:
        answers = [each async for each in sources(http).launched_between(BORN, BORN + timedelta(seconds=1))]
        sent = server.requests[0]
        server.reply("/solanatracker/search", {"data": [{"mint": MINT}], "hasMore": True})
        with pytest.raises(FaultError, match="same page"):
            [each async for each in sources(http).launched_between(BORN, BORN)]
    assert [(each.mint, each.created_at, each.complete) for each in answers] == [
        (mint(n), None, False) for n in (1, 2, 3)
    ]
    assert (sent.query["maxCreatedAt"], sent.headers["x-api-key"]) == ("1772323201000", KEY)
    async with Http(server.settings()) as http:
        with pytest.raises(UsageError, match="SOLANATRACKER_KEY"):
            await anext(sources(http).launched_between(BORN, BORN))


async def test_damaged_replies_give_a_storable_answer_or_a_read_error(server):
    rng, kinds = random.Random(7), set()
    token = {"mint": MINT, "uri": URI, "image": "x", "creation": {"created_time": 1}, "strictSocials": {}}
    async with Http(server.settings(solanatracker_key=KEY)) as http:
        for _ in range(80):
            data = bytearray(metaplex_bytes(URI))
            data[rng.choice([0, 65, 68, 101, 115, 130])] = rng.randrange(256)
            accounts = [rng.choice([None, token2022(URI, additionalMetadata=[["a", "b"]])])]
            accounts += [raw_account(data[: rng.choice([0, 66, 200, 999, 999])]), *on_pump(MINT).values()]
            for path, body in {
                "/solanatracker/tokens/multi": {"tokens": {MINT: {"token": token}}},
                "/jupiter/search": [BARE_ROW | {"firstPool": {"createdAt": 1}, "twitter": ""}],
                "/solana_rpc": {"result": {"value": accounts}},
                "/ipfs/*": FILE | {"extensions": {"links": [{"type": "x", "url": "@a"}]}},
                "/dexscreener/*": [PROFILE],
            }.items():
                server.reply(path, json.dumps(damaged(body, rng)))
            token_sources = sources(http)
            asks = [
                first_answer(token_sources, hint()),
                *(source.lookup(hint()) for source in token_sources.sources),
            ]
            for found in await asyncio.gather(*asks, return_exceptions=True):
                kinds.add(type(found))
                if isinstance(found, TokenInput):
                    assert msgspec.json.decode(msgspec.json.encode(found), type=TokenInput) == found
                else:
                    assert found is None or isinstance(found, ReadError), repr(found)
    assert {TokenInput, FaultError, type(None)} <= kinds


async def test_half_an_emoji_or_a_nan_loses_no_token_and_no_batch(server):
    odd = {"name": "Cat \ud83d", "twitter": "x.com/cat", "price": float("nan")}
    serve(server, [{"id": mint(1)} | odd, {"id": mint(2), "name": "Dog", "twitter": "x.com/dog"}])
    server.reply("/ipfs/*", odd)
    async with Http(server.settings()) as http:
        answers = await asyncio.gather(
            *map(partial(first_answer, sources(http)), (hint(mint(1)), hint(mint(2)), hint(uri=URI)))
        )
    assert [(each.source, each.name, each.links[0][1]) for each in answers] == [
        ("jupiter", "Cat ?", "x.com/cat"),
        ("jupiter", "Dog", "x.com/dog"),
        ("metadata", "Cat ?", "x.com/cat"),
    ]


async def test_the_limits_of_a_metadata_file(server):
    serve(server)
    server.reply("/ipfs/*", {"description": "a" * 20_000, "links": [f"cat{n}.com" for n in range(99)]})
    async with Http(server.settings()) as http:
        answer = await first_answer(sources(http), hint(uri=URI))
        assert (len(answer.description), len(answer.links)) == (10_000, 64)
        server.reply("/ipfs/*", {"description": "a" * 1_000_000, "twitter": "x.com/cat"})
        with pytest.raises(FaultError, match="at most 1 MB"):
            await first_answer(sources(http), hint(uri=URI))
