"""Kills `tokentrail run` at random moments. The test runs a few kills, and the benchmark many."""

import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from itertools import zip_longest

from tests.support.command import start, tokentrail, write_lines
from tests.support.recording import graph_of
from tests.support.stand_in import mint, x_post, x_user
from tokentrail.app import open_store
from tokentrail.settings import Settings
from tokentrail.store.tables import FLOW_EVENTS

_TIMES = (
    "observed_at",
    "holds_from",
    "declared_at",
    "seen_at",
    "metrics_at",
    "first_seen",
    "last_seen",
    "due_at",
    "priority",
)
_BY_CHANCE = ("source_ref", "domain_status")
"""Any two runs may differ in which read met an object first, and in whether a registry met its deadline."""


def write_events(stand_in, path, tokens):
    chance = random.Random(5)
    for n in range(tokens):
        post = 1000 + chance.randrange(tokens)
        stand_in.posts[str(post)] = x_post(
            post, x_user(f"cat{post % 7}"), quote=x_post(post % 5 + 1, x_user("dogs"))
        )
        stand_in.known[mint(n)] = {
            "createdAt": "2026-01-01T00:00:00Z",
            "twitter": f"x.com/i/status/{post}",
            "telegram": f"t.me/cats{chance.randrange(tokens)}",
            "website": f"http://site{n}.example.com/",
        }
    for post in range(1, 6):
        stand_in.posts[str(post)] = x_post(post, x_user("dogs"))
    events = [
        {"tokenAddress": mint(n % tokens), "approxBuyUsd": n % 3, "approxSellUsd": 1}
        for n in range(tokens * 4)
    ]
    # Half have an id, and each of those comes twice.
    named = [event | {"eventId": f"e{n}"} for n, event in enumerate(events[::2])]
    return write_lines(path, [*named, *events[1::2], *named])


def progress(db):
    """Events counted and entries read."""
    try:
        with closing(sqlite3.connect(f"file:{db}?mode=ro", uri=True)) as store:
            done = "(SELECT count(*) FROM flow_events) + (SELECT count(*) FROM token_entries WHERE status = 'ok')"
            return store.execute(f"SELECT {done}").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def _arguments(events, db):
    return "run", "--events", events, "--no-server", "--no-refresh", "--db", db


def run_to_the_end(events, db, env):
    tokentrail(*_arguments(events, db), env=env, stdin=subprocess.DEVNULL)


def run_killed(events, db, env, kills, total):
    """How many of the kills came when that run had stored something and more was left."""
    chance, landed = random.Random(11), 0
    for mark in sorted(chance.uniform(0, 0.8 * total) for _ in range(kills)):
        before = progress(db)
        process = start(*_arguments(events, db), env=env, stderr=subprocess.DEVNULL)
        while process.poll() is None and progress(db) <= max(mark, before):
            time.sleep(0.005)
        time.sleep(chance.uniform(0, 0.02))
        process.send_signal(signal.SIGKILL)
        landed += process.wait() == -signal.SIGKILL and before < progress(db) < total
    run_to_the_end(events, db, env)
    return landed


async def outcome(db):
    async with open_store(Settings(db=str(db))) as store:
        demand = sorted(await store.values(FLOW_EVENTS, ["mint", "buy_usd", "sell_usd"], {}))
    return await graph_of(db, without=_TIMES + _BY_CHANCE) | {"demand": demand}


def differences(one, other):
    """For each table that differs, its first pair of unlike rows."""
    return {
        table: next(pair for pair in zip_longest(rows, other[table]) if pair[0] != pair[1])
        for table, rows in one.items()
        if rows != other[table]
    }
