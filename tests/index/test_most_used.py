"""`top` leaves out keys by an upper bound. Its leaders are still those of a plain count."""

import random
from collections import Counter

import pytest

from tokentrail.app import open_store
from tokentrail.index import key_counts, leaders
from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import key_hash
from tokentrail.model.times import from_ms
from tokentrail.model.uses import NEVER, Use
from tokentrail.settings import Settings
from tokentrail.store.query import Delete, Upsert
from tokentrail.store.tables import LEADERS, USES


def random_uses(chance, tokens):
    """Posts are skewed, sites come in bursts, and a venue is seldom used twice."""
    for token in tokens:
        at, kind = chance.randrange(100), chance.choice(("post", "post", "site", "venue"))
        number = {"post": int(80 ** chance.random()), "site": at + chance.randrange(3)}.get(kind)
        number = number or chance.randrange(1, 9000)
        # The most used keys are known last, so that their bounds mislead.
        since = chance.randrange(100) + 100 // number
        period, key = (since, chance.choice((None, None, since + 20))), f"{kind}{number}"
        named = (None, None) if number == 2 and at > 70 and chance.random() < 0.5 else (kind, key)
        at = NEVER if chance.random() < 0.05 else at * 1000
        yield Use(key_hash(key), at, token, 0, f"m{token}", 0, 0, 0, 0, *period, *period, *named)


@pytest.mark.parametrize(("rows", "listed"), [(6, 2), (40, 8), (60, 64), (2000, 64)])
async def test_bounds_change_no_leader(tmp_path, monkeypatch, rows, listed):
    monkeypatch.setattr(leaders, "ROWS_IN_A_BLOCK", rows)
    monkeypatch.setattr(leaders, "_LISTED", listed)
    monkeypatch.setattr(key_counts, "FEWEST_ROWS", 8)
    monkeypatch.setattr(leaders, "_NEWEST", rows // 15 + 1)
    chance, uses = random.Random(rows), []
    async with open_store(Settings(db=str(tmp_path / "trail.db")), create=True) as store:
        for turn, size in enumerate((900, 6, 6)):
            more = list(random_uses(chance, range(1000 * turn, 1000 * turn + size)))
            gone = [uses.pop(chance.randrange(len(uses))) for _ in range(2 if uses else 0)]
            changes = [
                *(Upsert(USES, use) for use in more),
                *(Delete(USES, USES.key_of(use)) for use in gone),
            ]
            await store.write([*await key_counts.outdated_counts(store, more + gone), *changes])
            uses += more
            if turn < 2:
                await key_counts.sum_uses(store, [key_hash(f"post{number}") for number in range(4)])
                await leaders.sum_leaders(store)
        assert rows > 900 or await store.count(LEADERS, {}) > 3

        for _ in range(80):
            at, limit = chance.choice((chance.randrange(1, 220), 500)), chance.choice((1, 2, 5))
            kind, start = chance.choice(("post", "site", "venue")), chance.randrange(90_000)
            span = chance.choice((key_counts.EVERY_RANK, (start, chance.randrange(start, 101_000) + 1)))
            plain = Counter(
                use.subject
                for use in uses
                if use.kind == kind
                and span[0] <= use.ranked_at < span[1]
                and use.known_from <= at < (use.known_until or 999)
            )
            expected = sorted(((key, n) for key, n in plain.items() if n > 1), key=lambda e: (-e[1], e[0]))
            assert await leaders.most_used(store, AsOf(from_ms(at)), span, kind, limit) == expected[:limit]
