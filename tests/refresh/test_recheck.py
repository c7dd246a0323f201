"""Verdicts that release 0.1.0 stored on weak evidence."""

import json
from datetime import UTC, datetime

from tests.support.command import tokentrail, write_lines
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import mint, x_post, x_user
from tests.websites.pages import PAGES
from tokentrail.model.history import Change
from tokentrail.model.revision import revise, rewind
from tokentrail.model.status import Status
from tokentrail.ops.retry import RetryRequest, retry
from tokentrail.query.queries import Queries
from tokentrail.store.query import Delete, Upsert, beginning
from tokentrail.store.tables import CHANGES, ENTRIES, KEY_VALUES, OBJECTS, READS, SCHEDULE
from tokentrail.store.unproven_gone import RECHECK_KEY, UNCHECKED, withdraw_unproven

HTML = {"Content-Type": "text/html"}
GONE = {"status": Status.NOT_FOUND}


def test_an_account_that_the_old_release_called_gone_is_unknown_and_then_found(db_url, tmp_path, old_release):
    rows = write_lines(tmp_path / "tokens.jsonl", [{"mint": mint("cat"), "twitter": "https://x.com/cat"}])
    with ThreadedLoopback() as server:
        new = server.env() | {"TOKENTRAIL_DB": db_url}
        old = new | old_release

        def card(env):
            return tokentrail("show", mint("cat"), "--json", env=env).stdout

        server.reply("/fxtwitter/*", {"code": 404, "message": "User not found"}, status=404)
        tokentrail("record", "--from", rows, env=old)
        tokentrail("retry", "--min-interval", "0s", env=old)
        assert "not_found" in card(old)
        assert "not_found" not in (shown := card(new)) and "unconfirmed" in shown
        server.reply("/vxtwitter/cat", {"id": 7, "screen_name": "cat", "followers_count": 4321})
        tokentrail("retry", "--min-interval", "0s", env=new)
        assert "4321" in card(new)


def test_a_page_that_answered_is_not_gone_even_if_the_old_release_said_so(db_url, tmp_path, old_release):
    pages = {"shell": PAGES["P6"], "filled later": PAGES["P6"], "deleted": None}
    paths = {name: f"/stories/{n}" for n, name in enumerate(pages)}
    launch = {"created_at": "2026-01-15T12:00:00Z"}
    tokens = [
        launch | {"mint": mint(name), "name": name, "website": f"http://knowyourmeme.com{path}"}
        for name, path in paths.items()
    ]
    rows = write_lines(tmp_path / "tokens.jsonl", tokens)
    with ThreadedLoopback() as server:
        new = server.env() | {"TOKENTRAIL_DB": db_url, "TOKENTRAIL_REUSE_SECONDS": "0"}
        old = new | old_release

        def serve(name, page):
            server.reply(paths[name], page or "", status=200 if page else 404, headers=HTML)

        def statuses(env, *when):
            cards = [tokentrail("show", mint(name), "--json", *when, env=env).stdout for name in pages]
            return [json.loads(card)["entries"][0]["status"] for card in cards]

        for name, page in pages.items():
            serve(name, page)
        tokentrail("record", "--from", rows, env=old)
        then = ("--as-of", datetime.now(UTC).isoformat())
        assert statuses(old) == ["not_found"] * 3
        serve("filled later", PAGES["P1"])
        tokentrail("retry", "--reopen", "not_found", "--min-interval", "0s", env=old)
        assert statuses(new, *then) == ["error", "error", "not_found"]
        tokentrail("retry", "--min-interval", "0s", env=new)
        assert statuses(new) == ["unsupported", "ok", "not_found"]


async def mark_gone(week, type, key):
    """As 0.1.0's refresh did."""
    at = week.rig.clock()
    kind = "deleted" if type == "content" else "unreachable"
    change = Change(
        subject=key,
        type=type,
        observed_at=at,
        kind=kind,
        field="status",
        old="ok",
        new="not_found",
        platform="x",
        recorded_at=at,
    )
    row = revise(await week.row(type, key), at, GONE)
    await week.store.write([Upsert(OBJECTS[type], row), Upsert(CHANGES, change), Delete(SCHEDULE, {})])


