"""`trace`, and `who` by IP address and by part of a domain."""

import gzip
import json
from collections import Counter

import pytest

import tokentrail
from tests.support import command
from tests.support.command import write_lines
from tests.support.loopback import ThreadedLoopback
from tests.support.shared import shared_path
from tests.support.stand_in import StandIn, mint
from tokentrail.model.errors import InputError, UsageError
from tokentrail.model.launchpads import LAUNCHPAD_WALLETS
from tokentrail.model.revision import revise
from tokentrail.store.query import Upsert
from tokentrail.store.tables import TOKENS


def depths(trace):
    return {each.name: each.depth for each in trace.tokens}


def hubs(trace):
    return {each.label: each.why_not for each in trace.subjects if each.hub}


@pytest.fixture
def offline(store_url, tmp_path):
    """Takes each token's fields by its name, and gives the trail."""
    with tokentrail.open(store_url, offline=True) as trail:

        def record(tokens):
            rows = [
                {"mint": mint(name), "name": name, "created_at": 1_750_000_000 + 60 * number, **fields}
                for number, (name, fields) in enumerate(tokens.items())
            ]
            trail.record(file=write_lines(tmp_path / "tokens.jsonl", rows), launch_links=True)
            return trail

        yield record


async def ring(scene):
    """A chain: site, account, wallet, tracking id. Gives the time before the last launch."""
    first, account = (
        scene.site("one.com", shows="a"),
        scene.account(1, "cats", description=f"CA: {mint('b')}"),
    )
    await scene.launch("a", first)
    await scene.launch("b", account, first)
    await scene.launch("c", scene.post(1), creator=mint("wallet"))
    await scene.launch("d", scene.site("two.com", shows="d", tracking="G-ABCD123456"), creator=mint("wallet"))
    await scene.launch("stranger", scene.site("other.com"), scene.account(2, "dogs"))
    before = scene.clock()
    scene.wait(minutes=1)
    await scene.launch(
        "e", scene.site("three.com", tracking="G-ABCD123456"), graduated=True, peak_mcap_usd=9e4
    )
    return before


async def test_depth_counts_steps_from_token_to_token(scene):
    await ring(scene)
    assert depths(await scene.queries.trace("one.com")) == {"a": 0, "b": 0, "c": 1, "d": 2, "e": 3}
    assert depths(await scene.queries.trace(mint("e"), 4)) == {"e": 0, "d": 1, "c": 2, "b": 3, "a": 4}
    assert depths(await scene.queries.trace(mint("wallet"), 0)) == {"c": 0, "d": 0}
    near = await scene.queries.trace(f"https://pump.fun/coin/{mint('a')}", 1)
    assert depths(near) == {"a": 0, "b": 1} and not near.truncated
    assert [each.label for each in near.subjects if not each.followed and not each.hub] == ["@cats"]
    cut = await scene.queries.trace("one.com", limit=3)
    assert cut.truncated and set(depths(cut)) == {"a", "b", "c"} and "stopped at 3" in cut.notes[0]


async def test_only_what_names_the_mint_is_own(scene):
    await ring(scene)
    trace = await scene.queries.trace("one.com")
    names, subjects = {each.mint: each.name for each in trace.tokens}, trace.subjects_by_key()
    edges = {(names[each.mint], subjects[each.subject].label): each for each in trace.edges}
    assert {
        key: each.strength for key, each in edges.items() if key[1] in ("one.com", "@cats", "G-ABCD123456")
    } == {
        ("a", "one.com"): "own",
        ("b", "one.com"): "linked",
        ("b", "@cats"): "own",
        ("c", "@cats"): "linked",
        ("d", "G-ABCD123456"): "own",
        ("e", "G-ABCD123456"): "linked",
    }
    assert edges["b", "one.com"].reason == "links it, and it shows another mint"
    assert edges["c", "@cats"].reason == "links a post by it, and it shows another mint"
    assert edges["a", "one.com"].at == trace.tokens[0].launched_at
    assert "2 of the tokens share something that is their own." in trace.summary
    assert trace.outcomes.to_dict() == {
        "near_free": 0,
        "graduated": 1,
        "not_graduated": 0,
        "unknown": 4,
        "best_peak_usd": 9e4,
    }
    assert list(hubs(trace)) == ["127.0.0.1"]


