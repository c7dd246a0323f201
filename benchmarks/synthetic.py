"""Builds a made-up store of N tokens that looks like live recording: 30,000 launches a day, ending now.

    python -m benchmarks.synthetic 1000000 /tmp/month.db
    python -m benchmarks.synthetic 100000 mongodb://127.0.0.1/bench

Entries and links are made by the recorder's own functions. Posts are linked in bursts, a few authors, wallets
and images recur all month, accounts and sites are recycled, and one token in a hundred links HOT_POST.
Markets are read on the recorder's schedule. One token in forty graduates, and one in thirty is never listed.
The feed covers the whole time but for a drop every two hours. One drop in ten stays a gap outside pump.fun.
"""

import argparse
import asyncio
import gc
import random
import sqlite3
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from hashlib import sha256
from operator import attrgetter

from solders.pubkey import Pubkey

from tokentrail.app import open_app, open_store
from tokentrail.model.addresses import WRAPPED_SOL
from tokentrail.model.claim import Claim
from tokentrail.model.coverage import KINDS, Watermark, scopes_of
from tokentrail.model.history import (
    Change,
    FlowEvent,
    Mark,
    MetricPoint,
    handle_mark,
    mention_mark,
    tracking_mark,
)
from tokentrail.model.merge import merge
from tokentrail.model.objects import Account, Content, Handle, SourceRef, Text, Venue
from tokentrail.model.outcomes import (
    CHAIN,
    MarketReading,
    OutcomeHistory,
    OutcomeReport,
    pack_readings,
    schedule_of,
    with_report,
)
from tokentrail.model.retries import settled
from tokentrail.model.revision import revise
from tokentrail.model.status import Status
from tokentrail.model.times import now, to_ms
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.model.working_state import Read, Sighting
from tokentrail.recording import coverage_writes
from tokentrail.recording.link_entries import new_entries, new_token
from tokentrail.recording.link_writes import link_ops
from tokentrail.settings import Settings
from tokentrail.store import tables
from tokentrail.store.mongo.documents import shape_of
from tokentrail.store.query import Delete, Upsert
from tokentrail.store.sqlite.table_layout import layout_of

HOT_POST = "https://x.com/star1/status/1800000000000000000"
BETWEEN_LAUNCHES = timedelta(milliseconds=2880)
_SECOND = timedelta(seconds=1)
_BETWEEN_DROPS = timedelta(hours=2)
_WORDS = "cat dog frog moon pepe chill based giga tiny turbo wif baby king agent squirrel penguin meme sol"
_NOTHING = Claim()
_BATCH = 5000


def mint_of(number: int) -> str:
    """The mint of the token that launched as this one in order, from 0."""
    return _address(f"mint {number}")


def _address(name: str) -> str:
    return str(Pubkey(sha256(name.encode()).digest()))


