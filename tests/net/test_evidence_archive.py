"""The archive that `run` keeps by default: what goes in, how it is found, and how it is pruned."""

import gzip
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from tests.platforms import made_up
from tests.support.loopback import Loopback
from tests.support.recording import Clock, Rig
from tests.support.stand_in import StandIn, x_post, x_user
from tokentrail.app import open_app, open_store
from tokentrail.model.times import now
from tokentrail.net import warc
from tokentrail.net.evidence_archive import EvidenceArchive, Subjects, page_subjects
from tokentrail.net.messages import Reply
from tokentrail.ops.prune import find_account, prune_account, prune_platform
from tokentrail.ops.prune_tokens import prune_tokens
from tokentrail.settings import Settings

POST, OTHER_POST, SITE = (
    "https://x.com/i/status/20",
    "https://x.com/i/status/21",
    "http://www.cats.example.com/",
)


@pytest.fixture
def archive(tmp_path):
    return EvidenceArchive(tmp_path / "archive", 10**8, "db")


@asynccontextmanager
async def recording(archive, **settings):
    async with Loopback() as server:
        clock, settings = Clock(), server.settings(db=str(archive.place.parent / "db"), **settings)
        async with open_app(settings, clock=clock, evidence_dir=archive.place) as app:
            rig = Rig(app, StandIn(server), clock)
            rig.stand_in.posts["20"] = x_post(20, x_user("whiskers", 7), text="first words")
            rig.stand_in.posts["21"] = x_post(21, x_user("rex", 8), text="other words")
            server.reply("/", "<title>Cats</title>")
            yield rig


def stored(archive):
    return b"".join(gzip.decompress(path.read_bytes()) for path in archive.place.glob("*.gz"))


def page(url, body):
    return Reply(url=url, status=200, headers={}, body=body, at=now()), page_subjects(url)


async def test_a_posts_first_reply_is_kept_and_found_by_url_target_or_object(archive):
    async with recording(archive) as rig:
        await rig.add("a", twitter=POST, website=SITE)
        rig.clock.advance(hours=1)
        rig.stand_in.posts["20"] = x_post(20, x_user("whiskers", 7), text="second words")
        await rig.add("b", twitter=POST)
    assert b"second words" not in stored(archive)
    for _ in ("as written", "with the index rebuilt"):
        [capture] = archive.find("x:tweet:20")
        assert b"first words" in capture.body and capture.status == 200
        assert archive.find("x:20") == archive.find("x:7") == archive.find(capture.url) == [capture]
        [site] = archive.find("web:page:cats.example.com")
        assert archive.find("https://cats.example.com") == [site] and site.body == b"<title>Cats</title>"
        assert archive.find("x:tweet:21") == []
        (archive.place / "index.sqlite").unlink()
    (case := archive.place.parent / "case.warc.gz").write_bytes(capture.record + site.record)
    subprocess.run([sys.executable, "-m", "warcio.cli", "check", case], check=True)


async def test_the_reply_to_a_batch_is_kept_once_for_all_its_reads(archive):
    ids = [made_up.VIDEO, "b" * 10 + "A"]
    async with recording(archive, youtube_key="made-up-key") as rig:
        videos = [made_up.youtube_video() | {"id": id} for id in ids]
        rig.server.reply("/youtube-api/videos", made_up.youtube_list(*videos))
        rig.server.reply("/youtube-api/channels", made_up.youtube_list(made_up.youtube_channel()))
        await rig.add("a", website=f"https://youtu.be/{ids[0]}", twitter=f"https://youtu.be/{ids[1]}")
    first, second = (archive.find(f"youtube:{id}") for id in ids)
    assert len(first) == 2 and first == second
    assert b"made-up-key" not in stored(archive)


async def test_prune_reaches_the_archive(archive):
    async with recording(archive) as rig:
        await rig.add("old", twitter=POST, telegram=OTHER_POST, website=SITE)
        cutoff = rig.clock()
        await rig.add("new", twitter=OTHER_POST)
    warc.append_capture(archive.place / "sites-2025-01-01.warc.gz", SITE, "as 0.1.0 kept it", at=cutoff)
    async with open_store(Settings(db=str(archive.place.parent / "db"))) as store:
        assert (await prune_tokens(store, archive, cutoff, now()))["archived copies"] == 3
    assert [
        each for each in (b"first words", b"Cats", b"0.1.0 kept", b"other words") if each in stored(archive)
    ] == [b"other words"]
    assert b"other words" in archive.find("x:21")[0].body


