"""The real recorder and refresh, on a clock that stands still, in a made-up world that a test changes."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from aiohttp import web

from tests.support.recording import rig_on
from tests.support.stand_in import mint, site_page, x_post, x_user
from tokentrail.model.times import to_ms
from tokentrail.model.token_input import TokenInput
from tokentrail.query.queries import Queries
from tokentrail.refresh.refresher import Refresher

START = datetime(2026, 3, 2, 12, tzinfo=UTC)
_X_EPOCH_MS = 1288834974657


class StillClock:
    at = START

    def __call__(self):
        return self.at


class Scene:
    def __init__(self, rig):
        self.rig, self.clock, self.store, self.server = rig, rig.clock, rig.store, rig.server
        self.users, self.posts, self.pages, self.registered, self.gone = {}, {}, {}, {}, set()
        self._refresher = Refresher(rig.recorder, rig.app.online.sources)
        self.server.handle("/fxtwitter/2/profile/*", self._profile)
        self.server.handle("/fxtwitter/2/status/*", self._status)
        self.server.handle("/rdap/*", self._registration)
        self.server.reply("/rdap_bootstrap*", {"services": [[["com", "xyz"], ["https://rdap.example/"]]]})
        for path in ("/", "/*"):
            self.server.handle(path, self._page)

    @property
    def queries(self):
        return Queries(self.store, self.clock)

    def wait(self, **amount):
        self.clock.at += timedelta(**amount)

    def account(self, id, handle=None, **fields):
        user = self.users.setdefault(id, x_user(handle, id) if handle else None)
        user |= fields | ({"screen_name": handle} if handle else {})
        return f"https://x.com/{user['screen_name']}"

    def post(self, author, text="a cat", quotes=None, **fields):
        """Published now. Gives its URL."""
        id = str(((to_ms(self.clock()) - _X_EPOCH_MS) << 22) + len(self.posts))
        self.posts[id] = author, quotes and id_of(quotes), {"text": text, **fields}
        return f"https://x.com/i/status/{id}"

    def site(self, address, shows=None, tracking=None, text="A coin for cats, and for their friends."):
        page = site_page(text=f"{text} CA: {mint(shows)}" if shows else text)
        tag = f'<script src="https://www.googletagmanager.com/gtag/js?id={tracking}"></script>'
        self.pages[address] = page.replace("<head>", f"<head>{tag}") if tracking else page
        return f"http://{address}"

    def seed(self, label, *links, **facts):
        facts = {"name": str(label), "created_at": self.clock(), "launch_links": True} | facts
        fields = zip(("twitter", "website", "telegram", "discord"), links, strict=False)
        return TokenInput(mint=mint(label), source="file", complete=True, links=[*fields], **facts)

    async def launch(self, label, *links, **facts):
        """It launches now, and is read two seconds later."""
        seed = self.seed(label, *links, **facts)
        self.wait(seconds=2)
        await self.rig.record(seed)

    async def refresh(self):
        await self._refresher.run_due()

    async def findings(self, label, **when):
        return {each.code: each for each in (await self.queries.token(mint(label), **when)).findings}

    async def said(self, label, **when):
        return {code: each.text for code, each in (await self.findings(label, **when)).items()}

    async def rows(self, at="60s", **options):
        """The feature table, by token name."""
        batches = self.queries.features(at, **options).batches()
        return {row["name"] or row["mint"]: row async for batch in batches for row in batch.to_pylist()}

    async def _profile(self, request):
        asked = request.path.rpartition("/")[2].lower()
        for id, user in self.users.items():
            if asked in (f"id:{id}", user["screen_name"].lower()):
                if id in self.gone:
                    return web.json_response({"code": 404, "reason": "suspended"}, status=404)
                return web.json_response({"code": 200, "user": user})
        return web.json_response({"code": 404}, status=404)

    async def _status(self, request):
        post = self._shown(request.path.rpartition("/")[2])
        return web.json_response({"status": post}, status=404 if post["type"] == "tombstone" else 200)

    def _shown(self, id):
        if id in self.gone or id not in self.posts:
            return {"type": "tombstone", "reason": "deleted", "id": id}
        author, quoted, fields = self.posts[id]
        return x_post(id, self.users[author], **fields, **({"quote": self._shown(quoted)} if quoted else {}))

    async def _registration(self, request):
        name = request.path.rpartition("/")[2]
        if name not in self.registered:
            return web.Response(status=404)
        event = {"eventAction": "registration", "eventDate": self.registered[name].isoformat()}
        return web.json_response({"ldhName": name, "events": [event]})

    async def _page(self, request):
        page = self.pages.get((request.url.host + request.path).rstrip("/"), 404)
        if isinstance(page, int):
            return web.Response(status=page, text="no")
        if page.startswith("http"):
            return web.Response(status=302, headers={"Location": page})
        return web.Response(text=page, content_type="text/html")


def id_of(url):
    return url.rpartition("/")[2]


@asynccontextmanager
async def scene_on(db, **settings):
    async with rig_on(db, StillClock(), **settings) as rig:
        yield Scene(rig)
