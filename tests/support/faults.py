"""How providers are reported to misbehave: their limits, their habits, their outages, and plain network faults."""

import asyncio
import re
import zlib
from contextlib import suppress

from aiohttp import web

from tests.platforms.made_up import TELEGRAM_BLANK

LIMITS = {
    # Requests, in so many seconds, without a key. Taken from the providers and from field reports, not from our code.
    "fxtwitter": (1000, 60),
    "jupiter": (5, 10),
    "ipfs-1": (8, 1),
    "ipfs-2": (100, 60),
    "ipfs-3": (300, 60),
    "ipfs-4": (200, 60),
    "solana_rpc getTransaction": (10, 10),
    "solana_rpc getSignaturesForAddress": (10, 10),
    "solana_rpc getMultipleAccounts": (40, 10),
    "dexscreener": (300, 60),
    "geckoterminal": (30, 60),
    "github": (60, 3600),
    "discord": (50, 1),
    "urlscan": (30, 60),
    "solanatracker": (1, 1),
    "twitterapi": (3, 1),
    "telegram-bot": (30, 1),
    # These state no limit. One call a second is what they are reported to tolerate.
    "syndication": (60, 60),
    "vxtwitter": (60, 60),
    "x-oembed": (60, 60),
}
NETWORK_FAULTS = ("hang", "drip", "403", "429", "500", "503", "garbage", "wrong shape", "broken off")
_X = ("fxtwitter", "syndication", "vxtwitter", "x-oembed")
_GATEWAYS = ("ipfs-1", "ipfs-2", "ipfs-3", "ipfs-4")
OUTAGES = (
    dict.fromkeys(_X, "403"),
    {"solana_ws": "down", "pumpportal": "down"},
    dict.fromkeys(_GATEWAYS, "403"),
    {"telegram": "garbage", "jupiter": "503"},
    {"solana_ws": "down", "pumpportal": "down", "jupiter": "503", "solana_rpc": "503"},
    {"fxtwitter": "false 404", "ipfs-1": "garbage", "telegram": "blank page"},
)
"""They come in turn."""


def habit(service, request, seconds, chance):
    """The fault that this service has on an ordinary day, if this request meets it."""
    by_file = zlib.crc32(f"{service} {request.path}".encode()) % 100
    match service:
        case "fxtwitter" if seconds % 20 < 5:
            return "false 404"
        case "vxtwitter" if request.headers.get("User-Agent", "").startswith("Mozilla"):
            return "403"
        case "vxtwitter" if chance.random() < 0.05:
            return "cannot reach X"
        case "ipfs-1" if by_file < 15:
            return "403"
        case "ipfs-2" if by_file < 10:
            return "404"
        case "ipfs-3" if chance.random() < 0.28:
            return "hang"
        case "ipfs-4":
            return "429"
        case "youtube" if "channel_id" in request.query and chance.random() < 0.3:
            return "404"
        case "rdap" if chance.random() < 0.03:
            return "404"
    return None


async def misbehave(request, fault, chance):
    if fault == "false 404":
        said = "User not found" if "/profile/" in request.path else "NOT_FOUND"
        return web.json_response({"code": 404, "message": said}, status=404)
    if fault == "blank page":
        # What Telegram shows for a missing name, it also shows to a caller that it throttles.
        return web.Response(text=TELEGRAM_BLANK, content_type="text/html")
    if fault == "cannot reach X":
        return web.json_response({"error": "Extract error"}, status=500)
    if re.fullmatch(r"\d+", fault):
        headers = {"Retry-After": "2"} if fault in ("429", "503") else {}
        return web.Response(status=int(fault), headers=headers, text="<h1>No</h1>", content_type="text/html")
    if fault == "garbage":
        return web.Response(body=chance.randbytes(chance.choice((0, 300, 200_000))))
    if fault == "wrong shape":
        return web.json_response(chance.choice((None, 7, {"status": 1, "user": [], "data": 3})))
    if fault == "hang":
        await asyncio.sleep(300)
    reply = web.StreamResponse(headers={"Content-Length": "5000"})
    await reply.prepare(request)
    with suppress(ConnectionError):
        for _ in range(600 if fault == "drip" else 1):
            await reply.write(b" ")
            await asyncio.sleep(0.5 if fault == "drip" else 0)
    if request.transport:
        request.transport.abort()
    return reply