@pytest.mark.parametrize("basis", ["known", "reconstructed"])
async def test_what_comes_later_changes_no_earlier_trace(scene, basis):
    when = {"as_of": await ring(scene), "basis": basis}
    earlier = await scene.queries.trace("one.com", **when)
    assert set(depths(earlier)) == {"a", "b", "c", "d"}
    scene.site("one.com", shows="b")
    scene.wait(minutes=30)
    await scene.refresh()
    await scene.launch("f", scene.account(1, "kittens", followers=10**6), "http://one.com")
    assert await scene.queries.trace("one.com", **when) == earlier
    assert any("now shows this mint" in each.text for each in (await scene.queries.trace("one.com")).timeline)
    with pytest.raises(InputError, match="had no token"):
        await scene.queries.trace(mint("e"), **when)


async def test_the_famous_and_a_builders_id_are_not_crossed(scene):
    star, _ = scene.account(1, "star", followers=2_000_000), scene.account(2, "nobody")
    viral = scene.post(2, views=5_000_000)
    await scene.launch("a", star, viral, scene.site("a.carrd.co", tracking="G-BUILDER123"))
    await scene.launch("b", scene.post(1), creator=mint("w"))
    await scene.launch("c", scene.site("c.carrd.co", tracking="G-BUILDER123"))
    await scene.launch("d", creator=mint("w"))
    await scene.launch("quoter", scene.post(1, quotes=viral))
    trace = await scene.queries.trace(mint("a"))
    assert depths(trace) == {"a": 0}
    assert hubs(trace)["@star"] == "famous, with an audience of 2,000,000"
    assert {"famous, with 5,000,000 views", "a site builder's id"} <= set(hubs(trace).values())
    from_hub = await scene.queries.trace("@star")
    assert set(depths(from_hub)) == {"a", "b", "quoter"} and "is a hub" in from_hub.notes[0]


async def test_a_read_link_and_an_unread_one_meet_in_one_subject(scene, offline):
    await scene.launch("read", scene.account(1, "cats"))
    trail = offline({"unread": {"twitter": "x.com/Cats"}, "post": {"twitter": "x.com/cats/status/20"}})
    for seed in ("read", "unread", "post"):
        trace = trail.trace(mint(seed), 1)
        assert set(depths(trace)) == {"read", "unread", "post"}
        assert [each.tokens for each in trace.subjects if each.kind == "account"] == [3]


async def test_an_unread_link_does_not_cross_an_account_that_is_known_to_be_famous(scene, offline):
    await scene.launch("fan", scene.account(1, "star", followers=2_000_000))
    trace = offline({"unread": {"twitter": "x.com/star/status/20"}}).trace(mint("unread"))
    assert depths(trace) == {"unread": 0} and hubs(trace) == {
        "@star": "famous, with an audience of 2,000,000"
    }


async def test_unread_links_to_an_old_and_a_new_handle_are_one_account(scene, offline):
    await scene.launch("a", scene.account(1, "cats"))
    scene.wait(hours=2)
    await scene.launch("b", scene.account(1, "kittens"))
    trace = offline({"c": {"twitter": "x.com/cats", "website": "x.com/kittens"}}).trace(mint("c"))
    assert depths(trace) == {"a": 1, "b": 1, "c": 0}
    assert [(each.subject, each.tokens) for each in trace.subjects] == [("account:x:1", 3)]


async def test_an_image_is_followed_unless_it_is_everywhere(scene):
    images = {"a": "1", "b": "1", "c": "2", **{f"copy{n}": "3" for n in range(50)}}
    await scene.rig.record(*map(scene.seed, images))
    rows = await scene.store.get_many(TOKENS, [*map(mint, images)])
    prints = {mint(name): [f"image:sha256:{n * 64}", f"image:phash:{n * 16}"] for name, n in images.items()}
    await scene.store.write(
        [
            Upsert(TOKENS, revise(row, scene.clock(), {"fingerprints": prints[key]}))
            for key, row in rows.items()
        ]
    )
    trace = await scene.queries.trace(mint("a"))
    assert depths(trace) == {"a": 0, "b": 1} and [each.strength for each in trace.edges] == ["linked"] * 2
    assert (await scene.queries.trace(mint("c"))).subjects == []
    crowded = await scene.queries.trace(mint("copy7"))
    assert len(crowded.tokens) == len(hubs(crowded)) == 1