async def test_weak_entries_are_unknown_until_read_again(week):
    reasons = {
        "twice": "fxtwitter: not found",
        "agreed": "fxtwitter: not found; syndication: not found",
        "tombstone": "the post was deleted",
    }
    week.server.reply("/fxtwitter/2/status/*", "down", status=500)
    for id, (name, reason) in enumerate(reasons.items(), 20):
        [entry] = await week.add(name, twitter=f"https://x.com/cat/status/{id}")
        entry = revise(entry, week.rig.clock(), GONE | {"reason": reason, "provider": "fxtwitter"})
        await week.store.write([Upsert(ENTRIES, entry)])
    for _ in range(2):
        await week.store.write([Upsert(KEY_VALUES, UNCHECKED)])
        await withdraw_unproven(week.store, week.rig.clock())

    async def statuses():
        return [(await week.entries(name))[0].status for name in reasons]

    assert await statuses() == ["error", "not_found", "not_found"]
    week.server.reply("/fxtwitter/2/status/20", {"status": x_post(20)})
    week.go_to(90)
    await retry(week.rig.recorder, RetryRequest())
    assert await statuses() == ["ok", "not_found", "not_found"]


async def test_weak_changes_are_withdrawn_and_a_true_deletion_keeps_its_date(week):
    for id in (20, 21):
        week.stand_in.posts[str(id)] = x_post(id, x_user("cat", 7))
        await week.add(id, twitter=f"https://x.com/cat/status/{id}")
    week.stand_in.users["id:7"] = x_user("cat", 7)
    week.go_to(10)
    objects = [("account", "x:7"), ("content", "x:20"), ("content", "x:21")]
    for type, key in objects:
        await mark_gone(week, type, key)
    await week.store.write([Delete(READS, {})])
    week.go_to(20)
    for _ in range(2):
        await week.store.write([Upsert(KEY_VALUES, UNCHECKED)])
        await withdraw_unproven(week.store, week.rig.clock())
    meanwhile = week.rig.clock()
    assert await week.changes() == []
    assert [(await week.row(*each)).status for each in objects] == ["error"] * 3
    row = await Queries(week.store, week.rig.clock).token_features(mint(20), None)
    assert (row["post_status"], row["account_status"]) == ("error", "error")

    week.server.reply("/fxtwitter/2/status/21", "down", status=503)
    await week.at(30)
    week.server.reply("/fxtwitter/2/status/21", {"status": {"reason": "deleted"}}, status=404)
    await week.at(45)
    rows = [await week.row(*each) for each in objects]
    assert [row.status for row in rows] == ["ok", "ok", "not_found"]
    assert [rewind(row, meanwhile).status for row in rows] == ["error", "error", "not_found"]
    assert await week.told() == [(10, "deleted", "status")]
    assert await week.store.count(KEY_VALUES, {"key": beginning(RECHECK_KEY)}) == 0


async def test_a_post_that_came_back_is_not_gone_for_a_token_that_found_it_deleted(week):
    post = week.stand_in.posts["20"] = x_post(20, x_user("cat", 7))
    await week.add("first", twitter="https://x.com/cat/status/20")
    week.go_to(2)
    await week.store.write([Delete(READS, {})])
    week.server.reply("/fxtwitter/2/status/20", {"status": {"reason": "deleted"}}, status=404)
    await week.add("meanwhile", twitter="https://x.com/cat/status/20")
    week.go_to(3)
    await week.store.write([Delete(READS, {})])
    week.server.reply("/fxtwitter/2/status/20", {"status": post})
    await week.add("after", twitter="https://x.com/cat/status/20")
    await week.store.write([Upsert(KEY_VALUES, UNCHECKED)])
    await withdraw_unproven(week.store, week.rig.clock())
    card = await Queries(week.store, week.rig.clock).token(mint("meanwhile"))
    assert [each.status for each in (*card.entries, *card.quote_chain)] == ["not_found", "ok"]
