"""Counts and ranks from sums and rows equal a plain count, on random uses of three keys."""

import random

import pytest
from msgspec.structs import replace

from tokentrail.app import open_store
from tokentrail.index import key_counts
from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import key_hash, token_hash
from tokentrail.index.users import RankedUser, Wanted, are_tied, read_in_order, read_page, read_users
from tokentrail.model.status import Status
from tokentrail.model.times import from_ms
from tokentrail.model.tokens import Link
from tokentrail.model.uses import NEVER, PRECISE_TIME, UNDATED_LINK, Use
from tokentrail.settings import Settings
from tokentrail.store.query import Delete, Upsert
from tokentrail.store.tables import LINKS, USE_COUNTS, USES

KEYS = ("account:a", "target:b", "c")


def random_uses(chance, mints):
    for mint in mints:
        launch = NEVER if chance.random() < 0.1 else chance.randrange(200) * 500
        slot = chance.randrange(3) if launch < NEVER else 0
        for key, share in zip(KEYS, (0.8, 0.3, 0.05), strict=True):
            since = min(launch, 100_000) + chance.choice((0, 1, 2, 30)) * 1000
            for part in range(chance.choice((1, 1, 1, 2)) if chance.random() < share else 0):
                at = launch if launch == NEVER or chance.random() < 0.9 else launch + chance.randrange(9000)
                until = since + 3000 if not part and chance.random() < 0.3 else None
                flags = UNDATED_LINK * (chance.random() < 0.02)
                place = key_hash(key), at, token_hash(mint), part, mint, slot, 0, chance.random() < 0.2, flags
                yield Use(
                    *place[:7], int(place[7]), flags, since, until, since + 1, until and until + 1, None, None
                )
                if until is None:
                    break
                since = until


def behind_the_address(chance, uses):
    """Makes `b` an address. Nearly all of its tokens have found the object `a` there, most in the same place."""
    others = {use.mint: use for use in uses if use.key == key_hash(KEYS[1])}
    for use in uses:
        if use.key == key_hash(KEYS[1]):
            yield replace(use, kind="account", subject=KEYS[1])
        elif use.key != key_hash(KEYS[0]) or use.mint not in others:
            yield use
    for use in others.values():
        if chance.random() < 0.9:
            later = use.known_from + chance.choice((0, 2000))
            use = replace(use, key=key_hash(KEYS[0]), known_from=later)
            yield use if chance.random() < 0.9 else replace(use, depth=1, slot=use.slot + chance.randrange(2))


def link_of(mint):
    times = dict.fromkeys(("declared_at", "observed_at", "linked_at"), from_ms(0))
    others = {"platform": "x", "link_depth": 0, "entry_url": "", "status": Status.OK}
    return Link(mint=mint, target="b", type="account", object="a", root=True, **times, **others)


def plain_count(uses, subject, basis, at):
    by_mint = {}
    for use in uses:
        counts_then = getattr(use, f"{basis}_from") <= at < (getattr(use, f"{basis}_until") or NEVER)
        if counts_then and use.key in map(key_hash, subject):
            by_mint.setdefault(use.mint, []).append(use)
    best = {mint: min((u.ranked_at, u.slot, u.flags) for u in each) for mint, each in by_mint.items()}
    depths = {mint: min(use.depth for use in each) for mint, each in by_mint.items()}
    return sorted(
        RankedUser(at, slot, 0, mint, depths[mint], flags) for mint, (at, slot, flags) in best.items()
    )


