"""Faults that tools of this kind have shipped, tried from the token to the answer."""

import asyncio
import csv
import json
from io import BytesIO

import pyarrow.parquet as pq
from aiohttp import web
from msgspec.structs import replace
from PIL import Image

import tokentrail
from tests.support import command
from tests.support.recording import rig_on
from tests.support.stand_in import mint, x_post, x_user
from tokentrail.query.queries import Queries
from tokentrail.store.tables import CONTENTS, LINKS, TOKENS

ID = "1900000000000000123"
TWEET = f"https://x.com/cats/status/{ID}"


def test_a_host_that_ends_like_a_platform_s_is_a_website():
    assert tokentrail.route("https://moonbox.com/cat").source_type == "web_site"


async def test_two_domains_that_serve_one_challenge_are_gated_and_share_nothing(rig):
    head = '<title>Just a moment...</title><link rel="canonical" href="https://wall.example.org/">'
    rig.server.reply("/", f"<html><head>{head}</head>Enable JavaScript and cookies to continue</html>", 403)
    for name in ("cat", "dog"):
        await rig.add(name, website=f"http://{name}.com/")
    pages = await rig.store.find(CONTENTS, {})
    assert {each.key: each.data["pattern"] for each in pages} == {
        "https://cat.com/": "P5",
        "https://dog.com/": "P5",
    }
    assert [each.mint for each in (await Queries(rig.store).who("cat.com")).tokens] == [mint("cat")]


async def test_a_slow_endless_video_stops_at_the_deadline(tmp_path):
    async def video(request):
        reply = web.StreamResponse(headers={"Content-Type": "video/mp4"})
        await reply.prepare(request)
        while True:
            await reply.write(b"\0" * 100)
            await asyncio.sleep(0.02)

    async with rig_on(tmp_path / "trail.db", request_timeout=0.3) as rig:
        rig.server.handle("/", video)
        (entry,) = await rig.add("a", website="http://cat.com/")
    assert entry.status == "error" and "timed out" in entry.reason


async def test_a_long_id_is_the_same_text_in_every_format(tmp_path):
    db = tmp_path / "trail.db"
    async with rig_on(db) as rig:
        rig.stand_in.posts[ID] = x_post(ID, x_user("cats", ID))
        await rig.add("a", twitter=TWEET)
    files = [tmp_path / f"contents.{extension}" for extension in ("jsonl", "csv", "parquet")]
    for file in files:
        command.tokentrail("export", "contents", "-o", file, "--db", db)
    rows = [
        json.loads(files[0].read_text()),
        *csv.DictReader(files[1].read_text("utf-8-sig").splitlines()),
        *pq.read_table(files[2]).to_pylist(),
    ]
    assert [(row["key"], row["creator"]) for row in rows] == [(f"x:{ID}", f"x:{ID}")] * 3


async def test_twenty_tokens_on_one_new_post_have_one_first(rig):
    rig.stand_in.delay = 0.05
    seeds = [rig.seed(n, twitter=TWEET) for n in range(20)]
    await rig.record(*(replace(seed, created_at=seeds[0].created_at) for seed in seeds))
    assert (rig.stand_in.calls("/fxtwitter"), await rig.store.count(CONTENTS, {})) == (1, 1)
    assert await rig.store.count(LINKS, {"type": "content"}) == 20
    assert [each.rank for each in (await Queries(rig.store).who(TWEET)).tokens] == [*range(1, 21)]


async def test_an_image_hash_with_its_top_bit_set_is_kept_and_found(rig):
    picture = BytesIO()
    Image.radial_gradient("L").save(picture, "PNG")
    rig.server.reply("/cat.png", picture.getvalue(), content_type="image/png")
    await rig.record(replace(rig.seed("a"), image="http://cat.com/cat.png"))
    _, perceptual = (await rig.store.get(TOKENS, mint("a"))).fingerprints
    assert int(perceptual.rpartition(":")[2], 16) > 2**63
    assert [each.mint for each in (await Queries(rig.store).who(perceptual)).tokens] == [mint("a")]
