"""The best account of a launch wins, and each link is dated by it, in whatever order they come."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.model.revision import rewind
from tokentrail.model.times import to_ms
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.recording.ingest import ingest
from tokentrail.store.tables import CHANGES, TOKENS

LAUNCH = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture
async def rig(store_url):
    async with rig_on(store_url, offline=True) as made:
        yield made


def after(**amount):
    return LAUNCH + timedelta(**amount)


def tweet(at):
    return f"https://x.com/cats/status/{(to_ms(at) - 1288834974657) << 22}"


async def tell(rig, name="a", source="file", **facts):
    (done,) = await ingest(
        rig.app.context, [TokenInput(mint=mint(name), source=source, **facts)], Priority.BACKFILL
    )
    return await rig.store.get(TOKENS, done.token.mint)


ACCOUNTS = [
    ({"created_at": after(seconds=2), "from_chain": True, "slot": 7, "position": 3}, "chain"),
    ({"created_at": after(seconds=1), "slot": 6}, "creation"),
    ({"created_at": after(seconds=5)}, "creation"),
    ({"first_pool_at": LAUNCH}, "first_pool"),
    ({"seen_at": after(seconds=3), "first_transfer_at": after(seconds=4)}, "seen"),
    ({"first_transfer_at": after(days=1)}, "first_transfer"),
]
"""The best first."""


async def test_the_order_of_imports_never_matters(rig):
    rng = random.Random(1)
    for number in range(25):
        chosen = rng.sample(range(len(ACCOUNTS)), rng.randint(1, len(ACCOUNTS)))
        for index in chosen:
            links = [("telegram", "t.me/cats")]
            token = await tell(
                rig, str(number), links=links, complete=True, launch_links=True, **ACCOUNTS[index][0]
            )
        best, source = ACCOUNTS[min(chosen)]
        assert (token.launched_at, token.launch_source) == (next(iter(best.values())), source)
        assert (token.slot, token.position) == (best.get("slot"), best.get("position"))
        assert [entry.declared_at for entry in await rig.entries(str(number))] == [token.launched_at]


async def test_a_signer_replaces_a_stated_creator_from_when_it_was_known(rig):
    victim, signer = mint("victim"), mint("signer")
    await tell(rig, source="jupiter", created_at=LAUNCH, creator=victim, dev_mints=90, dev_migrations=9)
    before = rig.clock()
    chain = {"created_at": after(seconds=1), "from_chain": True, "signer": signer, "named_creator": victim}
    await tell(rig, source="chain", creator=signer, **chain)
    token = await tell(rig, source="jupiter", created_at=LAUNCH, creator=victim, dev_mints=91)
    assert (token.creator, token.named_creator, token.dev_mints) == (signer, victim, None)
    then = rewind(token, before)
    assert (then.creator, then.launched_at, then.dev_mints, then.dev_migrations) == (victim, LAUNCH, 90, 9)
    await tell(rig, "platform", source="chain", **chain)
    assert (await tell(rig, "platform", creator=victim)).creator is None


@pytest.mark.parametrize(
    ("facts", "born", "timing"),
    [
        ({"launch_links": True}, after(seconds=-9), "launch"),
        ({"launch_links": True}, after(seconds=20), "launch"),
        ({"launch_links": True}, after(hours=1), "added"),
        ({"launch_links": True}, after(days=20_000), "launch"),
        ({"seen_at": after(seconds=100)}, LAUNCH, "launch"),
        ({"seen_at": after(seconds=130)}, LAUNCH, "undated"),
        ({}, LAUNCH, "undated"),
        ({}, after(hours=1), "added"),
    ],
)
async def test_a_link_counts_from_when_it_was_public(rig, facts, born, timing):
    await tell(rig, created_at=LAUNCH, links=[("twitter", tweet(born))], complete=True, **facts)
    (entry,) = await rig.entries("a")
    assert entry.timing == timing
    assert entry.declared_at == (LAUNCH if timing == "launch" else facts.get("seen_at", entry.recorded_at))


@pytest.mark.parametrize("order", [1, -1])
async def test_a_link_that_the_launch_lacked_was_added(rig, order):
    rows = [{"launch_links": True}, {"links": [("twitter", tweet(after(days=-1)))], "seen_at": after(days=2)}]
    for row in rows[::order]:
        await tell(rig, created_at=LAUNCH, complete=True, **row)
    (entry,) = await rig.entries("a")
    assert (entry.timing, entry.declared_at) == ("added", after(days=2))


async def test_a_better_launch_time_dates_the_links_again(rig):
    await tell(
        rig, source="event", first_transfer_at=rig.clock(), links=[("telegram", "t.me/cats")], complete=True
    )
    before = rig.clock()
    await tell(rig, created_at=LAUNCH)
    (entry,) = await rig.entries("a")
    assert (rewind(entry, before).timing, entry.timing) == ("launch", "undated")
    assert entry.declared_at == entry.recorded_at


async def test_rows_of_one_file_add_no_link_to_each_other(rig):
    row = {"mint": mint("a"), "source": "file", "created_at": LAUNCH, "complete": True}
    others = [TokenInput(mint=mint(str(n)), source="file", complete=True) for n in range(1000)]
    first, last = (TokenInput(**row, links=[("telegram", f"t.me/cats{n}")]) for n in (1, 2))
    await rig.record(first, *others, last)
    assert [entry.timing for entry in await rig.entries("a")] == ["undated"] * 2
    assert await rig.store.count(CHANGES, {}) == 0