class World:
    def __init__(self, count: int, end: datetime, seed: int) -> None:
        self.random, self.market = random.Random(seed), random.Random(-seed - 1)
        self.start = end - BETWEEN_LAUNCHES * count - 10 * _SECOND
        self.end = end
        self.rows = defaultdict(list)
        self.words = _WORDS.split()
        self.recent = deque(maxlen=150)
        self.authors, self.met, self.pool, self.sites = {}, set(), [], deque(maxlen=2000)
        self.hot = None

    def launch(self, number: int) -> None:
        chance = self.random.random
        launched = self.start + BETWEEN_LAUNCHES * number
        self.number, self.mint, self.at = number, mint_of(number), launched + 3 * _SECOND
        reads = {}
        if number % 100 == 50:
            self.hot = self.hot or self.post(1800000000000000000, self.author(1), None)
            reads["twitter"] = self.hot
        elif chance() < 0.8:
            pick = chance()
            reads["twitter"] = (
                self.tweet() if pick < 0.6 else self.profile() if pick < 0.9 else self.community()
            )
            if chance() < 0.35:
                reads["website"] = self.site() if chance() < 0.75 else self.reference()
            if chance() < 0.15:
                reads["telegram"] = self.channel()
        name = " ".join(self.random.sample(self.words, 2))
        seed = TokenInput(
            mint=self.mint,
            source="pumpportal",
            name=name.title(),
            symbol=name.replace(" ", "")[:8].upper(),
            description=f"A made-up coin about a {name}." if chance() < 0.6 else None,
            image=f"https://ipfs.io/ipfs/Qm{self.mint}",
            creator=_address(f"wallet {self.skewed(20_000) if chance() < 0.2 else -number}"),
            created_at=launched,
            links=[(field, url) for field, (url, _) in reads.items()],
            launchpad="pump",
            launch_links=True,
            complete=True,
        )
        token = new_token(seed, launched + _SECOND, Priority.LAUNCH)
        for entry in new_entries(seed, launched, launched + _SECOND, Priority.LAUNCH):
            sightings = [self.sighting(*each) for each in reads[entry.field][1]]
            read = Read(
                target="", status=Status.OK, provider="made-up", observed_at=self.at, recorded_at=self.at
            )
            if chance() < 0.02:
                read.status, read.reason, read.provider, sightings = Status.ERROR, "timed out", None, []
            entry = settled(entry, read, self.at, attempted=True)
            self.rows[tables.ENTRIES].append(entry)
            for op in link_ops(token, [entry], sightings, [], self.at):
                self.rows[op.table].append(op.row)
        self.rows[tables.TOKENS].append(self.with_outcome(self.with_image(token)))
        for trade in range(self.skewed(60) if chance() < 0.04 else 0):
            at = min(self.at + _SECOND * trade * 7, self.end)
            event = FlowEvent(
                id=f"{number}-{trade}", mint=self.mint, recorded_at=at, buy_usd=40.0, sell_usd=25.0
            )
            self.rows[tables.FLOW_EVENTS].append(event)

    def skewed(self, most: int) -> int:
        """From 1 up, each number about as likely as its inverse."""
        return int(most ** self.random.random())

    def with_image(self, token):
        picture = self.skewed(20_000) if self.random.random() < 0.1 else -self.number
        digest = sha256(f"image {picture}".encode()).hexdigest()
        prints = [f"image:sha256:{digest}", f"image:phash:{digest[:16]}"]
        token = revise(token, self.at, {"fingerprints": prints})
        token.image_due_at = None
        return token

    def with_outcome(self, token):
        chance, launched = self.market.random, token.launched_at
        history, readings = OutcomeHistory(mint=token.mint), []
        listed, cap = chance() > 1 / 30, 4000 / chance() ** 0.4
        graduated_at = launched + _SECOND * int(60 * 1000 ** chance())
        if chance() < 1 / 40 and graduated_at < self.end:
            at = graduated_at + _SECOND
            report = OutcomeReport(
                source=CHAIN,
                observed_at=at,
                recorded_at=at,
                graduated=True,
                graduated_at=graduated_at,
                raised=85e9,
                quote_mint=WRAPPED_SOL,
                pool=_address(f"pool {self.number}"),
            )
            history = with_report(history, report)
        for due in sorted(set(schedule_of(history, launched))):
            at = due + _SECOND * int(60 * chance())
            if history.asked_at and due <= history.asked_at:
                continue
            if at > self.end:
                history.due_at = due
                break
            history.asked_at, history.due_at, history.version = at, None, history.version + 1
            if history.reports and at > graduated_at:
                cap = (cap if cap > 20_000 else 69_000) * self.market.lognormvariate(-0.02, 0.2)
            elif readings:
                cap = 3900 + (cap - 3900) * chance() ** 2
            if listed:
                amounts = round(cap, 2), round(cap * 0.6, 2), int(cap / 900), round(cap * chance(), 2)
                readings.append(MarketReading(to_ms(at), *amounts, int(200 * chance())))
        history.packed_readings = pack_readings(readings) if readings else b""
        self.rows[tables.OUTCOMES].append(history)
        if not readings:
            return token
        launches = int(13_000 ** chance() ** 3)
        seen = {"dev_mints": launches, "dev_migrations": launches // 50, "dev_seen_at": readings[0].at}
        return revise(token, readings[0].at, seen)

    def mark(self, mark: str, type: str, holder: str) -> None:
        row = Mark(mark=mark, type=type, holder=holder, observed_at=self.at, recorded_at=self.at)
        self.rows[tables.MARKS].append(row)

    def sighting(self, found, depth, root, claim=_NOTHING):
        return Sighting(
            type=found.type,
            object=found.key,
            platform=found.platform,
            depth=depth,
            root=root,
            observed_at=self.at,
            status=Status.OK,
            handle=getattr(found, "handle", None),
            metrics=found.metrics_latest,
            claim=claim,
        )

    def stored(self, found):
        found.observed_at = found.recorded_at = self.at
        found.source_ref = SourceRef("made-up", None, 0, "made-up")
        if handle := getattr(found, "handle", None):
            self.mark(handle_mark(found.platform, handle), found.type, found.key)
        if isinstance(found, Account):
            found.handles = [Handle(found.handle, self.at, self.at)]
        for minutes in (0, 5, 15, 60)[: self.random.choice((1, 1, 1, 4))] if found.metrics_latest else ():
            if (at := self.at + timedelta(minutes=minutes)) <= self.end:
                metrics = {name: count + count * minutes // 9 for name, count in found.metrics_latest.items()}
                found.metrics_at = at
                self.rows[tables.SERIES].append(
                    MetricPoint(
                        object=found.key,
                        type=found.type,
                        observed_at=at,
                        platform=found.platform,
                        metrics=metrics,
                        recorded_at=at,
                    )
                )
        self.rows[tables.OBJECTS[found.type]].append(found)
        return found

    def account(self, id: int, handle: str, followers: int, days_old: int) -> Account:
        return Account(
            key=f"x:{id}",
            platform="x",
            url=f"https://x.com/{handle}",
            handle=handle,
            display_name=handle.title(),
            bio="A made-up account that posts about coins and cats.",
            created_at=self.at - timedelta(days=days_old),
            metrics_latest={"followers": followers, "following": 80, "statusesCount": 400},
        )

    def author(self, rank: int) -> Account:
        if rank not in self.authors:
            self.authors[rank] = self.stored(
                self.account(rank, f"star{rank}", 200_000_000 // rank**2 + 90, 2000)
            )
        return self.authors[rank]

    def post(self, id: int, author: Account, quoted):
        views = self.skewed(3_000_000)
        counts = {"viewCount": views, "likeCount": views // 40, "replyCount": views // 400}
        counts |= {"retweetCount": views // 300, "quoteCount": views // 2000, "bookmarkCount": views // 900}
        post = Content(
            key=f"x:{id}",
            platform="x",
            url=f"https://x.com/i/status/{id}",
            subtype="tweet",
            text=Text(" ".join(self.random.choices(self.words, k=18))),
            published_at=self.at - _SECOND * (3 + self.skewed(4000)),
            creator=author.key,
            parent=quoted and quoted[0][0].key,
            mentions=[f"star{self.skewed(20_000)}"] if self.random.random() < 0.15 else [],
            metrics_latest=counts,
        )
        self.stored(post)
        for handle in post.mentions:
            self.mark(mention_mark("x", handle), "content", post.key)
        deleted_at = self.at + timedelta(hours=1)
        if self.random.random() < 0.03 and deleted_at < self.end:
            self.rows[tables.CONTENTS][-1] = revise(post, deleted_at, {"status": Status.NOT_FOUND})
            self.rows[tables.CHANGES].append(
                Change(
                    subject=post.key,
                    type="content",
                    observed_at=deleted_at,
                    kind="deleted",
                    field="status",
                    old="ok",
                    new="not_found",
                    platform="x",
                    recorded_at=deleted_at,
                )
            )
        seen = [(post, 0, True), (author, 0, False)]
        seen += [(each, 1, False) for each, depth, _ in quoted or () if not depth and each is not author]
        return f"https://x.com/{author.handle}/status/{id}", seen

    def tweet(self):
        if self.recent and self.random.random() < 0.6:
            return self.recent[-self.skewed(len(self.recent))]
        quoted = self.random.choice(self.recent)[1] if self.recent and self.random.random() < 0.15 else None
        id = (to_ms(self.at) - 1288834974657 - 9000) << 22
        self.recent.append(self.post(id, self.author(self.skewed(60_000)), quoted))
        return self.recent[-1]

    def profile(self):
        pick = self.random.random()
        if pick < 0.05:
            account = self.author(self.skewed(60_000))
            return account.url, [(account, 0, True)]
        account = self.account(
            10**9 + self.number, f"coin{self.number}", self.skewed(5000), self.skewed(900) - 1
        )
        if pick < 0.2 and self.pool:
            slot = self.random.randrange(len(self.pool))
            account.key, account.observed_at = self.pool[slot].key, self.at
            met = merge(self.pool[slot], account, self.at)
            account = self.pool[slot] = met.row
            self.rows[tables.ACCOUNTS].append(account)
            self.rows[tables.CHANGES] += met.changes
            self.mark(handle_mark("x", account.handle), "account", account.key)
        else:
            self.stored(account)
            if pick < 0.25:
                self.pool = [*self.pool[-500:], account]
        claim = Claim(presented=(self.mint,)) if self.random.random() < 0.4 else _NOTHING
        return account.url, [(account, 0, True, claim)]

    def community(self):
        id = (to_ms(self.at) - 1288834974657 - 60_000) << 22
        url = f"https://x.com/i/communities/{id}"
        venue = Venue(key=f"x:{id}", platform="x", url=url, subtype="community", name=f"Coin {self.number}")
        venue.created_at, venue.metrics_latest = self.at - 60 * _SECOND, {"members": self.skewed(900)}
        return url, [(self.stored(venue), 0, True)]

    def channel(self):
        name = f"portal{self.number}"
        venue = Venue(key=f"telegram:@{name}", platform="telegram", url=f"https://t.me/{name}", handle=name)
        venue.identity, venue.name, venue.metrics_latest = "inferred", name, {"members": self.skewed(3000)}
        return venue.url, [(self.stored(venue), 0, True)]

    def site(self):
        if self.sites and self.random.random() < 0.25:
            return self.sites[-self.skewed(len(self.sites))]
        domain = f"{self.random.choice(self.words)}{self.number}.xyz"
        ids = (
            [f"G-{self.skewed(100_000) + 1000 + self.number // 300:08}"] if self.random.random() < 0.1 else []
        )
        registered = self.at - _SECOND * 3600 * self.skewed(30_000)
        page = Content(key=f"https://{domain}/", platform="web", url=f"https://{domain}/", subtype="web_site")
        page.text = Text(domain, "A made-up site for a made-up coin.")
        page.data = {
            "pattern": self.random.choice(("P2", "P2", "P3", "P6", "P7")),
            "domain": domain,
            "domain_created_date": registered.isoformat(),
            "registrar": "Example Registrar",
            "cert_valid_from": registered.isoformat(),
            "cert_issuer": "Example CA",
            "is_news": False,
            "has_tracking": bool(ids),
            "has_token_tool": False,
            "tracking_ids": ids,
        }
        for id in ids:
            self.mark(tracking_mark(id), "content", page.key)
        claim = Claim(presented=(self.mint,)) if self.random.random() < 0.6 else _NOTHING
        self.sites.append((page.url, [(self.stored(page), 0, True, claim)]))
        return self.sites[-1]

    def reference(self):
        url = f"https://en.wikipedia.org/wiki/Meme_{self.skewed(30_000)}"
        page = Content(key=url, platform="web", url=url, subtype="web_reference", data={"pattern": "P2"})
        if url not in self.met:
            self.met.add(url)
            self.stored(page)
        return url, [(page, 0, True, None)]


def batches(count: int, end: datetime, seed: int) -> Iterator[dict]:
    """Rows by table. A row that comes again is a later version."""
    world = World(count, end, seed)
    for start in range(0, count, _BATCH):
        for number in range(start, min(start + _BATCH, count)):
            world.launch(number)
        yield world.rows
        world.rows = defaultdict(list)


async def build(db: str, count: int, *, end: datetime | None = None, seed: int = 1) -> None:
    end = end or now()
    rows = batches(count, end, seed)
    async with open_store(Settings(db=db), create=True) as store:
        if await store.values(tables.TOKENS, ["mint"], {}, limit=1):
            raise SystemExit(f"{db} already holds tokens")
        await store.write([Delete(tables.INDEX_STATE, {})])
        if "://" in db:
            await _fill_mongo(store, rows)
    if "://" not in db:
        _fill_sqlite(db, rows)
    # A store that has no index gets one when it is opened.
    await cover(db, end - BETWEEN_LAUNCHES * count - 60 * _SECOND, end)


async def cover(db: str, start: datetime, end: datetime) -> None:
    scopes, at = [scope for kind in KINDS for scope in scopes_of(kind)], start
    async with open_app(Settings(db=db, offline=True), clock=lambda: at) as app:
        for drop in range(1, (end - start) // _BETWEEN_DROPS + 2):
            dropped, since = at, at + 30 * _SECOND
            at = min(at + _BETWEEN_DROPS, end)
            marks = [Watermark(launchpad=name, kind=kind, until=at, live_until=at) for name, kind in scopes]
            await coverage_writes.advance(app.context, since, marks)
            if drop > 1:
                filled = [scope for scope in scopes if drop % 10 or scope[0] == "pump"]
                await coverage_writes.fill(app.context, filled, dropped, since)


async def _fill_mongo(store, rows: Iterator[dict]) -> None:
    """With plain inserts, and the indexes made last. Only accounts come again in a later batch."""
    for table in tables.DATA_TABLES:
        if table is not tables.ACCOUNTS:
            await store.database[table.name].drop_indexes()
    for batch in rows:
        for table, each in batch.items():
            latest = dict(zip(map(attrgetter(*table.key), each), each, strict=True)).values()
            if table is tables.ACCOUNTS:
                await store.write([Upsert(table, row) for row in latest])
            elif latest:
                await store.database[table.name].insert_many(map(shape_of(table).document, latest))
    for table in tables.DATA_TABLES:
        await store.database[table.name].create_indexes(shape_of(table).indexes())


def _fill_sqlite(path: str, rows: Iterator[dict]) -> None:
    """With no journal, and the indexes made last."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -600000"):
            connection.execute(f"PRAGMA {pragma}")
        indexes = connection.execute(
            "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql NOT NULL"
        )
        indexes = indexes.fetchall()
        connection.execute("BEGIN")
        for name, _ in indexes:
            connection.execute(f"DROP INDEX {name}")
        for batch in rows:
            for table, each in batch.items():
                layout = layout_of(table)
                connection.executemany(layout.upsert, map(layout.parameters, each))
        for _, sql in indexes:
            connection.execute(sql)
        connection.execute("COMMIT")
        connection.execute("PRAGMA journal_mode = WAL")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("count", type=int)
    parser.add_argument("db")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    gc.set_threshold(200_000)
    started = time.monotonic()
    asyncio.run(build(arguments.db, arguments.count, seed=arguments.seed))
    print(f"{arguments.count:,} tokens in {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
