"""The real tokens, stored and routed, against plain counting."""

import gzip
import json
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from contextlib import ExitStack
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

import tokentrail
from tests.support.command import write_lines
from tests.support.shared import shared_path

FILE = shared_path("data/tokens/tokens.jsonl.gz")
FIELDS = ("twitter", "website", "telegram", "discord")
KINDS = ("post", "account", "venue", "site", "page", "search")
MINUTE = timedelta(seconds=60)


def launch_of(row):
    """A token that was seen days before its stated creation had launched by the sighting."""
    created, seen = (
        row.get(name) and datetime.fromisoformat(row[name]) for name in ("created_at", "seen_at")
    )
    return seen if not created or (seen and seen + timedelta(days=2) < created) else created


@pytest.fixture(scope="module")
def rows():
    with gzip.open(FILE, "rt") as lines:
        return sorted(
            filter(launch_of, map(json.loads, lines)), key=lambda row: (launch_of(row), row["mint"])
        )


@pytest.fixture(scope="module", params=["sqlite", "mongo"])
def real(request, rows, tmp_path_factory):
    """Recorded in two parts, with the feature table after each. MongoDB, which is slower, gets a part of them."""
    folder = tmp_path_factory.mktemp("real")
    with ExitStack() as stack:
        db = folder / "real.db"
        if request.param == "mongo":
            db, rows = stack.enter_context(request.getfixturevalue("mongo").database()), rows[-7000:]
        trail = stack.enter_context(tokentrail.open(db, offline=True))
        half, tables = len(rows) // 2, []
        for part in (rows[:half], rows[half:]):
            trail.record(file=write_lines(folder / "part.jsonl", part), launch_links=True)
            tables.append(trail.features(at="60s"))
        launched = {row["mint"]: launch_of(row) for row in rows}
        users = defaultdict(set)
        for token in trail.export("tokens"):
            for entry in filter(lambda each: each["target"], token["entries"]):
                for key in {entry["target"], tokentrail.route(entry["url"]).domain} - {None}:
                    users[key].add((launched[token["mint"]], token["mint"]))
        users = {key: sorted(each) for key, each in users.items()}
        yield SimpleNamespace(trail=trail, rows=rows, tables=tables, split=launch_of(rows[half]), users=users)


def test_later_launches_change_no_earlier_row(real):
    before, after = real.tables
    settled = sum(at < real.split for at in before["as_of"].to_pylist())
    assert settled > 0.9 * len(before) and len(after) == len(real.rows)
    assert before.slice(0, settled).equals(after.slice(0, settled))


@pytest.mark.parametrize("kind", KINDS)
def test_every_count_and_rank_equals_a_plain_count(real, kind):
    names = ("subject", "direct", "effective", "rank", "first_mint", "seconds_behind")
    table = real.tables[1].select(["mint", "launched_at", *(f"{kind}_{name}" for name in names)])
    ranks = []
    for mint, launched, subject, *found in zip(*table.to_pydict().values(), strict=True):
        if subject:
            users = real.users[subject]
            count = bisect_right(users, (launched + MINUTE, "~"))
            rank = users.index((launched, mint)) + 1
            assert found == [count, count, rank, users[0][1], (launched - users[0][0]).total_seconds()], (
                subject
            )
            ranks.append(rank)
    assert len(ranks) > 50 and max(ranks) > 1


def test_top_who_and_cards_equal_a_plain_count(real):
    top = real.trail.top("all", limit=5).rows
    assert {row.kind for row in top} == set(KINDS)
    for row in top:
        users = real.users[row.subject]
        assert (row.effective, row.first.mint) == (len(users), users[0][1])
        assert [(each.launched_at, each.mint) for each in real.trail.who(row.subject).tokens] == users
        assert [each.rank for each in real.trail.who(row.subject, 1, len(users) - 1).tokens] == [len(users)]
        [use] = [each for each in real.trail.token(users[1][1]).reuse if each.subject == row.subject]
        assert (use.rank, use.effective) == (2, len(users))


def test_the_most_reused_tweet_under_any_spelling(real):
    """Found with a pattern of this test's own, and not with the router."""
    tweets = defaultdict(list)
    for row in real.rows:
        text = " ".join(row.get(name) or "" for name in (*FIELDS, "description"))
        for id in set(re.findall(r"(?:x|twitter)\.com/\w+/status/(\d+)", text, re.IGNORECASE)):
            tweets[id].append(row["mint"])
    id, mints = max(tweets.items(), key=lambda each: len(each[1]))
    assert real.trail.top("all", "post", 1).rows[0].effective == len(mints) > 5
    for spelling in (
        f"https://x.com/someone/status/{id}",
        f"twitter.com/Other/status/{id}?s=20&t=abc",
        f" HTTP://MOBILE.TWITTER.COM/i/web/status/{id}/photo/1 ",
        f"https://fxtwitter.com/a/status/{id}#x",
        f"x:tweet:{id}",
    ):
        who = real.trail.who(spelling)
        assert who.target == f"x:tweet:{id}"
        assert [(each.rank, each.mint) for each in who.tokens] == list(enumerate(mints, 1))


def test_with_nothing_read_only_wallets_relate_tokens(real):
    wallets = Counter(row["creator"] for row in real.rows if row.get("creator"))
    groups = {}
    for wallet, _ in wallets.most_common(20):
        card = real.trail.token(next(row["mint"] for row in real.rows if row.get("creator") == wallet))
        groups[wallet] = [(group.via, group.count + 1) for group in card.related]
    tools = [wallet for wallet in groups if real.trail.who(wallet, 1).notes]
    assert tools
    assert groups == {wallet: [] if wallet in tools else [("wallet", wallets[wallet])] for wallet in groups}
    assert real.tables[1]["related_tokens"].null_count == len(real.rows)