async def test_an_image_is_followed_by_its_ipfs_id_in_any_spelling(scene):
    cid = "QmbWqxBEKC3P8tqsKc98xmWNzrzDtRLMiMPL8wBuTGsMnR"
    images = {
        "a": f"ipfs://{cid}",
        "b": "https://bafybeigdyrzt5sfp7udm7hu76uh7y26nf3efuylqabf3oclgtqy55fbzdi.ipfs.w3s.link/",
        "another file": f"ipfs://{cid}/2.png",
    }
    await scene.rig.record(*(scene.seed(name, image=url) for name, url in images.items()))
    trace = await scene.queries.trace(mint("a"))
    assert depths(trace) == {"a": 0, "b": 1} and {each.strength for each in trace.edges} == {"linked"}
    for seed in (cid, f"https://ipfs.io/ipfs/{cid}", trace.subjects[0].subject):
        assert depths(await scene.queries.trace(seed)) == {"a": 0, "b": 0}


def test_hubs_are_known_without_any_read(offline):
    tool = list(LAUNCHPAD_WALLETS)[1]
    tokens = {f"fan{n}": {"twitter": f"x.com/star/status/{100 + n}"} for n in range(12)}
    tokens |= {f"spam{n}": {"creator": mint("bot")} for n in range(101)}
    tokens |= {f"crowd{n}": {"website": "crowd.com", "creator": mint(f"w{n}")} for n in range(200)}
    tokens |= {f"ring{n}": {"website": "ring.com", "creator": mint(f"r{n % 5}")} for n in range(210)}
    shared = {"website": "https://pump.fun/board", "telegram": "https://vercel.app", "creator": tool}
    tokens |= {"tool": shared, "news": {"website": "https://bbc.com/cat"}}
    tokens["ring0"] |= {"twitter": "x.com/star", "telegram": "crowd.com", "discord": "https://bbc.com/cat"}
    tokens["a"] = {**shared, "twitter": "ring.com"}
    tokens["b"] = {"website": "ring.com", "creator": mint("bot")}
    trail = offline(tokens)
    trace = trail.trace(mint("ring7"))
    assert set(depths(trace)) == {"a", "b", *(f"ring{n}" for n in range(210))}
    assert sorted(hubs(trace).values()) == [
        "a launch tool or terminal",
        "a launch tool's wallet",
        "a public site",
        "a shared host",
        "a wallet with over 100 launches",
        "many unrelated or unknown wallets link its posts",
        "used by many unrelated or unknown wallets",
    ]
    assert len(trail.trace("crowd.com").tokens) == 50


def test_who_and_trace_by_part_of_a_domain(offline):
    sites = {
        "a": "solpump.top",
        "b": "x.PumpSol.top/buy",
        "c": "cat.com/pump",
        "d": "pump.xyz",
        "e": "pumpatop.io",
    }
    trail = offline({name: {"website": site} for name, site in sites.items()})
    for text, names in (
        ("PUMP", "abde"),
        ("*pump*.top", "ab"),
        (".top", "ab"),
        ("pump*", "bde"),
        ("*dog*", ""),
    ):
        assert "".join(each.name for each in trail.who(text).tokens) == names
    assert "2 domains" in trail.who(".top").notes[0]
    assert trail.who(".top", as_of=1_750_000_030).notes[0].endswith(": solpump.top.")
    assert [each.label for each in trail.trace(".top").subjects] == ["pumpsol.top", "solpump.top"]
    with pytest.raises(InputError, match="is not a link"):
        trail.who("dog")


def test_bad_input_names_its_cause(offline):
    trail = offline({"a": {}})
    assert trail.trace("nothing.com").summary == ["No recorded token uses it."]
    assert depths(trail.trace(mint("a"))) == {"a": 0}
    for seed, cause in (
        (mint("b"), "no token or wallet"),
        ("two words", "is not a link"),
        (7, "must be text"),
    ):
        with pytest.raises(InputError, match=cause):
            trail.trace(seed)
    with pytest.raises(UsageError, match="depth must be from 0 to 10"):
        trail.trace(mint("a"), 11)


async def test_who_and_trace_by_ip_address(scene):
    await scene.launch("a", scene.site("one.com"))
    before = scene.clock()
    scene.wait(minutes=1)
    await scene.launch("b", scene.site("two.com"))
    await scene.launch("c", scene.account(1, "cats"))
    who = await scene.queries.who("127.0.0.1")
    assert (who.kind, [each.name for each in who.tokens]) == ("ip", ["a", "b"])
    assert (await scene.queries.who("127.0.0.1", as_of=before)).effective == 1
    assert (
        (await scene.queries.who("127.0.0.2")).effective == (await scene.queries.who("[::1]")).effective == 0
    )
    assert depths(await scene.queries.trace("127.0.0.1")) == {"a": 0, "b": 0}


