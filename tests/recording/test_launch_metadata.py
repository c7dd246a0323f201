"""Launch metadata is always read, is unknown until then, and dates the links that it holds."""

from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.sources.kit import CID, URI, on_pump, serve, token2022
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.api.recording import record_with
from tokentrail.app import open_store
from tokentrail.model.retries import WHEN_DUE
from tokentrail.model.revision import rewind
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority, metadata_state
from tokentrail.service.input_handler import InputHandler
from tokentrail.settings import Settings
from tokentrail.store.tables import CHANGES, ENTRIES, PENDING_LOOKUPS, TOKENS

CASES = Path(__file__).parents[1] / "fixtures" / "metadata"
MINT = mint("a")
OWN_URI = "http://files.example.com/cat.json"
TIKTOK = "https://www.tiktok.com/@cats"
FILE = {"description": "Meow", "website": TIKTOK, "telegram": "https://t.me/cats"}


@pytest.fixture
async def rig(tmp_path):
    async with rig_on(tmp_path / "db", image_bytes_per_day=0) as made:
        serve(made.server)
        made.server.reply(f"/ipfs/{CID}", FILE)
        yield made


def frame(rig, uri=URI):
    return TokenInput(mint=MINT, source="pumpportal", name="Cat", uri=uri, seen_at=rig.clock())


def jupiter_row(rig):
    at = rig.clock()
    links = [("tiktok", TIKTOK)]
    return TokenInput(mint=MINT, source="jupiter", created_at=at, seen_at=at, links=links, complete=True)


async def launch(rig, token_input):
    await InputHandler(rig.app.context).launch(token_input)


async def look_up(rig):
    """What the service does for a look-up that is due."""
    return await rig.recorder.fresh(TokenInput(mint=MINT, source="lookup"), Priority.LAUNCH, WHEN_DUE)


async def timings(rig):
    return {entry.field: entry.timing for entry in await rig.entries("a")}


async def test_a_launch_is_stored_before_its_metadata_and_says_so_as_of_then(rig):
    await launch(rig, frame(rig))
    stored_at = rig.clock()
    assert rig.server.requests == []
    await look_up(rig)
    token = await rig.store.get(TOKENS, MINT)
    then = rewind(token, stored_at)
    assert (metadata_state(then), then.recorded, then.description) == ("unread", False, None)
    assert (metadata_state(token), token.recorded, token.description) == ("read", True, "Meow")
    assert await rig.store.count(PENDING_LOOKUPS, {}) == await rig.store.count(CHANGES, {}) == 0


@pytest.mark.parametrize("order", ["index alone", "index first", "frame first"])
async def test_an_index_neither_hides_the_metadata_nor_adds_a_link_under_its_own_key(rig, order):
    serve(rig.server, accounts={MINT: token2022(URI)})
    inputs = {
        "index alone": [jupiter_row],
        "index first": [jupiter_row, frame],
        "frame first": [frame, jupiter_row],
    }
    for make in inputs[order]:
        await launch(rig, make(rig))
        await look_up(rig)
    assert (await rig.store.get(TOKENS, MINT)).description == "Meow"
    assert await timings(rig) == {"website": "launch", "telegram": "launch"}
    assert await rig.store.count(CHANGES, {"kind": "link_added"}) == 0


async def test_a_files_row_with_a_uri_gains_the_links_of_launch(rig):
    links = [("telegram", "t.me/cats"), ("twitter", "x.com/cats")]
    created_at = rig.clock() - timedelta(days=9)
    await rig.record(
        TokenInput(mint=MINT, source="file", uri=URI, created_at=created_at, links=links, complete=True)
    )
    assert await timings(rig) == {"telegram": "launch", "twitter": "added", "website": "launch"}


@pytest.mark.parametrize("status", [403, 500, 503])
async def test_days_of_gateway_refusals_lose_no_token(rig, status):
    rig.server.reply(f"/ipfs/{CID}", "no", status)
    await launch(rig, frame(rig))
    for _ in range(16):
        assert (await look_up(rig)).state == "waiting"
        rig.clock.advance(hours=3)
    token = await rig.store.get(TOKENS, MINT)
    assert (metadata_state(token), token.recorded) == ("unread", False)
    rig.server.reply(f"/ipfs/{CID}", FILE)
    assert (await look_up(rig)).new
    assert await timings(rig) == {"website": "launch", "telegram": "launch"}


