"""What is sent, and what is kept from logs and the store."""

import json
import logging
import re

from aiohttp import web
from apprise.plugins.discord import NotifyDiscord
from msgspec.structs import replace

from tests.alerts.kit import SECRET, worker
from tests.support.command import tokentrail, write_lines
from tests.support.stand_in import StandIn, mint

WATCH = [{"when": "linked", "watch": "@star"}]
STAR = "https://x.com/star"


def test_run_sends_what_the_settings_file_asks_for(tmp_path, hook):
    StandIn(hook.server)
    rule = 'name = "Stars"\nwhen = "linked"\nwatch = ["@star"]'
    (tmp_path / "tokentrail.toml").write_text(f'notify = ["{hook.url}"]\n[[alerts]]\n{rule}\n')
    events = write_lines(tmp_path / "events", [{"tokenAddress": mint(1), "symbol": "CAT", "twitter": STAR}])
    for _ in range(2):
        done = tokentrail("run", "--events", events, "--no-server", env=hook.server.env(), cwd=tmp_path)
        assert SECRET not in done.stderr
    [sent] = hook.received
    assert sent["title"] == "Stars: CAT links ＠star" and mint(1) in sent["message"]
    assert sent["alert"]["mint"] == mint(1) and sent["alert"]["rule"] == "Stars"


async def test_a_destination_that_fails_is_tried_again_and_its_url_is_kept_nowhere(tmp_path, hook, caplog):
    tries = []

    async def flaky(request):
        tries.append((await request.json())["alert"]["id"])
        return web.Response(status=500, text=str(request.url))

    caplog.set_level(logging.INFO)
    hook.server.handle("/flaky/*", flaky)
    destinations = (hook.url.replace("/hook/", "/flaky/"), hook.url)
    async with worker(tmp_path / "db", WATCH, *destinations) as rig:
        await rig.add("cat", twitter=STAR)
        await hook.has(1)
    assert "was not delivered to json" in caplog.text and SECRET not in caplog.text
    assert not any(SECRET.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())

    async def mended(request):
        delivered.append((await request.json())["alert"]["id"])
        return web.Response()

    delivered = []
    hook.server.handle("/flaky/*", mended)
    async with worker(tmp_path / "db", WATCH, *destinations):
        pass
    assert delivered == [*set(tries)] == [each["alert"]["id"] for each in hook.received]


async def test_a_strangers_text_pings_nobody_and_carries_no_markup(tmp_path, hook, monkeypatch):
    monkeypatch.setattr(NotifyDiscord, "notify_url", f"{hook.server.url}/hook/discord")
    hook.server.reply("/hook/*", {"ok": True})
    symbol = "- @everyone <@&1> __u__ _i_ **b** ||s|| `c` ~~s~~"
    name = "<a href='x'>a</a> [b](https://evil.com) 1.2.3.4 /start #tag\n# big\u202e &lt;" + "long" * 100
    urls = (f"discord://{'1' * 18}/{'a' * 64}", f"tgram://123456789:{'a' * 35}/42")
    endpoints = {"*": hook.server.url, "telegram-bot": f"{hook.server.url}/hook"}
    async with worker(tmp_path / "db", WATCH, *urls, endpoints=endpoints) as rig:
        await rig.record(replace(rig.seed("cat", twitter=STAR), name=name, symbol=symbol))
        await hook.has(2)
    discord, telegram = sorted(hook.received, key=lambda body: "text" in body)
    assert "embeds" not in discord and not discord.get("allowed_mentions", {}).get("parse")
    assert telegram["link_preview_options"]["is_disabled"]
    # Our own markup and links come first and last.
    ours = rf"</?b>|</?code>|\n<a .*|\nhttps://\S+/{mint('cat')}"
    for text in (re.sub(ours, "", discord["content"].replace("\r", "")), re.sub(ours, "", telegram["text"])):
        assert "everyone" in text and mint("cat") in text and "long" * 30 not in text
        assert not re.search(r"(?m)[@<>\[\]*_`~|#/\u202e]|&lt;|\w\.\w|^-", text), json.dumps(text)


async def test_rules_that_differ_only_in_their_destination_each_get_the_alert(tmp_path, hook):
    rules = [WATCH[0] | {"notify": [hook.url + name for name in names]} for names in ("ab", "bc")]
    async with worker(tmp_path / "db", rules) as rig:
        await rig.add("cat", twitter=STAR)
    assert sorted(seen.path[-1] for seen in hook.server.requests) == ["a", "b", "c"]
