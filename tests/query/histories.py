"""Random histories of launches, reads, renames and deletions, and every answer that a store gives."""

import io
import json
import random
from datetime import timedelta

import msgspec
from PIL import Image

from tests.query.scene import START, id_of
from tests.support.stand_in import mint
from tokentrail.index import key_counts, rebuild
from tokentrail.model.addresses import WRAPPED_SOL
from tokentrail.model.errors import InputError
from tokentrail.model.outcomes import MarketReading
from tokentrail.model.times import to_ms
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.outcomes.graduations import record_graduation
from tokentrail.query.exports import COLLECTIONS
from tokentrail.recording.ingest import ingest
from tokentrail.service.input_handler import InputHandler

HANDLES = ["ant", "bee", "cat", "dog", "eel", "fox"]
SITES = ["one.com", "two.com", "three.xyz", "one.com/deep"]
WALLETS = [mint(f"wallet {number}") for number in range(2)]
TRACKING_ID = "G-7Q2K9W4M1Z"


class History:
    def __init__(self, scene, seed):
        self.scene, self.random = scene, random.Random(seed)
        self.count, self.urls, self.unread, self.undated = 0, [], [], []
        self.may_delete = True
        self.seeds, self.traded = [], []
        self.settled = START
        """No outcome is dated before this."""
        for id, handle in enumerate(HANDLES[:4], 1):
            scene.account(id, handle, joined="Mon Jan 05 10:00:00 +0000 2026")
        for address in SITES:
            scene.site(address, tracking=TRACKING_ID)
            scene.registered[address] = START - timedelta(days=self.random.choice((1, 900)))
        for number in range(2):
            file = io.BytesIO()
            Image.frombytes("L", (32, 32), self.random.randbytes(1024)).save(file, "PNG")
            scene.server.reply(f"/{number}.png", file.getvalue(), content_type="image/png")
        self.publish()

    async def live(self, steps):
        acts = {
            self.launch: 10,
            self.scene.refresh: 4,
            self.catch_up: 1,
            self.trade: 1,
            self.add_link: 1,
            self.correct: 1,
        }
        changes = (self.publish, self.rename, self.rename, self.delete, self.rewrite, self.grow)
        for _ in range(steps):
            self.scene.wait(seconds=self.random.choice((1, 20, 45, 200, 400)))
            self.random.choice(changes)()
            await self.random.choices(list(acts), list(acts.values()))[0]()
            await self.tell_outcome()

    def publish(self):
        pick = self.random.choice
        text = pick(("a cat", f"hello @{pick(HANDLES)}", f"CA: {mint(self.count)}"))
        quotes = pick(self.urls) if self.urls and self.random.random() < 0.5 else None
        self.urls.append(self.scene.post(pick(list(self.scene.users)), text, quotes))

    def rename(self):
        held = {user["screen_name"] for user in self.scene.users.values()}
        free = self.random.choice([each for each in HANDLES if each not in held])
        changes = {"count": self.count, "last_changed_at": self.scene.clock().isoformat()}
        about = self.random.choice((None, {"based_in": free, "username_changes": changes}))
        self.scene.account(self.random.choice(list(self.scene.users)), free, about_account=about)

    def delete(self):
        if self.may_delete:
            self.scene.gone ^= {self.random.choice([*map(id_of, self.urls[-4:]), 1, 2])}
            if self.random.random() < 0.3:
                self.scene.pages[self.random.choice(SITES)] = self.random.choice((404, 503))

    def rewrite(self):
        named = str(self.count - self.random.randrange(2))
        self.scene.site(self.random.choice(SITES), named, self.random.choice((TRACKING_ID, None)))
        self.scene.account(self.random.choice(list(self.scene.users)), description=f"CA: {mint(named)}")

    def grow(self):
        for user in self.scene.users.values():
            user["followers"] += self.random.randrange(100)
        for _, _, fields in self.scene.posts.values():
            fields["views"] = fields.get("views", 1) + self.random.randrange(100)
            if self.random.random() < 0.1:
                fields["community_note"] = {"text": f"Not so, {fields['views']}."}

    async def launch(self):
        pick, scene = self.random.choice, self.scene
        choices = [
            *self.urls[-3:],
            pick(self.urls).replace("/i/", f"/{pick(HANDLES)}/"),
            f"https://x.com/{pick(HANDLES)}",
            f"https://x.com/{pick(list(scene.users.values()))['screen_name']}",
            f"http://{pick(SITES)}",
            f"http://{pick(SITES)}",
            pick(("https://t.me/samplecoin", "soon", "https://x.com/search?q=cat")),
        ]
        seed = scene.seed(
            self.count,
            *self.random.sample(choices, self.random.randrange(4)),
            symbol=("ONE", "\u041eNE", "$one")[self.count % 3],
            launchpad=pick(("pump", None)),
            creator=pick((None, *WALLETS)),
            image=pick((None, "http://one.com/0.png", "http://one.com/1.png")),
        )
        self.count += 1
        if self.random.random() < 0.25:
            twin = scene.seed(self.count, *(url for _, url in seed.links), slot=pick((None, 1, 2)))
            seed.slot, self.count = pick((None, 2)), self.count + 1
            await scene.rig.record(twin)
        how = pick(("at once",) * 4 + ("stored only", "late", "undated", "snapshot"))
        scene.wait(seconds=2)
        if how == "at once":
            self.seeds.append(seed)
            self.traded.append(seed)
            await scene.rig.record(seed)
        elif how == "snapshot":
            await scene.rig.record(msgspec.structs.replace(seed, launch_links=False))
        else:
            self.unread.append(seed)
        if how == "stored only":
            await ingest(scene.rig.app.context, [seed], Priority.LAUNCH)
        if how == "undated":
            await scene.rig.record(msgspec.structs.replace(seed, created_at=None, creator=None))

    async def add_link(self):
        if self.seeds:
            links = [("twitter", self.random.choice(self.urls))]
            seed = self.random.choice(self.seeds)
            await self.scene.rig.record(msgspec.structs.replace(seed, links=links, launch_links=False))

    async def correct(self):
        """The chain's time for a token. A reconstruction takes it, so its two futures start with no `seeds`."""
        if self.seeds:
            seed = self.random.choice(self.seeds)
            at = seed.created_at + timedelta(seconds=self.random.choice((-30, -1, 0, 1)))
            better = {"created_at": at, "from_chain": True, "slot": self.random.randrange(1, 4)}
            await self.scene.rig.record(msgspec.structs.replace(seed, **better))

    async def tell_outcome(self):
        """A reading, a graduation, a file's labels or Jupiter's count, which may come late."""
        if not self.traded:
            return
        pick, context, now = self.random.choice, self.scene.rig.app.context, self.scene.clock()
        seed = pick(self.traded[-4:] + self.traded)
        then = max(now - timedelta(seconds=pick((0, 0, 100, 900))), self.settled, seed.created_at)
        cap = self.random.randrange(4000, 90_000)
        told = pick(
            [{"market": MarketReading(to_ms(then), cap)}] * 4
            + [{"graduated_at": then}, {"graduated": pick((True, False))}, None]
            + [{"peak_mcap_usd": cap, "peak_at": pick((then, None))}]
            + [{"creator": seed.creator, "dev_mints": cap, "dev_migrations": 3, "read_at": now}] * 2
        )
        if told is None:
            await record_graduation(context, seed.mint, then, raised=cap * 10**6, quote_mint=WRAPPED_SOL)
        else:
            await ingest(context, [TokenInput(mint=seed.mint, source="file", **told)], Priority.BACKFILL)

    async def catch_up(self):
        await self.scene.rig.record(*self.unread)
        self.unread = []

    async def trade(self):
        if self.count and not self.unread:
            event = {"tokenAddress": mint(self.random.randrange(self.count)), "approxBuyUsd": 5}
            await InputHandler(self.scene.rig.app.context).event(
                json.dumps(event).encode(), str(self.scene.clock())
            )

    def questions(self):
        asked = [*self.urls, *(f"@{each}" for each in HANDLES), *SITES, *WALLETS, TRACKING_ID]
        return [mint(number) for number in range(self.count + 2)], [*asked, "account:x:1", "t.me/samplecoin"]


