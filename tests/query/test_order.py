"""Who was first, and how sure that is, through the real recorder."""

import random
from datetime import timedelta
from itertools import permutations

import pytest
from msgspec.structs import replace

from tests.query.histories import sum_every_key
from tests.query.scene import scene_on
from tests.query.test_coverage import LAUNCHES, listen
from tests.support.stand_in import mint
from tokentrail.cli.card import card_lines
from tokentrail.model.coverage import LAUNCHPADS, Watermark
from tokentrail.model.retries import Scope
from tokentrail.model.revision import amend
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.ops.prune_tokens import count_tokens, prune_tokens
from tokentrail.query.signals import token_comparison
from tokentrail.recording import coverage_writes
from tokentrail.recording.ingest import ingest
from tokentrail.server.dashboard import wording
from tokentrail.store.query import CompareAndSwap
from tokentrail.store.tables import ENTRIES

SECOND = timedelta(seconds=1)


@pytest.fixture
def post(scene):
    scene.account(1, "cat")
    scene.wait(minutes=1)
    url = scene.post(1)
    scene.wait(seconds=30)
    return url


@pytest.fixture
async def feed(scene):
    """Call it to say that a live feed has stored every launch from the test's start until now."""
    start = scene.clock()

    async def reach(live_for=timedelta(0)):
        now = scene.clock()
        marks = [
            Watermark(launchpad=each, kind="launches", until=now, live_until=now + live_for)
            for each in LAUNCHPADS
        ]
        await coverage_writes.advance(scene.rig.app.context, start, marks)

    await reach()
    return reach


async def order(scene, subject, **when):
    return [(each.name, each.tied) for each in (await scene.queries.who(subject, **when)).tokens]


async def certain(scene, post, label="a", **when):
    """As the finding, the card, `who` and the features all say."""
    card = await scene.queries.token(mint(label), **when)
    finding = next(each for each in card.findings if each.code.endswith("_on_post"))
    said = finding.evidence["certain"]
    assert card.reuse[0].certain == (await scene.queries.who(post, **when)).certain == said
    assert (await scene.rows("1d", **when))[label]["post_certain"] == said
    assert (wording.finding_tone(finding) == "good") == said
    assert ("not certain" in finding.text) != said
    return said


async def without_metadata(scene, label):
    launch = TokenInput(mint=mint(label), source="chain", name=label, created_at=scene.clock())
    await ingest(scene.rig.app.context, [launch], Priority.LAUNCH)
    return launch


async def test_tokens_of_one_second_are_neither_first_nor_copies(scene, post):
    await scene.rig.record(scene.seed("a", post), scene.seed("b", post))
    scene.wait(seconds=5)
    await scene.launch("late", post)
    rows = await scene.rows()
    for label in "ab":
        found = await scene.findings(label)
        assert found["tied_on_post"].evidence["tied"]
        assert not {"first_on_post", "reused_post"} & found.keys()
        assert rows[label]["post_tied"]
        assert rows[label]["post_tied_with_first"]
    assert {rows[label]["post_rank"] for label in "ab"} == {1, 2}
    assert not (await scene.findings("late"))["reused_post"].evidence["tied"]
    assert [tied for _, tied in await order(scene, post)] == [True, True, False]
    assert (await scene.queries.top("all", "post")).rows[0].first.tied
    assert "(tied)" in "\n".join(card_lines(await scene.queries.token(mint("late"))))


@pytest.mark.parametrize("arrival", ["together", *map("".join, permutations("abc"))])
async def test_within_a_second_slots_decide_and_then_positions(scene, post, arrival):
    stated = scene.clock() + timedelta(milliseconds=900)
    seeds = [
        scene.seed("c", post, slot=8, position=5, from_chain=True),
        scene.seed("b", post, slot=8, position=0, from_chain=True),
        scene.seed("a", post, slot=7, created_at=stated),
    ]
    scene.wait(seconds=2)
    if arrival == "together":
        await scene.rig.record(*seeds)
    else:
        for seed in sorted(seeds, key=lambda each: arrival.index(each.name)):
            await scene.rig.record(seed)
    assert await order(scene, post) == [("a", False), ("b", False), ("c", False)]
    assert (await scene.rows("0s"))["a"]["launched_at"] == stated


async def test_a_better_launch_time_moves_the_rank_but_not_what_was_known(scene, post):
    original = scene.seed("original", post, from_chain=True)
    scene.wait(seconds=3)
    await scene.launch("copy", post)
    await scene.rig.record(replace(original, from_chain=False, created_at=None, seen_at=scene.clock()))
    before = scene.clock()
    scene.wait(minutes=1)
    await scene.rig.record(original)
    assert await order(scene, post) == [("original", False), ("copy", False)]
    assert await order(scene, post, as_of=before, basis="known") == [("copy", False), ("original", False)]
    assert "time from the chain" in "\n".join(card_lines(await scene.queries.token(mint("original"))))