def test_sites_that_the_first_release_stored_are_found_by_ip_address(db_url, tmp_path, old_release):
    rows = [{"mint": mint("a"), "website": "http://cats.example.com"}]
    with ThreadedLoopback() as server:
        StandIn(server)
        old = server.env() | old_release
        command.tokentrail(
            "record", "--from", write_lines(tmp_path / "a.jsonl", rows), "--db", db_url, env=old
        )
    with tokentrail.open(db_url) as trail:
        assert [each.mint for each in trail.who("127.0.0.1").tokens] == [mint("a")]


def test_an_operation_among_recorded_launches(tmp_path):
    with gzip.open(shared_path("data/tokens/tokens.jsonl.gz"), "rt") as lines:
        words = (".top", "cwoc", "mrow", "compose/post", "elonmusk", "tessaai")
        rows = [json.loads(line) for line in lines if any(word in line.lower() for word in words)]
    with tokentrail.open(tmp_path / "db", offline=True) as trail:
        trail.record(file=write_lines(tmp_path / "rows.jsonl", rows))
        trace = trail.trace("solpumptoken.top")
        assert len(trace.tokens) == 48
        kinds = Counter(each.noun for each in trace.subjects)
        assert (kinds["X account"], kinds["Telegram chat"], kinds["site"]) == (23, 23, 3)
        assert set(depths(trail.trace(trace.tokens[0].mint, 5))) == set(depths(trace))
        famous = trail.trace("@elonmusk")
        assert famous.subjects[0].hub and famous.subjects[0].total > 300 and len(famous.tokens) == 50


def test_a_clue_as_it_is_pasted_is_not_called_unused(offline):
    wallet = mint("wallet")
    trail = offline({"a": {"creator": wallet, "website": "evil.com"}, "b": {"website": "evil.com/b"}})
    for text in (f"https://solscan.io/account/{wallet}", f"dev: {wallet}"):
        assert [each.name for each in trail.who(text).tokens] == ["a"]
        assert depths(trail.trace(text)) == {"a": 0, "b": 1}
    assert trail.who(f"https://blog.com/{wallet}").kind == "page"
    assert (trail.who("evil[.]com").effective, trail.who("hxxps://evil[.]com/b").effective) == (2, 1)
    assert trail.who("tracking:g-abcd1234").target == "tracking:G-ABCD1234"
    assert trail.who("127.0.0.1:443").kind == trail.who("[::1]:443").kind == "ip"
    for text in ("127.0.0.0/24", "127.0.0.*", "127.0.", "::/64"):
        with pytest.raises(InputError, match="is a range of IP addresses"):
            trail.who(text)
    with pytest.raises(InputError, match="is not a link"):
        trail.who("tracking")


async def test_the_summary_makes_no_one_operation_of_two(scene):
    site = scene.site("one.com", shows="a")
    await scene.launch("a", site, creator=mint("first"))
    await scene.launch("b", site, creator=mint("second"))
    summary = " ".join((await scene.queries.trace("one.com")).summary)
    assert "merely linked: nothing is known to be the own of two of them" in summary
    for name, wallet in (("c", "first"), ("d", "second"), ("e", "second")):
        await scene.launch(name, creator=mint(wallet))
    summary = " ".join((await scene.queries.trace("one.com")).summary)
    assert "5 of the tokens share something that is their own, in 2 separate groups of at most 3" in summary
    unused = await scene.queries.trace("https://pump.fun/board")
    assert not (unused.tokens or hubs(unused) or unused.notes)


async def test_a_site_with_a_page_for_each_token_is_not_their_own(scene):
    for name in "ab":
        await scene.launch(name, scene.site(f"tool.com/{name}", shows=name, tracking="G-ABCD123456"))
    await scene.launch("alone", scene.site("cats.com/home", shows="alone"))
    trace = await scene.queries.trace(mint("a"))
    assert depths(trace) == {"a": 0, "b": 1} and {each.strength for each in trace.edges} == {"linked"}
    assert "merely linked" in " ".join(trace.summary) and not (await scene.queries.token(mint("a"))).related
    assert "own" in {each.strength for each in (await scene.queries.trace("cats.com")).edges}
