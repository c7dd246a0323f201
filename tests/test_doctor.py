"""`tokentrail doctor`, with every provider on a loopback server. Every reply is made up."""

import json
import socket
import sqlite3

import pytest
from aiohttp import web

from tests.platforms import made_up
from tests.resolve.kit import list_pool
from tests.support.command import tokentrail
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import StandIn, mint, site_page
from tests.support.telegram import BOT_TOKEN, FakeTelegram
from tests.support.world import PAID, World
from tokentrail.ops.doctor.probes import PROBE_CID, PROBE_MINT, PROBE_POOL
from tokentrail.platforms.provider_chain import platform_of
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.platforms.routing import route

KEY = "made-up-secret-key"
SCANS = {"results": [{"_id": "a1", "page": {"domain": "example.com"}}]}


async def launches(request):
    feed = web.WebSocketResponse()
    await feed.prepare(request)
    await feed.receive()
    await feed.send_json({"message": "subscribed"})
    await feed.send_json({"txType": "create", "mint": mint("new"), "uri": "ipfs://cat"})
    await feed.receive()
    return feed


def keep_launching(node):
    node.launch("earlier")
    node.on_subscribed = lambda mentions: node.launch(mentions)


@pytest.fixture
def server():
    with ThreadedLoopback() as made:
        stand_in = StandIn(made)
        stand_in.known[PROBE_MINT] = {"name": "Bonk", "symbol": "Bonk"}
        keep_launching(stand_in.node)
        stand_in.files[PROBE_CID] = {"hello": 1}
        made.handle("/pumpportal*", launches)
        made.reply("/jupiter/recent", [{"id": mint("new"), "name": "New"}])
        made.reply(
            "/rdap/*", {"events": [{"eventAction": "registration", "eventDate": "1995-08-14T04:00:00Z"}]}
        )
        made.reply("/urlscan/*", SCANS)
        made.reply("/youtube/@youtube", made_up.YOUTUBE_PAGE)
        made.reply("/wiki/Cat", site_page())
        yield made


