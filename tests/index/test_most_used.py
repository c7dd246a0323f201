"""`top` leaves out keys by an upper bound. Its leaders are still those of a plain count."""

import random
from collections import Counter

import pytest

from tokentrail.app import open_store
from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import key_hash
from tokentrail.model.times import from_ms
from tokentrail.model.uses import Use
from tokentrail.query import top
from tokentrail.settings import Settings
from tokentrail.store.query import Upsert
from tokentrail.store.tables import USES


@pytest.mark.parametrize("most_bounds", [12, 1000])
async def test_bounds_change_no_leader(tmp_path, monkeypatch, most_bounds):
    monkeypatch.setattr(top, "_MOST_BOUNDS", most_bounds)
    chance, uses = random.Random(1), []
    for token in range(900):
        number = int(80 ** chance.random())
        # The most used keys are known last, so that their bounds mislead.
        since, at = chance.randrange(100) + 100 // number, chance.randrange(100)
        period = since, chance.choice((None, None, since + 20))
        key, kind = f"k{number}", chance.choice(("post", "post", "site"))
        uses.append(Use(key_hash(key), at, token, 0, f"m{token}", 0, 0, 0, 0, *period, *period, kind, key))
    async with open_store(Settings(db=str(tmp_path / "trail.db")), create=True) as store:
        await store.write([Upsert(USES, use) for use in uses])
        for _ in range(60):
            at, start, limit = chance.randrange(1, 220), chance.randrange(90), chance.choice((1, 2, 5))
            counts = Counter(
                use.subject
                for use in uses
                if use.kind == "post"
                and use.ranked_at >= start
                and use.known_from <= at < (use.known_until or 999)
            )
            expected = sorted(((key, n) for key, n in counts.items() if n > 1), key=lambda e: (-e[1], e[0]))
            assert (
                await top._most_used(store, AsOf(from_ms(at)), (start, 100), "post", limit)
                == expected[:limit]
            )
