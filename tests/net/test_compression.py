"""Compressed replies, live and in another tool's archive."""

import gzip
import io
import random
import sys
import tracemalloc
import zlib

import brotli
import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from tests.net.kit import page
from tokentrail.model.errors import FaultError
from tokentrail.net.client import Http

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = b"<html>" + random.Random(1).randbytes(20_000).hex().encode() * 20
PACK = {
    "gzip": gzip.compress,
    "Deflate": zlib.compress,
    "deflate": lambda body: zlib.compress(body, wbits=-15),
    "br": lambda body: brotli.compress(body, quality=2),
    "zstd": zstd.compress,
    "gzip, br": lambda body: brotli.compress(gzip.compress(body), quality=2),
}


@pytest.fixture(params=["live", "replay"])
def fetch(request, server, tmp_path):
    async def fetch(body, encoding):
        server.reply("/", body, headers={"Content-Encoding": encoding})
        with open(path := tmp_path / "other.warc", "wb") as file:
            writer = WARCWriter(file, gzip=False)
            headers = StatusAndHeaders("200 OK", [("Content-Encoding", encoding)], protocol="HTTP/1.1")
            record = writer.create_warc_record(page().url, "response", io.BytesIO(body), http_headers=headers)
            writer.write_record(record)
        async with Http(server.settings(replay=[str(path)] if request.param == "replay" else [])) as http:
            return await http.fetch(page())

    return fetch


@pytest.mark.parametrize("encoding", PACK)
async def test_whole_padded_cut_and_damaged_bodies(fetch, encoding):
    packed = PACK[encoding](TEXT)
    for after in (b"", b"\n<!-- cached -->" * 1000):
        reply = await fetch(packed + after, encoding)
        assert (reply.body == TEXT, reply.cut) == (True, False)
    reply = await fetch(packed[:-12], encoding)
    assert reply.cut and reply.body and TEXT.startswith(reply.body)
    with pytest.raises(FaultError, match="cannot be decompressed"):
        await fetch(b"\xff" * 100, encoding)


@pytest.mark.parametrize("encoding", ["gzip", "zstd"])
async def test_streams_in_a_row_are_one_body(fetch, encoding):
    reply = await fetch(PACK[encoding](b"a") * 20_000, encoding)
    assert (reply.body == b"a" * 20_000, reply.cut) == (True, False)


@pytest.mark.parametrize("encoding", ["gzip", "br", "zstd"])
async def test_a_bomb_stops_at_the_cap(fetch, encoding):
    bomb = PACK[encoding](bytes(80_000_000))
    tracemalloc.start()
    try:
        reply = await fetch(bomb, encoding)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (len(reply.body), reply.cut) == (3_000_000, True)
    assert peak < 40_000_000