@pytest.mark.parametrize("how", ["listing", "withheld", "younger post"])
async def test_an_old_token_that_adds_the_victims_post_is_the_copy(scene, how):
    scene.account(1, "cat")
    old = scene.seed("old")
    if how == "listing":
        await scene.rig.record(old)
    post = scene.post(1) if how != "younger post" else None
    scene.wait(days=1)
    post = post or scene.post(1)
    await scene.launch("victim", post)
    before = scene.clock()
    scene.wait(hours=3)
    linking = replace(old, links=[("twitter", post)], launch_links=how == "younger post")
    await scene.rig.record(
        replace(linking, source="metadata", metadata="read", withheld=True) if how == "withheld" else linking
    )

    assert "first_on_post" in await scene.findings("victim")
    said = (await scene.said("old"))["reused_post"]
    assert said == "2nd token on this tweet, 3 hours after the first; it added the link after launch"
    first, second = (await scene.queries.who(post)).tokens
    assert (first.name, second.timing, second.ranked_at) == ("victim", "added", scene.clock())
    assert second.launched_at == old.created_at
    assert [each.timing for each in (await scene.queries.token(mint("old"))).entries] == ["added"]
    assert (await scene.queries.top("all", "post")).rows[0].first.name == "victim"
    assert (await scene.rows("2d"))["old"]["post_added"]
    for basis in ("known", "reconstructed"):
        assert await order(scene, post, as_of=before, basis=basis) == [("victim", False)]


@pytest.mark.parametrize(
    ("address", "to"), [("old.com", "post"), ("bit.ly/AbCdEf123", "post"), ("old.com", "site")]
)
async def test_an_old_token_whose_link_later_redirects_to_the_victims_is_the_copy(scene, address, to):
    scene.account(1, "cat")
    scene.pages[address] = 503
    await scene.launch("old", f"http://{address}")
    scene.wait(hours=5)
    link = scene.post(1) if to == "post" else scene.site("victim.com/coin")
    await scene.launch("victim", link)
    before = scene.clock()
    scene.wait(hours=3)
    scene.pages[address] = link
    await scene.rig.recorder.pending(mint("old"), Scope())

    first, second = (await scene.queries.who(link)).tokens
    assert (first.name, second.timing, second.ranked_at) == ("victim", "added", scene.clock())
    assert not any(code.startswith("reused") for code in await scene.findings("victim"))
    assert [each.timing for each in (await scene.queries.who(address)).tokens] == ["launch"]
    for basis in ("known", "reconstructed"):
        assert await order(scene, link, as_of=before, basis=basis) == [("victim", False)]


@pytest.mark.parametrize("to", ["post", "site"])
async def test_a_prune_keeps_an_old_token_whose_later_redirect_is_first(scene, tmp_path, to):
    scene.account(1, "cat")
    scene.pages["old.com"] = 503
    await scene.launch("old", "http://old.com")
    await scene.launch("idle", scene.site("idle.com"))
    scene.wait(hours=1)
    cutoff = scene.clock()
    scene.wait(hours=4)
    link = scene.pages["old.com"] = scene.post(1) if to == "post" else scene.site("new.com/coin")
    scene.wait(minutes=10)
    await scene.rig.recorder.pending(mint("old"), Scope())
    scene.wait(minutes=10)
    await scene.launch("second", link)

    counted = await count_tokens(scene.store, cutoff)
    pruned = await prune_tokens(scene.store, EvidenceArchive(tmp_path, 1), cutoff, scene.clock())
    assert [each.name for each in (await scene.queries.who(link)).tokens] == ["old", "second"]
    assert counted == pruned["tokens"] == 1


@pytest.mark.parametrize("attempts_were_reset", [False, True])
async def test_a_page_that_later_redirects_to_the_victims_is_not_first_on_its_own_card(
    scene, monkeypatch, attempts_were_reset
):
    scene.pages["old.com/page"] = 503
    await scene.launch("old", "http://old.com/page")
    if attempts_were_reset:
        (entry,) = await scene.store.find(ENTRIES, {})
        await scene.store.write([CompareAndSwap(ENTRIES, amend(entry, attempts=0), entry.version)])
    scene.wait(hours=5)
    link = scene.site("victim.com/coin")
    for name in ("victim", "second", "third"):
        await scene.launch(name, link)
    scene.wait(hours=3)
    scene.pages["old.com/page"] = link
    await scene.rig.recorder.pending(mint("old"), Scope())
    scene.wait(seconds=10)
    await scene.launch("last", link)

    monkeypatch.setattr(token_comparison, "NAMED_AT_MOST", 0)  # So that sums stand for all but the first.
    for _ in ("by rows", "by sums"):
        found = await scene.findings("old")
        assert "first_on_page" not in found
        assert [found["reused_page"].evidence[name] for name in ("rank", "effective", "added")] == [
            4,
            5,
            True,
        ]
        await sum_every_key(scene.store, monkeypatch)


