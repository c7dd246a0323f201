"""A site's scripts and frames, over real sockets."""

import gzip
import json

import pytest

from tests.pages.made_up import MINT, OTHER
from tests.support.command import tokentrail
from tests.support.link_reads import link_reader, read_link
from tests.support.shared import shared_path
from tests.websites.pages import PROSE, content_of, html
from tokentrail.platforms.web import site_files

SITE = "http://cat.com/"
OWN = f'const CA = "{MINT}"'


def serve(server, *names, body=f"<h1>Cat</h1><p>CA: soon</p>{PROSE}"):
    tags = "".join(f'<script src="{name}"></script>' for name in names)
    server.reply("/", html("<title>Cat</title>", body + tags))


def files(server):
    return [each.path for each in server.requests if each.path.endswith(".js")]


async def test_only_the_file_that_gave_the_verdict_is_archived(server, tmp_path):
    serve(server, "/a.js", "/b.js", "http://cdn.net/c.js")
    server.reply("/a.js", "play()")
    server.reply("/b.js", 'fetch("/coin.json")')
    server.reply("/coin.json", {"contract": MINT})
    claim = (await read_link(server, SITE, client={"evidence_dir": tmp_path})).claim
    assert (claim.verdict(MINT), claim.verdict(OTHER), claim.source(OTHER)) == (
        "match",
        "other",
        f"{SITE}coin.json",
    )
    assert sorted(files(server)) == ["/a.js", "/b.js"]
    archived = b"".join(gzip.decompress(path.read_bytes()) for path in tmp_path.rglob("*.warc.gz"))
    assert MINT.encode() in archived and b"play()" not in archived


async def test_a_text_file_that_fills_the_slot_is_read(server):
    serve(server, body=f"<p>CA: loading</p>{PROSE}<script>fetch('ca.txt').then(show)</script>")
    server.reply("/ca.txt", MINT)
    assert (await read_link(server, SITE)).claim.verdict(MINT) == "match"


async def test_a_document_that_settles_ownership_costs_one_request(server):
    serve(server, "/a.js", body=f"<p>CA: {MINT}</p>")
    assert ((await read_link(server, SITE)).claim.verdict(OTHER), files(server)) == ("other", [])


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ({"status": 404}, "placeholder"),
        ({"status": 503}, "unseen"),
        ({"status": 429}, "unseen"),
        ({"status": 302, "headers": {"Location": "http://cdn.net/b.js"}}, "unseen"),
        ({"status": 302, "headers": {"Location": "http://www.cat.com/b.js"}}, "match"),
    ],
    ids=str,
)
async def test_a_script_that_cannot_be_had_never_fails_the_page(server, reply, verdict):
    serve(server, "/a.js")
    server.reply("/a.js", "", **reply)
    server.reply("/b.js", OWN)
    reading = await read_link(server, SITE)
    assert (reading.status, reading.claim.verdict(MINT)) == ("ok", verdict)


@pytest.mark.parametrize(("control", "requests"), [("max-age=31536000, immutable", 2), ("max-age=0", 3)])
async def test_immutable_scripts_are_read_again_only_for_a_changed_document(server, control, requests):
    server.reply("/a.js", OWN, headers={"Cache-Control": control})
    async with link_reader(server) as read:
        for body in (PROSE, PROSE, f"{PROSE}<p>News</p>"):
            serve(server, "/a.js", body=body)
            claim = (await read(SITE)).claim
            assert (claim.verdict(OTHER), claim.source(OTHER)) == ("other", f"{SITE}a.js")
    assert len(files(server)) == requests


async def test_a_script_that_hangs_is_given_up(server, monkeypatch):
    monkeypatch.setattr(site_files, "MOST_SECONDS", 0.05)
    serve(server, "/a.js")
    server.reply("/a.js", OWN, delay=60)
    assert (await read_link(server, SITE)).claim.verdict(MINT) == "unseen"


@pytest.mark.parametrize(
    ("size", "requested"), [(10, site_files.MOST_FILES), (site_files.MOST_BYTES // 4, 4)]
)
async def test_what_lies_past_the_caps_is_unseen(server, size, requested):
    serve(server, *(f"/js/{n}.js" for n in range(40)), body=PROSE)
    server.reply("/js/*", ";" * size)
    assert (await read_link(server, SITE)).claim.verdict(MINT) == "unseen"
    assert len(files(server)) == requested


async def test_many_scripts_do_not_unsay_what_the_document_shows(server):
    serve(server, *(f"/js/{n}.js" for n in range(40)), body=f'<a href="https://pump.fun/coin/{MINT}">Buy</a>')
    assert (await read_link(server, SITE)).claim.verdict(OTHER) == "other"


async def test_a_frame_is_followed_with_its_scripts_and_beats_a_mint_hidden_around_it(server):
    serve(server, body=f'<iframe src="http://dog.com/in"></iframe><i data-ca="{OTHER}"></i>')
    server.reply("/in", html("<title>Dog</title>", '<script src="/a.js"></script>'))
    server.reply("/a.js", OWN)
    reading = await read_link(server, SITE)
    assert (reading.claim.verdict(OTHER), reading.claim.source(OTHER)) == ("other", "http://dog.com/a.js")
    assert content_of(reading).key == "https://cat.com/"


@pytest.mark.parametrize("url", ["http://dog.com/missing", "http://cat.com/", "https://x.com/cat"])
async def test_a_frame_that_is_not_read_leaves_the_site_unseen(server, url):
    serve(server, body=f'<iframe src="{url}"></iframe>')
    reading = await read_link(server, SITE)
    assert (reading.status, reading.claim.verdict(MINT)) == ("ok", "unseen")
    assert "x.com" not in {each.host for each in server.requests}


@pytest.mark.parametrize(
    ("case", "ownership", "other_mint"),
    [
        ("not-seen-a", "other", "Et2wDXYAAQBpb83TMxgL1cc66Fa8rQjNrKG3QwYupump"),
        ("mint-spelling-a", "match", None),
        ("mint-spelling-c", "match", None),
    ],
)
def test_recorded_cases(tmp_path, case, ownership, other_mint):
    rows, db = shared_path(f"data/cases/{case}.csv"), tmp_path / "trail.db"
    tokentrail("record", "--from", rows, "--replay", rows.with_suffix(".warc"), "--db", db)
    mint = rows.read_text().splitlines()[1].partition(",")[0]
    links = json.loads(tokentrail("show", mint, "--json", "--db", db).stdout)["links"]
    assert [(each["ownership"], each["other_mint"]) for each in links if each["type"] == "content"] == [
        (ownership, other_mint)
    ]
