import asyncio
import hashlib
import io
import random

import pytest
from msgspec.structs import replace
from PIL import Image

from tests.sources.kit import CID, URI, asked
from tokentrail.model.content_ids import cid_of
from tokentrail.model.errors import FaultError, NotFoundError, OutageError, RefusedAddressError
from tokentrail.net.client import Http
from tokentrail.sources import ipfs
from tokentrail.sources.image_hashes import fingerprint
from tokentrail.sources.ipfs import fetch_file
from tokentrail.sources.uri_metadata import MetadataFiles

V1 = "bafkrei" + "a" * 52


@pytest.mark.parametrize(
    ("url", "cid"),
    [
        *(
            (each, CID)
            for each in (CID, URI, f"ipfs://{CID}", f"ipfs://ipfs/{CID}/", f"/ipfs/{CID}", f" {URI}?w=1")
        ),
        (f"https://{V1}.ipfs.example.com/", V1),
        (f"https://{V1}.ipfs.example.com/1.json", f"{V1}/1.json"),
        *(
            (each, None)
            for each in ("", f"https://cat.example.com/{CID}", f"{URI}/../../api", f"{URI}/%2e%2E/x")
        ),
    ],
)
def test_cids(url, cid):
    assert cid_of(url) == cid


def gateways(server):
    return server.settings(ipfs_gateways=[f"{server.url}/one/ipfs/", f"{server.url}/two"])


async def test_gateways_are_tried_in_order_then_the_files_own_host(server):
    server.reply("/one/*", "", 429)
    server.reply(f"/ipfs/{CID}", "own")
    async with Http(gateways(server)) as http:
        assert (await fetch_file(http, f"http://pins.example.com/ipfs/{CID}")).body == b"own"
        with pytest.raises(OutageError, match="no IPFS gateway"):
            await fetch_file(http, URI)
    assert asked(server) == ["one", "two", "ipfs", "two"]
    assert server.requests[0].path == f"/one/ipfs/{CID}"


@pytest.mark.parametrize("error", ['{"status": 1}', "<h1>Busy</h1>", ""])
async def test_a_gateways_error_with_status_200_is_not_taken_for_the_file(server, error):
    server.reply("/one/*", error)
    server.reply("/two/*", "", 403)
    async with Http(gateways(server)) as http:
        with pytest.raises(OutageError):
            await MetadataFiles(http).read("mint", URI)
        server.reply("/two/*", {"name": "Cat", "twitter": "x.com/cats"})
        assert (await MetadataFiles(http).read("mint", URI)).links == [("twitter", "x.com/cats")]


async def test_an_odd_file_is_believed_when_two_gateways_give_it(server):
    server.reply("/*", "{}")
    async with Http(gateways(server)) as http:
        assert (await MetadataFiles(http).read("mint", URI)).complete


@pytest.mark.parametrize(
    ("uri", "body"),
    [("http://meta.example.com/cat.json", {"success": False}), (URI, {"error": "rate limited"})],
)
async def test_an_error_in_json_does_not_say_that_a_token_has_no_links(server, uri, body):
    server.reply("/*", body)
    async with Http(gateways(server)) as http:
        with pytest.raises(FaultError, match="describes no token"):
            await MetadataFiles(http).read("mint", uri)


async def test_a_gateway_that_gives_a_web_page_for_every_file_is_down(server):
    server.reply("/one/*", "<!DOCTYPE html><title>Just a moment...</title>")
    server.reply("/two/*", {"name": "Cat"})
    async with Http(gateways(server)) as http:
        for number in range(5):
            assert (await MetadataFiles(http).read("mint", f"{URI}/{number}.json")).name == "Cat"
        assert [http.health()[name].state for name in ("ipfs-1", "ipfs-2")] == ["down", "ok"]


async def test_a_hanging_gateway_is_overtaken(server, monkeypatch):
    monkeypatch.setattr(ipfs, "_HEAD_START_SECONDS", 0.05)
    server.handle("/one/*", lambda _: asyncio.Event().wait())
    server.reply(f"/two/ipfs/{CID}", "file")
    async with Http(gateways(server)) as http:
        assert (await fetch_file(http, CID)).body == b"file"
        assert not any(each.failures for each in http.health().values())


def picture(seed, side=256):
    return Image.frombytes("RGB", (8, 8), random.Random(seed).randbytes(192)).resize((side, side))


def saved(image, kind="PNG"):
    file = io.BytesIO()
    image.save(file, kind)
    return file.getvalue()


@pytest.fixture
async def print_of(server):
    async def take(data):
        server.reply("/image", data)
        return await fingerprint(http, "http://cat.example.com/image")

    async with Http(server.settings()) as http:
        yield take


def distance(one, other):
    return (int(one.perceptual, 16) ^ int(other.perceptual, 16)).bit_count()


async def test_a_copy_in_another_size_and_format_is_near_and_another_picture_is_far(print_of):
    data = saved(picture(1))
    first = await print_of(data)
    assert (first.sha256, len(first.perceptual), first.bytes_read) == (
        hashlib.sha256(data).hexdigest(),
        16,
        len(data),
    )
    for kind in ("JPEG", "WEBP", "GIF"):
        assert distance(first, await print_of(saved(picture(1, 700), kind))) <= 4
    assert distance(first, await print_of(saved(picture(2)))) > 16


async def test_what_lies_under_transparent_pixels_does_not_count(print_of):
    prints = []
    for seed in (2, 3):
        image = picture(seed).convert("RGBA")
        image.putalpha(0)
        image.paste(picture(1, 100), (30, 60))
        prints.append(await print_of(saved(image)))
    assert distance(*prints) == 0


async def test_images_with_less_than_a_whole_print(print_of):
    for data in (
        saved(Image.new("RGB", (64, 64), "red")),
        saved(Image.new("1", (5000, 5000))),
        b"<svg></svg>",
    ):
        found = await print_of(data)
        assert (found.sha256, found.perceptual) == (hashlib.sha256(data).hexdigest(), None)
    whole = saved(picture(1))
    for data in (whole + bytes(3_000_000), whole[:2000], b"<html><svg/>Not found</html>", b""):
        found = await print_of(data)
        assert (found.sha256, found.perceptual, found.bytes_read) == (None, None, min(len(data), 3_000_000))


async def test_images_go_through_the_guard(server):
    async with Http(server.settings(allow_private=False)) as http:
        with pytest.raises(RefusedAddressError):
            await fingerprint(http, f"{server.url}/image")
    assert server.requests == []


async def test_a_replay_gives_the_same_prints_from_any_gateway(server, tmp_path):
    server.reply(f"/two/ipfs/{CID}", saved(picture(1)))
    async with Http(replace(gateways(server), archive=str(tmp_path))) as http:
        live = await fingerprint(http, URI)
        with pytest.raises(NotFoundError):
            await fingerprint(http, f"{server.url}/image")
    async with Http(replace(gateways(server), replay=[str(tmp_path)])) as http:
        assert await fingerprint(http, f"ipfs://{CID}") == live
    assert live.perceptual and len(server.requests) == 3