async def test_an_index_stands_in_while_the_metadata_is_unread(rig):
    rig.server.reply(f"/ipfs/{CID}", "no", 403)
    serve(rig.server, [{"id": MINT, "tiktok": TIKTOK}])
    summary = await rig.record(replace(frame(rig), source="file"))
    assert (summary.tokens, summary.unread_metadata, summary.waiting) == (1, 1, {})
    assert metadata_state(await rig.store.get(TOKENS, MINT)) == "unread"
    assert await rig.store.count(PENDING_LOOKUPS, {}) == 1


@pytest.mark.parametrize(
    ("curve", "timing"),
    [(on_pump(MINT), "launch"), ({}, "undated"), (on_pump(MINT, owner="1" * 32), "undated")],
    ids=["pump.fun", "no curve", "lamports sent to the curve's address"],
)
async def test_a_frozen_uri_is_that_of_launch_only_on_pump_fun(rig, curve, timing):
    serve(rig.server, [{"id": MINT, "createdAt": "2026-03-01T00:00:00Z"}], {MINT: token2022(URI)} | curve)
    await rig.record(TokenInput(mint=MINT, source="file"))
    assert await timings(rig) == {"website": timing, "telegram": timing}


async def test_the_launchs_own_uri_shows_which_links_a_later_uri_added(rig):
    born, first = rig.clock() - timedelta(days=9), "Qm" + "c" * 44
    serve(rig.server, [{"id": MINT, "createdAt": born.isoformat()}], {MINT: token2022(URI)})
    rig.server.reply(f"/ipfs/{first}", {"name": "Cat", "website": TIKTOK})
    await rig.record(TokenInput(mint=MINT, source="file"))
    await rig.record(
        TokenInput(mint=MINT, source="chain", from_chain=True, created_at=born, uri=f"ipfs://{first}")
    )
    assert await timings(rig) == {"website": "launch", "telegram": "added"}


async def test_a_token_without_metadata_says_so(rig):
    serve(rig.server, accounts={MINT: token2022("")})
    await rig.record(TokenInput(mint=MINT, source="file"))
    token = await rig.store.get(TOKENS, MINT)
    assert (metadata_state(token), token.recorded) == ("none", True)


@pytest.mark.parametrize(
    ("uri", "fails_at_launch", "seconds", "timing"),
    [
        (OWN_URI, False, 100, "launch"),
        (OWN_URI, 500, 100, "launch"),
        (OWN_URI, 500, 900, "added"),
        (OWN_URI, 429, 900, "added"),
        (f"http://files.example.com/ipfs/Qm{'b' * 44}", 500, 900, "added"),
        (OWN_URI, False, 900, "undated"),
        (f"http://files.example.com/ipfs/Qm{'b' * 44}", False, 900, "undated"),
    ],
)
async def test_a_creators_own_host_proves_a_link_only_at_launch(rig, uri, fails_at_launch, seconds, timing):
    from aiohttp import web

    async def own_host(request):
        return web.json_response(FILE) if request.host == "files.example.com" else web.Response(status=404)

    path = uri.removeprefix("http://files.example.com")
    await launch(rig, frame(rig, uri))
    if fails_at_launch:
        rig.server.reply(path, "no", fails_at_launch, headers={"Retry-After": "0"})
        await look_up(rig)
    rig.clock.advance(seconds=seconds)
    rig.server.handle(path, own_host)
    before = rig.clock()
    await look_up(rig)
    assert set((await timings(rig)).values()) == {timing}
    assert all((entry.declared_at > before) == (timing != "launch") for entry in await rig.entries("a"))


@pytest.mark.parametrize(
    ("case", "links"),
    [
        # These archives do not hold the curve, so only the row that brings its `uri` is dated.
        ("metadata-a", ["undated"] * 2),
        ("metadata-b", ["undated"] * 2),
        ("links-dropped-c", ["undated"] * 3),
        ("links-dropped-d", ["undated"] * 2),
        ("uri-unread-a", ["launch"] * 2),
    ],
)
async def test_metadata_is_read_wherever_it_lies_and_whatever_its_keys(tmp_path, case, links):
    settings = Settings(db=str(tmp_path / "db"), replay=[str(CASES / f"{case}.warc")])
    (file,) = (path for path in CASES.glob(f"{case}.*") if path.suffix != ".warc")
    await record_with(settings, (), file)
    async with open_store(settings) as store:
        assert [entry.timing for entry in await store.find(ENTRIES, {})] == links


async def test_broken_metadata_is_reported_and_is_not_no_links(tmp_path):
    settings = Settings(db=str(tmp_path / "db"), replay=[str(CASES / "metadata-c.warc")])
    summary = await record_with(settings, (), CASES / "metadata-c.txt")
    assert (summary.tokens, ["JSON" in reason for reason in summary.waiting.values()]) == (0, [True])