@pytest.mark.parametrize("by", ["account", "platform"])
async def test_a_pruned_account_or_platform_leaves_no_raw_reply(archive, by):
    async with recording(archive) as rig:
        await rig.add("a", twitter=POST, website=SITE)
    async with open_store(Settings(db=str(archive.place.parent / "db"))) as store:
        for dry_run in (True, False):
            assert b"first words" in stored(archive)
            if by == "account":
                rows = await prune_account(
                    store, await find_account(store, "x:7"), dry_run=dry_run, archive=archive
                )
            else:
                rows = await prune_platform(
                    store, "x", now() + timedelta(days=1), dry_run=dry_run, archive=archive
                )
            assert rows["archived copies"] == 1
    assert b"first words" not in stored(archive) and b"Cats" in stored(archive)


async def test_a_prune_of_a_backup_leaves_the_recorders_evidence(archive, caplog):
    async with recording(archive) as rig:
        await rig.add("cat", twitter=POST, website=SITE)
    folder, later = archive.place.parent, now() + timedelta(days=1)
    async with open_store(Settings(db=str(folder / "db"))) as store:
        await store.backup(folder / "backup.db")
    shared = EvidenceArchive(archive.place, archive.most_bytes, str(folder / "backup.db"))
    async with open_store(Settings(db=str(folder / "backup.db"))) as store:
        await prune_platform(store, "x", later, dry_run=False, archive=shared)
        assert (await prune_tokens(store, shared, later, now()))["tokens"] == 1
        assert b"first words" in stored(archive) and b"Cats" in stored(archive)
        assert "also serves db" in caplog.text
        (folder / "db").unlink()
        await prune_platform(store, "x", later, dry_run=False, archive=shared)
        assert b"first words" not in stored(archive)


def test_a_store_stays_listed_after_the_list_was_edited(tmp_path):
    (tmp_path / "a.db").touch()
    first, second = (EvidenceArchive(tmp_path / "archive", 10**8, name) for name in ("a.db", "b.db"))
    first.write([page(SITE, b"one")])
    (first.place / "stores.txt").write_text("a.db")
    second.write([page(SITE, b"two")])
    second.forget_platform("web", now() + timedelta(days=1))
    assert len(first.find(SITE)) == 2


def test_the_archive_names_a_mongodb_store_without_its_secrets(tmp_path):
    EvidenceArchive(tmp_path, 10**8, "mongodb://me:secret@host/trail?key=secret").write([page(SITE, b"one")])
    assert (tmp_path / "stores.txt").read_text() == "mongodb://host/trail\n"


def test_a_batch_keeps_each_changed_copy_once_and_a_rebuilt_index_agrees(archive):
    other = "http://dogs.example.org/"
    archive.write([page(SITE, b"one"), page(other, b"dogs"), page(SITE, b"one"), page(SITE, b"two")])
    (archive.place / "index.sqlite").unlink()
    archive.write([page(SITE, b"two"), page(other, b"dogs")])
    assert [each.body for each in archive.find(SITE, other)] == [b"one", b"dogs", b"two"]


def test_one_site_takes_a_small_share(tmp_path):
    archive = EvidenceArchive(tmp_path, 2_000_000)
    archive.write([page(f"https://{n}.greedy.com/{n}", os.urandom(10_000)) for n in range(300)])
    archive.write([page("https://modest.com/", b"a page")])
    assert archive.size() < 40_000 and archive.find("https://modest.com/")


def test_a_find_reads_only_its_own_captures(archive):
    archive.write([page(f"https://site{n}.com/", f"page {n}".encode()) for n in range(3)])
    [path] = archive.place.glob("*.gz")
    with path.open("r+b") as file:
        file.write(bytes(100))
    assert archive.find("https://site2.com/")[0].body == b"page 2"


def test_a_file_that_was_moved_away_is_forgotten(archive):
    reply = page("https://x.example/1", b"post")[0], Subjects(platform="x", targets=["x:tweet:1"])
    archive.write([reply])
    next(archive.place.glob("*.gz")).unlink()
    archive.write([reply])
    assert len(archive.find("x:tweet:1")) == 1