@pytest.mark.parametrize("seed", range(4))
async def test_sums_change_no_answer(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(key_counts, "FEWEST_ROWS", 3)
    chance, uses = random.Random(seed), []
    async with open_store(Settings(db=str(tmp_path / "trail.db")), create=True) as store:
        store.follower = None  # The uses are made up, and do not follow from the links.
        for turn in range(3):
            more = list(random_uses(chance, [f"m{turn}x{n}" for n in range(120 if turn < 2 else 4)]))
            gone = []
            if seed % 2:
                more = list(behind_the_address(chance, more))
                await store.write([Upsert(LINKS, link_of(mint)) for mint in {use.mint for use in more}])
                addressed = {use.mint for use in uses if use.key == key_hash(KEYS[1])}
                gone = [use for use in uses if use.key == key_hash(KEYS[0]) and use.mint in addressed][:2]
                uses = [use for use in uses if use not in gone]
            changes = [
                *(Upsert(USES, use) for use in more),
                *(Delete(USES, USES.key_of(use)) for use in gone),
            ]
            await store.write([*await key_counts.outdated_counts(store, more + gone), *changes])
            if turn < 2:
                await key_counts.sum_uses(store, [*map(key_hash, KEYS)])
            uses += more
        assert await store.count(USE_COUNTS, {}) > 6
        assert bool(await store.count(USE_COUNTS, {"within": key_hash(KEYS[0])})) == bool(seed % 2)

        for _ in range(60):
            subject, basis = KEYS[: chance.randint(1, 3)], chance.choice(("known", "reconstructed"))
            start = chance.randrange(1000, 160_000)
            times = start, start + chance.choice((0, 20_000))
            at = chance.randint(*times)
            if not (expected := plain_count(uses, subject, basis, at)):
                continue
            place = chance.randrange(len(expected))
            user, second = expected[place], expected[place].ranked_at // 1000 * 1000
            wanted = {subject: Wanted([(second, second + 1000)], leading=3, earlier=9)}
            users = (await read_users(store, basis, times, wanted))[subject].at(times[1]).at(at)
            stats, ranked = users.stats_at(at, user.mint), user.ranked_at < NEVER
            assert (stats.effective, stats.direct) == (
                len(expected),
                sum(not each.depth for each in expected),
            )
            assert stats.rank == (place + 1 if ranked else None)
            assert users.listed(limit=3) == expected[:3]
            if ranked:
                assert stats.first == (expected[0].ranked_at, expected[0].mint)
                assert stats.tied == any(are_tied(user, each) for each in expected if each is not user)
                assert stats.undated == any(each.flags & UNDATED_LINK for each in expected[: place + 1])
                assert users.earlier(at, user.mint, 9) == [each.mint for each in expected[:place][-9:]]
            limit, offset = chance.choice((None, 1, 20)), chance.randrange(len(expected) + 3)
            _, page = await read_page(store, AsOf(from_ms(at), basis), subject, limit, offset)
            assert page == expected[offset:][:limit]
            span, least = (0, chance.choice((NEVER, 60_000))), chance.choice((1, 5, 50))
            newest = await read_in_order(
                store, AsOf(from_ms(at), basis), KEYS[0], span, least, newest_first=True
            )
            everyone = [each for each in plain_count(uses, KEYS[:1], basis, at) if each.ranked_at < span[1]][
                ::-1
            ]
            assert newest == everyone[: max(least, len(newest))]


@pytest.mark.parametrize(
    ("one", "other", "tied"),
    [
        ((1000, 0, 0, 0), (2000, 0, 0, 0), False),
        ((1000, 0, 0, 0), (1400, 0, 0, 0), True),
        ((1000, 7, 0, 0), (1000, 8, 0, 0), False),
        ((1000, 7, 0, 0), (1000, 7, 3, 0), True),
        ((1000, 7, 2, 0), (1000, 7, 3, 0), False),
        ((1000, 7, 2, 0), (1400, 0, 0, PRECISE_TIME), True),
        ((1100, 0, 0, PRECISE_TIME), (1400, 0, 0, PRECISE_TIME), False),
    ],
)
def test_only_a_slot_a_position_or_a_precise_time_orders_a_second(one, other, tied):
    assert are_tied(*(RankedUser(*each[:3], "mint", 0, each[3]) for each in (one, other))) is tied
