"""Made-up providers on a loopback server, which answer for any id that they are asked about."""

import asyncio
import zlib
from hashlib import sha256

from aiohttp import web
from solders.pubkey import Pubkey

from tests.platforms import made_up
from tests.support.solana_node import SolanaNode


def mint(name):
    return str(Pubkey(sha256(str(name).encode()).digest()))


def number_of(name):
    return zlib.crc32(name.lower().encode()) + 1


def x_user(handle="cats", id=None, **fields):
    return {
        "id": str(id or number_of(handle)),
        "screen_name": handle,
        "name": handle,
        "followers": 10,
    } | fields


def x_post(id, author=None, **fields):
    counts = dict.fromkeys(("likes", "replies", "reposts", "quotes", "bookmarks", "views"), 1)
    return {"type": "status", "id": str(id), "text": "a cat", "author": author or x_user()} | counts | fields


def site_page(title="Cat coin", text="A coin for cats, and for all who are fond of them."):
    head = f'<title>{title}</title><meta name="description" content="All about {title}">'
    return f"<html><head>{head}</head><body><h1>{title}</h1><p>{text}</p></body></html>"


class StandIn:
    """`posts`, `users`, `pages` (by host), `files` (IPFS, by id) and `known` (Jupiter) override the defaults."""

    def __init__(self, server, delay=0):
        self.server = server
        self.delay = delay
        self.node = SolanaNode().serve(server)
        self.posts, self.users, self.pages, self.files, self.known = {}, {}, {}, {}, {}
        answers = {
            "/fxtwitter/2/status/*": self._post,
            "/fxtwitter/2/profile/*": self._user,
            "/telegram/*": lambda request, name: _html(made_up.telegram_card()),
            "/discord/invites/*": self._invite,
            "/github/repos/*": self._repository,
            "/youtube/oembed": lambda request, name: made_up.YOUTUBE_OEMBED,
            "/jupiter/search": self._search,
            "/dexscreener/*": lambda request, name: [],
            "/ipfs/*": lambda request, name: self.files.get(name) or web.Response(status=404),
            "/": lambda request, name: _html(self.pages.get(request.url.host) or site_page()),
        }
        for path, answer in answers.items():
            server.handle(path, self._handler(answer))

    def calls(self, prefix):
        return sum(seen.path.startswith(prefix) for seen in self.server.requests)

    def _handler(self, answer):
        async def handle(request):
            await asyncio.sleep(self.delay)
            reply = answer(request, request.path.rpartition("/")[2])
            reply = await reply if asyncio.iscoroutine(reply) else reply
            return reply if isinstance(reply, web.Response) else web.json_response(reply)

        return handle

    def _post(self, request, id):
        post = self.posts.get(id) or x_post(id)
        return web.json_response({"status": post}, status=404 if post["type"] == "tombstone" else 200)

    def _user(self, request, handle):
        return {"code": 200, "user": self.users.get(handle) or x_user(handle)}

    def _invite(self, request, code):
        return {
            "code": code,
            "guild": {"id": str(number_of(code)), "name": code},
            "approximate_member_count": 3,
        }

    def _repository(self, request, name):
        return made_up.GITHUB_REPOSITORY | {"id": number_of(request.path), "name": name}

    def _search(self, request, name):
        return [
            {"id": each, **self.known[each]}
            for each in request.query["query"].split(",")
            if each in self.known
        ]


def _html(text):
    return web.Response(text=text, content_type="text/html")
