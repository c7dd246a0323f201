"""A token's own links, looked up again. Every reply is made up."""

from datetime import timedelta

from tests.support.stand_in import mint
from tokentrail.model.revision import rewind
from tokentrail.model.token_input import TokenInput
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.ops.prune_tokens import count_tokens, prune_tokens
from tokentrail.store.tables import TOKENS


async def test_additions_become_entries_and_removals_are_dated(week):
    await week.add("cat", twitter="https://x.com/old", website="https://t.me/samplecoin")
    week.list_links("cat", "https://x.com/new", "t.me/samplecoin")
    await week.at(5)
    await week.at(15)
    old, kept, new = await week.entries("cat")
    assert (week.minute(old.removed_at), kept.removed_at) == (5, None)
    assert rewind(old, week.start + timedelta(minutes=4)).removed_at is None
    assert (new.raw, new.status, new.source) == ("https://x.com/new", "ok", "dexscreener")
    assert week.minute(new.declared_at) == 5
    assert await week.told(mint("cat")) == [(5, "link_removed", old.target), (5, "link_added", new.target)]

    week.list_links("cat", "https://x.com/new", "t.me/samplecoin", "https://twitter.com/OLD")
    await week.at(60)
    assert [entry.removed_at for entry in await week.entries("cat")] == [None] * 3
    assert (await week.told(mint("cat")))[2:] == [(60, "link_added", old.target)]


async def test_no_profile_is_no_removal(local):
    await local.add("none", twitter="https://x.com/a")
    await local.add("only a picture", twitter="https://x.com/a")
    local.list_links("only a picture")
    await local.rig.record(
        TokenInput(
            mint=mint("prose"),
            source="file",
            created_at=local.start,
            description="t.me/samplecoin",
            complete=True,
        )
    )
    local.list_links("prose", "https://x.com/a")
    await local.at(5)
    assert [each.kind for each in await local.changes()] == ["link_added"]


async def test_tokens_are_looked_up_in_batches(local):
    await local.rig.record(*map(local.rig.seed, range(90)))
    assert (await local.at(5)).sampled == 90
    assert local.stand_in.calls("/dexscreener") == 3


async def test_a_token_that_added_a_link_outlasts_a_prune_of_its_launch(week, tmp_path):
    for name in ("cat", "idle"):
        await week.add(name, twitter="https://x.com/old")
    week.list_links("cat", "https://x.com/old", "https://x.com/new")
    await week.at(5)
    store, archive = week.rig.store, EvidenceArchive(tmp_path, 1)
    for minutes, left in ((2, [mint("cat")]), (6, [])):
        cutoff = week.start + timedelta(minutes=minutes)
        assert await count_tokens(store, cutoff) == 1
        assert (await prune_tokens(store, archive, cutoff, cutoff))["tokens"] == 1
        assert [each.mint for each in await store.find(TOKENS, {})] == left
