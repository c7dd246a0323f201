"""The index that writes keep up is the index that a rebuild makes, whatever happens on the way."""

import asyncio
import itertools
import os
import random
import signal
import time
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.query.histories import History, answers, differences, sum_every_key
from tests.query.scene import START, scene_on
from tests.support.command import start, tokentrail, write_lines
from tests.support.stand_in import mint
from tokentrail.app import open_store
from tokentrail.index import indexer
from tokentrail.index.as_of import AsOf
from tokentrail.index.indexer import Indexer, read_rows
from tokentrail.index.keys import key_hash
from tokentrail.index.rebuild import build_if_missing, reindex
from tokentrail.index.token_uses import keys_used
from tokentrail.model.errors import StoreError
from tokentrail.model.times import MILLISECOND, from_ms
from tokentrail.model.uses import NEVER
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.ops.prune_tokens import prune_tokens
from tokentrail.query.pasted_text import resolve
from tokentrail.query.queries import Queries
from tokentrail.settings import Settings
from tokentrail.store.query import Delete, Insert
from tokentrail.store.tables import INDEX_STATE, LINKS, TOKENS, USE_COUNTS, USES

SEEDS = range(int(os.environ.get("SEEDS", "3")))


@pytest.fixture(params=[*(("sqlite", seed) for seed in SEEDS), ("mongo", 1000)], ids=str)
def case(request, tmp_path):
    kind, seed = request.param
    return (tmp_path / "trail.db" if kind == "sqlite" else request.getfixturevalue("mongo_url")), seed


async def stored_uses(store):
    return await store.find(USES, {}, USES.key)


async def rebuilt_uses(store):
    await store.apply([Delete(USES, {})])
    await reindex(store)
    return await stored_uses(store)


async def eventful(scene, seed):
    """A history with backfills and corrected launch times among its launches, renames and deletions."""
    history, chance = History(scene, seed), random.Random(seed)
    for turn in range(4):
        await history.live(9)
        past = START - timedelta(minutes=chance.randrange(90))
        await scene.rig.record(scene.seed(f"old {turn}", chance.choice(history.urls), created_at=past))
        token = chance.choice(await scene.store.find(TOKENS, {}, ["mint"]))
        at = (token.launched_at or scene.clock()) - timedelta(seconds=chance.choice((1, 500)))
        better = scene.seed("", created_at=at, from_chain=True, slot=chance.randrange(1, 9), name=token.name)
        await scene.rig.record(replace(better, mint=token.mint, complete=False))
    return history


async def test_upkeep_and_rebuild_agree(case, monkeypatch):
    db, seed = case
    async with scene_on(db) as scene:
        await History(scene, seed + 500).launch()
        await sum_every_key(scene.store, monkeypatch)
        history = await eventful(scene, seed)
        await sum_every_key(scene.store, monkeypatch)
        await history.live(6)  # These writes meet sums, and must outdate the right ones.
        archive = EvidenceArchive.of(scene.rig.app.context.settings)
        assert await prune_tokens(scene.store, archive, START + timedelta(minutes=5), scene.clock())
        questions = history.questions()
        kept, said = await stored_uses(scene.store), await answers(scene.queries, questions)
        assert await scene.store.count(USE_COUNTS, {})

        assert await rebuilt_uses(scene.store) == kept
        await scene.store.write([Delete(INDEX_STATE, {}), Delete(USES, {})])
        await build_if_missing(scene.store)
        assert await stored_uses(scene.store) == kept
        await scene.store.write([Delete(USE_COUNTS, {})])
        assert not differences(said, await answers(scene.queries, questions))


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_change_falls_between_the_times_that_the_index_looks_at(tmp_path, seed):
    async with scene_on(tmp_path / "trail.db") as scene:
        await eventful(scene, seed)
        uses = await stored_uses(scene.store)
        tokens = await read_rows(scene.store, {use.mint for use in uses})
    for mint_, rows in tokens.items():
        every = [rows.token, *rows.entries, *rows.links, *rows.marks]
        every += [revision for row in every for revision in getattr(row, "revisions", ())]
        values = [getattr(row, name) for row in every for name in row.__struct_fields__]
        times = {
            value + step * MILLISECOND for value in values if type(value) is type(START) for step in (-1, 0)
        }
        for as_of in (AsOf(at, basis) for at in times for basis in ("known", "reconstructed")):
            filed = [
                (use.key, (use.ranked_at, use.slot, use.position, use.flags), use.depth)
                for use in uses
                if use.mint == mint_
                and getattr(use, f"{as_of.basis}_from")
                <= as_of.ms
                < (getattr(use, f"{as_of.basis}_until") or NEVER)
            ]
            used = [
                (key_hash(key), place, depth) for key, (place, depth, _) in keys_used(rows, as_of).items()
            ]
            assert sorted(filed) == sorted(used), (mint_, as_of)