async def answers(ask, questions, **when):
    """In plain values, by question."""
    mints, queries = questions
    found = {}
    for each in mints:
        try:
            found["show", each] = await ask.token(each, **when)
        except InputError:
            found["show", each] = None
    for query in queries:
        found["who", query] = await ask.who(query, **when)
    found["who", "a page"] = await ask.who("one.com", 2, 1, **when)
    for period in ("10m", "all"):
        found["top", period] = await ask.top(period, **when)
    found["tokens", ""] = await ask.tokens(**when)
    for text in ("one", "cat"):
        found["search", text] = await ask.search(text, **when)
    for at in ("60s", "20m"):
        batches = ask.features(at, **when).batches()
        found["features", at] = [row async for batch in batches for row in batch.to_pylist()]
    found["outcomes", ""] = [row async for batch in ask.outcomes(**when) for row in batch.to_pylist()]
    for name in COLLECTIONS.keys() - {"metric_ranks"}:
        found["export", name] = [row async for batch in ask.export(name, **when) for row in batch]
    return msgspec.to_builtins({" ".join(name): answer for name, answer in found.items()})


async def sum_every_key(store, monkeypatch):
    """From here on every subject is counted as the much-used ones are."""
    for module in (key_counts, rebuild):
        monkeypatch.setattr(module, "FEWEST_ROWS", 1)
    await rebuild.reindex(store)


def differences(one, other, path=""):
    if isinstance(one, dict) and isinstance(other, dict):
        names = dict.fromkeys([*one, *other])
        return [
            each for name in names for each in differences(one.get(name), other.get(name), f"{path}/{name}")
        ]
    if isinstance(one, list | tuple) and isinstance(other, list | tuple) and len(one) == len(other):
        return differences(dict(enumerate(one)), dict(enumerate(other)), path)
    return [] if one == other else [f"{path}: {one!r:.300} != {other!r:.300}"]
