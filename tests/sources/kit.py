"""Made-up tokens, and the services that know them."""

import base64
import json
import random
import struct

from aiohttp import web
from solders.pubkey import Pubkey

from tests.support.cache import MemoryMemo
from tokentrail.model.addresses import pump_curve
from tokentrail.model.token_input import TokenInput
from tokentrail.sources.token_sources import TokenSources

CID = "Qm" + "a" * 44
URI = f"https://ipfs.io/ipfs/{CID}"


def mint(number=0):
    return str(Pubkey(random.Random(number).randbytes(32)))


def hint(address=None, **facts):
    return TokenInput(mint=address or mint(), source="event", **facts)


def sources(http):
    return TokenSources(http, None, MemoryMemo())


def token2022(uri, **state):
    extension = {"extension": "tokenMetadata", "state": {"name": "Cat", "symbol": "CAT", "uri": uri, **state}}
    return {"data": {"parsed": {"info": {"extensions": [extension]}}}}


def metaplex_bytes(uri):
    strings = (b"Cat".ljust(32, b"\0"), b"CAT".ljust(10, b"\0"), uri.encode().ljust(200, b"\0"))
    return b"\x04" + bytes(64) + b"".join(struct.pack("<I", len(each)) + each for each in strings)


def raw_account(data):
    return {"data": [base64.b64encode(data).decode(), "base64"]}


def on_pump(address, owner="6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P"):
    """The account that shows a mint to be pump.fun's."""
    return {pump_curve(address): raw_account(bytes(49)) | {"owner": owner}}


def pair(address, **info):
    return {
        "baseToken": {"address": address, "name": "Cat", "symbol": "CAT"},
        **({"info": info} if info else {}),
    }


def serve(server, jupiter=(), accounts=None, pairs=()):
    async def rpc(request):
        asked = json.loads(await request.read())["params"][0]
        assert len(asked) <= 100
        return web.json_response({"result": {"value": [(accounts or {}).get(each) for each in asked]}})

    server.reply("/jupiter/search", list(jupiter))
    server.handle("/solana_rpc", rpc)
    server.reply("/dexscreener/tokens/v1/solana/*", list(pairs))


def asked(server):
    return [each.path.split("/")[1] for each in server.requests]


JUNK = [
    None,
    True,
    0,
    -1,
    1e308,
    10**30,
    "",
    " ",
    "null",
    "\0",
    "x" * 20_000,
    "0001-01-01T00:00+23:00",
    [],
    {},
]
JUNK += ["\ud83d", float("nan")]
JUNK += [[[]], [None], {"url": {}}, [{"url": 1, "type": []}], [["a"]], "nan", "http://[", "data:", "ipfs://"]


def damaged(value, rng):
    """A copy with some values replaced by junk or left out."""
    if rng.random() < 0.08:
        return rng.choice(JUNK)
    if isinstance(value, dict):
        return {name: damaged(each, rng) for name, each in value.items() if rng.random() > 0.03}
    return [damaged(each, rng) for each in value] if isinstance(value, list) else value