@pytest.mark.parametrize(("read_after", "timing"), [(2, "launch"), (3600, "undated")])
async def test_a_redirect_is_of_launch_only_if_it_was_seen_then(scene, post, read_after, timing):
    scene.pages["cat.com"] = post
    seed = scene.seed("a", "http://cat.com")
    scene.wait(seconds=read_after)
    await scene.rig.record(seed)
    (user,) = (await scene.queries.who(post)).tokens
    assert (user.timing, user.ranked_at) == (timing, seed.created_at)


@pytest.mark.parametrize("through", ["quote", "short link"])
async def test_an_earlier_unread_link_that_may_lead_to_the_post_leaves_it_uncertain(
    scene, feed, post, through
):
    scene.pages["bit.ly/AbCdEf123"] = post
    link = scene.post(1, quotes=post) if through == "quote" else "http://bit.ly/AbCdEf123"
    await ingest(scene.rig.app.context, [scene.seed("earlier", link)], Priority.LAUNCH)
    scene.wait(seconds=10)
    await scene.launch("a", post)
    scene.wait(seconds=10)
    await feed()
    assert not await certain(scene, post)
    await scene.rig.recorder.pending(mint("earlier"), Scope())
    finding = (await scene.findings("a"))["reused_post"]
    assert (finding.evidence["rank"], finding.evidence["certain"]) == (2, True)


async def test_a_copy_of_an_undated_link_is_not_accused_outright(scene):
    old = scene.seed("old", link := scene.account(1, "cat"), launch_links=False)
    scene.wait(days=3)
    await scene.launch("victim", link)
    await scene.rig.record(old)
    assert (await scene.said("victim"))["reused_account"].endswith("the first may have added the link later")


async def test_a_feed_that_has_died_since_vouches_for_no_past_answer(scene, feed, post):
    await feed(live_for=60 * SECOND)
    scene.wait(seconds=1)
    await scene.launch("a", post)
    scene.wait(seconds=10)
    then = scene.clock()
    scene.wait(minutes=5)
    assert not await certain(scene, post, as_of=then)
    assert (await scene.queries.who(post, as_of=then)).coverage.gaps


async def test_a_first_that_added_the_link_is_dated_by_the_link(scene, post):
    old = scene.seed("old")
    await scene.rig.record(old)
    scene.wait(days=1)
    await scene.rig.record(replace(old, links=[("twitter", post)], launch_links=False))
    added_at = scene.clock()
    scene.wait(seconds=40)
    await scene.launch("new", post)
    finding = (await scene.findings("new"))["reused_post"]
    assert finding.text == "2nd token on this tweet, 40 s after the first added it"
    assert (finding.evidence["first_launched_at"], finding.evidence["first_ranked_at"]) == (None, added_at)
    first = (await scene.queries.top("all", "post")).rows[0].first
    assert (first.added, first.ranked_at, first.launched_at) == (True, added_at, old.created_at)


async def test_a_young_store_is_not_certain_of_an_old_post(scene, post):
    await listen(scene.rig, 1)
    await scene.launch("a", post, created_at=scene.clock() - 30 * SECOND)
    assert not await certain(scene, post)


@pytest.mark.parametrize("summed", [False, True])
async def test_unread_metadata_that_could_come_first_leaves_a_rank_uncertain(
    scene, feed, monkeypatch, summed
):
    scene.account(1, "cat")
    scene.wait(seconds=1)
    await without_metadata(scene, "before the post")
    scene.wait(minutes=2)
    post = scene.post(1)
    scene.wait(seconds=10)
    unread = await without_metadata(scene, "between")
    scene.wait(seconds=10)
    await scene.launch("a", post)
    await without_metadata(scene, "after")
    scene.wait(seconds=10)
    await feed()
    if summed:
        await sum_every_key(scene.store, monkeypatch)
    assert not await certain(scene, post)
    before = scene.clock()
    scene.wait(seconds=10)
    await scene.rig.record(replace(unread, source="metadata", metadata="read", complete=True))
    await feed()
    assert await certain(scene, post)
    assert not await certain(scene, post, as_of=before, basis="known")