@pytest.fixture
def closed_port():
    """Bound and never listening, so that nobody else can have it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def doctor(server, *arguments, **settings):
    env = server.env() | {f"TOKENTRAIL_{name.upper()}": str(value) for name, value in settings.items()}
    done = tokentrail("doctor", "--json", *arguments, env=env, expect=1)
    assert KEY not in done.stdout + done.stderr
    return {check["name"]: (check["state"], check["detail"]) for check in json.loads(done.stdout)["checks"]}


def test_it_says_what_works_what_needs_a_key_and_what_has_changed(server, tmp_path):
    server.reply("/discord/invites/*", {"invitation": {"server": 1}})
    server.reply("/github/repos/*", {"message": f"Bad credentials {KEY}"}, status=401)
    server.reply("/syndication/*", "slow down", status=429)
    server.reply("/arweave*", {"network": "arweave"})
    server.reply("/irys*", "Forbidden", status=403)
    found = doctor(server, db=tmp_path / "trail.db", github_token=KEY)
    expected = {
        "ok": "settings store jupiter ipfs ipfs-1 arweave "
        "pumpportal jupiter-recent fxtwitter telegram youtube-page rdap urlscan",
        "needs_key": "solanatracker youtube-api",
        "changed": "discord dexscreener jupiter-market",
        "failed": "github irys",
        "throttled": "syndication",
    }
    wanted = {name: state for state, names in expected.items() for name in names.split()}
    assert {name: found[name][0] for name in wanted} == wanted
    assert "TOKENTRAIL_YOUTUBE_KEY" in found["youtube-api"][1]
    assert {each.name for platform in PLATFORMS for each in platform_of(platform).providers} <= found.keys()
    assert sum(seen.path.startswith("/fxtwitter") for seen in server.requests) == 1
    assert list(tmp_path.iterdir()) == []


def test_providers_that_work_are_all_ok(tmp_path):
    world = World()
    world.recent = [mint("new")]
    keep_launching(world.node)
    with ThreadedLoopback() as server:
        server.handle("/*", world.answer)
        server.handle("/pumpportal*", launches)
        server.reply(f"/ipfs/{PROBE_CID}", "Hello")
        server.reply("/dexscreener/*", [{"baseToken": {"address": PROBE_MINT, "name": "Bonk"}}])
        server.reply("/urlscan/api/v1/search/", SCANS)
        list_pool(server, PROBE_POOL, PROBE_MINT)
        base = {"base_token": {"data": {"id": f"solana_{PROBE_MINT}"}}}
        server.reply(
            f"/geckoterminal/api/v2/networks/solana/pools/{PROBE_POOL}", {"data": {"relationships": base}}
        )
        FakeTelegram(server)
        env = {f"TOKENTRAIL_{name.upper()}": str(value) for name, value in PAID.items()}
        env |= server.env() | {
            "TOKENTRAIL_DB": str(tmp_path / "trail.db"),
            "TOKENTRAIL_TELEGRAM_BOT_TOKEN": BOT_TOKEN,
        }
        done = tokentrail("doctor", "--json", "--paid", env=env, expect=1)
    # The probe of websites is an https address, and the loopback server speaks no TLS.
    assert [each["name"] for each in json.loads(done.stdout)["checks"] if each["state"] != "ok"] == ["web"]


def test_a_webhook_that_would_keep_the_bot_from_polling_is_found(server, tmp_path):
    telegram = FakeTelegram(server)
    telegram.webhook = "https://hook.example/"
    state, detail = doctor(server, db=tmp_path / "trail.db", telegram_bot_token=BOT_TOKEN)["telegram-bot"]
    assert (state, telegram.polls) == ("failed", 0) and "deleteWebhook" in detail


def test_it_spends_only_when_asked_and_stores_no_graph_rows(server, tmp_path):
    settings = {"db": tmp_path / "trail.db", "twitterapi_key": KEY, "enable_paid": 1, "daily_budget_usd": 1}

    def paid_calls():
        return sum(seen.path.startswith("/twitterapi") for seen in server.requests)

    assert any("--paid" in detail for _, detail in doctor(server, **settings).values())
    assert paid_calls() == 0
    doctor(server, "--paid", **settings)
    assert paid_calls() == 1
    with sqlite3.connect(settings["db"]) as store:
        counts = [
            store.execute(f"SELECT count(*) FROM {name}").fetchone()[0]
            for name in ("spend", "contents", "reads")
        ]
    assert counts == [1, 0, 0]


def test_no_network_is_one_line(server, closed_port):
    nowhere = f"http://127.0.0.1:{closed_port}"
    env = server.env() | {
        "TOKENTRAIL_ENDPOINTS": json.dumps({"*": nowhere}),
        "TOKENTRAIL_IPFS_GATEWAYS": nowhere,
        "TOKENTRAIL_RESOLVE": json.dumps({"*": "none"}),
    }
    lines = tokentrail("doctor", env=env, expect=1).stdout.splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["ok", "ok", "unreachable"]
    assert "no network" in lines[2] and lines[3:] == ["", "2 ok, 1 not ok, 0 not tried."]


def test_servers_that_answer(server, redis, rabbit, mongo_url):
    servers = {"DB": mongo_url, "REDIS_URL": redis.url, "AMQP_URL": rabbit.url, "OFFLINE": "1"}
    env = server.env() | {f"TOKENTRAIL_{name}": value for name, value in servers.items()}
    checks = json.loads(tokentrail("doctor", "--json", env=env).stdout)["checks"]
    assert [each["name"] for each in checks if each["state"] == "ok"] == [
        "settings",
        "store",
        "redis",
        "rabbitmq",
    ]


def test_servers_that_do_not_answer_show_no_password(server, closed_port, tmp_path):
    (tmp_path / "notes.txt").write_text("not a store, " * 100)
    at = f"user:{KEY}@127.0.0.1:{closed_port}"
    found = doctor(
        server, db=tmp_path / "notes.txt", redis_url=f"redis://{at}", amqp_url=f"amqp://{at}/", offline=1
    )
    assert [found[name][0] for name in ("store", "redis", "rabbitmq")] == ["failed"] * 3


@pytest.mark.parametrize(
    ("setting", "value", "named"),
    [
        ("port", "many", "port"),
        ("refresh_schedule", "soon", "refresh_schedule"),
        ("youtub_key", KEY, "YOUTUBE_KEY"),
    ],
)
def test_a_bad_setting_is_named(server, setting, value, named):
    state, detail = doctor(server, offline=1, **{setting: value})["settings"]
    assert state == "failed" and named in detail


def test_every_provider_can_read_its_probe():
    for platform in PLATFORMS:
        for provider in platform_of(platform).providers:
            assert route(provider.probe).source_type in provider.source_types, provider.name


def test_it_tries_only_what_is_named_and_names_the_service_that_refused(server, tmp_path):
    server.reply("/solana_ws*", "Forbidden", status=403)
    found = doctor(server, "solana_ws", "github", db=tmp_path / "trail.db")
    assert list(found) == ["settings", "store", "solana-ws", "github"]
    assert found["solana-ws"] == ("failed", "solana_ws refused the websocket (HTTP 403)")
    assert {seen.path.split("/")[1] for seen in server.requests} == {"solana_ws", "github"}
    asked = len(server.requests)
    assert "'gihub'" in doctor(server, "gihub", db=tmp_path / "trail.db")["providers"][1]
    assert len(server.requests) == asked