async def test_a_token_that_comes_back_is_indexed_with_the_entries_that_it_left(tmp_path):
    async with scene_on(tmp_path / "trail.db") as scene:
        await scene.launch("first", "x.com/cats")
        (token,) = await scene.store.find(TOKENS, {})
        for gone in ([], [Delete(LINKS, {})]):
            await scene.store.write([Delete(TOKENS, {}), *gone])
            await scene.store.write([Insert(TOKENS, token)])
            kept = await stored_uses(scene.store)
            assert any(use.kind == "account" for use in kept) and await rebuilt_uses(scene.store) == kept


def launches(path, count):
    rows = [
        {"mint": mint(n), "created_at": from_ms(1_772_000_000_000 + n * 7919 % count * 1000).isoformat()}
        | {"twitter": f"https://x.com/a/status/{n % 5 + 20}"}
        for n in range(count)
    ]
    return write_lines(path, rows)


async def test_mints_that_differ_only_in_case_are_both_indexed(db_url, tmp_path):
    mints = ["Fnr5zJMErNJsCJDZTs87Gk5i3rG7NhduFBT5Uumgpump", "Fnr5zjMErNJsCJDZTs87Gk5i3rG7NhduFBT5Uumgpump"]
    rows = [{"mint": each, "twitter": "x.com/cats", "created_at": "2026-03-01"} for each in mints]
    tokentrail("record", "--from", write_lines(tmp_path / "t.jsonl", rows), "--offline", "--db", db_url)
    for _ in ("by upkeep", "in bulk"):
        async with open_store(Settings(db=db_url)) as store:
            assert [each.mint for each in (await Queries(store).who("@cats")).tokens] == mints
            assert await resolve(store, mints[0].lower()) == mints[0]
            await store.write([Delete(INDEX_STATE, {})])


async def test_a_kill_in_mid_import_leaves_an_index_that_is_whole(db_url, tmp_path):
    async with open_store(Settings(db=db_url), create=True) as store:
        process = start("record", "--from", launches(tmp_path / "t.jsonl", 6000), "--offline", "--db", db_url)
        deadline = time.monotonic() + 120
        while not await store.count(TOKENS, {}) and time.monotonic() < deadline:
            await asyncio.sleep(0.005)
        process.send_signal(signal.SIGKILL)
        process.communicate()
    await asyncio.sleep(0.5)  # A server finishes the command that it has.
    async with open_store(Settings(db=db_url)) as store:
        found = await stored_uses(store)
        assert 0 < len({use.mint for use in found}) == await store.count(TOKENS, {}) < 6000
        assert await rebuilt_uses(store) == found


async def test_the_next_process_indexes_what_a_failed_one_wrote(mongo_url, monkeypatch):
    async def fail(*_):
        raise StoreError("the server is away")

    async with scene_on(mongo_url) as scene:
        await scene.launch("first", "x.com/cats")
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(Indexer, "refresh", fail)
            await scene.launch("second", "x.com/cats")
        assert (await scene.queries.who("@cats")).effective == 1
    assert '"effective": 2' in tokentrail("who", "@cats", "--json", "--db", mongo_url).stdout.replace(
        '":2', '": 2'
    )


@pytest.mark.parametrize("pruned", [False, True])
async def test_a_sum_that_was_made_just_before_a_failed_write_is_not_trusted(
    mongo_url, monkeypatch, tmp_path, pruned
):
    calls = itertools.count()

    async def miss_the_sums_and_fail(*_):
        if next(calls):
            raise StoreError("the server is away")
        return []

    tokentrail("record", "--from", launches(tmp_path / "t.jsonl", 600), "--offline", "--db", mongo_url)
    post, past = "x.com/a/status/20", from_ms(1_772_000_300_500)
    async with scene_on(mongo_url) as scene:
        await reindex(scene.store)
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(indexer, "outdated_counts", miss_the_sums_and_fail)
            if pruned:
                await scene.store.write([Delete(TOKENS, {"mint": mint(300)})])
            else:
                await scene.rig.record(scene.seed("late", post, created_at=past))
    async with open_store(Settings(db=mongo_url)) as store:
        assert (await Queries(store).who(post, 1)).effective == (119 if pruned else 121)


async def test_reindex_mends_what_another_program_changed_and_a_missing_index_is_built(db_url, tmp_path):
    tokentrail("record", "--from", launches(tmp_path / "t.jsonl", 200), "--offline", "--db", db_url)
    async with open_store(Settings(db=db_url)) as store:
        store.follower = None
        await store.write([Delete(TOKENS, {"mint": mint(0)})])
    assert tokentrail("reindex", "--db", db_url).stdout == "Indexed 199 tokens.\n"
    async with open_store(Settings(db=db_url)) as store:
        mended = await stored_uses(store)
        assert len({use.mint for use in mended}) == 199 and await store.count(USE_COUNTS, {})
        await store.write([Delete(table, {}) for table in (USES, USE_COUNTS, INDEX_STATE)])
    async with open_store(Settings(db=db_url)) as store:
        assert await stored_uses(store) == mended