@pytest.mark.parametrize("doubt", ["gap", "pruned", "undated link", "no launch time"])
async def test_what_makes_a_certain_first_uncertain(scene, feed, post, doubt):
    earlier = scene.seed("b", post)
    scene.wait(seconds=10)
    await scene.launch("a", post)
    await feed()
    assert not await certain(scene, post), "an earlier launch may still be on its way"
    scene.wait(minutes=5)
    await feed()
    assert await certain(scene, post)
    before = scene.clock()
    scene.wait(seconds=10)
    if doubt == "gap":
        await coverage_writes.record_gap(
            scene.rig.app.context, LAUNCHES, earlier.created_at, earlier.created_at, "skipped"
        )
    elif doubt == "pruned":
        await coverage_writes.record_pruned(scene.store, earlier.created_at, scene.clock())
    else:
        undated = replace(earlier, launch_links=False, metadata="read")
        await scene.rig.record(undated if doubt == "undated link" else replace(earlier, created_at=None))
    assert not (await scene.queries.token(mint("a"))).reuse[0].certain
    assert not (await scene.queries.who(post)).certain
    if doubt != "pruned":
        assert await certain(scene, post, as_of=before, basis="known")
    if doubt == "undated link":
        assert not await certain(scene, post, as_of=before), "b's links were unknown then"


async def test_a_gap_that_was_filled_later_stays_in_a_single_token_s_known_row(scene, feed, post):
    context, missed = scene.rig.app.context, scene.clock()
    await coverage_writes.record_gap(context, LAUNCHES, missed, missed, "skipped")
    await scene.launch("a", post)
    scene.wait(minutes=5)
    await coverage_writes.fill(context, LAUNCHES, missed, missed)
    scene.wait(minutes=5)
    await scene.launch("b", post)
    scene.wait(minutes=10)
    await feed()
    for horizon, expected in (("60s", [True, False]), ("6m", [True, True])):
        features = scene.queries.features(horizon, basis="known")
        # Newest first, as a list asks.
        assert [(await features.of([mint(each)]))["post_certain"][0].as_py() for each in "ba"] == expected


async def test_a_feed_that_died_unnoticed_does_not_change_what_was_known(scene, feed, post):
    await feed(live_for=10 * SECOND)
    scene.wait(seconds=1)
    await scene.launch("a", post)
    scene.wait(seconds=5)
    then = scene.clock()
    assert await certain(scene, post)
    scene.wait(minutes=1)
    for _ in range(2):
        assert not await certain(scene, post)
        assert await certain(scene, post, as_of=then, basis="known")
        await listen(scene.rig, 1)


@pytest.mark.parametrize("seed", range(3))
async def test_the_order_of_imports_never_changes_a_rank(tmp_path, seed):
    orders = []
    for turn in range(3):
        async with scene_on(tmp_path / f"{turn}.db") as scene:
            scene.account(1, "cat")
            post, chance, inputs = scene.post(1), random.Random(seed), []
            for label in range(8):
                at = scene.clock() + chance.randrange(1, 4) * SECOND
                late = at + timedelta(milliseconds=chance.randrange(3000))
                base = scene.seed(label, post, created_at=None)
                place = {
                    "slot": 3 * at.second + chance.randrange(3),
                    "position": chance.choice((None, label)),
                }
                accounts = [
                    replace(base, created_at=at, from_chain=True, **place),
                    replace(base, created_at=late),
                    replace(base, created_at=at),
                    replace(base, seen_at=late),
                    replace(base, first_pool_at=late + SECOND),
                ]
                inputs += chance.sample(accounts, 2)
            random.Random(turn).shuffle(inputs)
            scene.wait(hours=1)
            for each in inputs:
                scene.wait(seconds=1)
                await scene.rig.record(each)
            orders.append(await order(scene, post))
    assert len(orders[0]) == 8
    assert orders[0] == orders[1] == orders[2]


async def test_a_feed_that_is_behind_vouches_for_nothing_until_it_has_caught_up(scene, feed, post):
    start = scene.clock() - timedelta(hours=1)
    await scene.launch("a", post)
    scene.wait(seconds=30)
    behind = Watermark(launchpad="pump", kind="launches", until=scene.clock() - 10 * SECOND)
    await coverage_writes.advance(scene.rig.app.context, start, [behind])
    marks = [
        replace(behind, launchpad=each, live_until=scene.clock()) for each in LAUNCHPADS if each != "pump"
    ]
    await coverage_writes.advance(scene.rig.app.context, start, marks)
    then = scene.clock()
    assert not await certain(scene, post)
    scene.wait(seconds=30)
    await feed()
    assert await certain(scene, post)
    assert not await certain(scene, post, as_of=then, basis="known")
