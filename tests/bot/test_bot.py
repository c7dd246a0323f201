"""The Telegram bot, against a loopback Telegram."""

import asyncio
import json
import logging
import re
from contextlib import aclosing, asynccontextmanager

import pytest
from msgspec.structs import replace

from tests.resolve.forms import MINT_FORMS, POOL_FORMS, filled
from tests.resolve.kit import list_pool
from tests.server.kit import served, until
from tests.service.conftest import eventually
from tests.support.loopback import ThreadedLoopback
from tests.support.recording import rig_on
from tests.support.shared import shared_path
from tests.support.stand_in import StandIn, mint, site_page, x_post, x_user
from tests.support.telegram import BOT_TOKEN, FakeTelegram, error
from tokentrail.api.check import checker_of
from tokentrail.bot.bot import answering
from tokentrail.model.times import now
from tokentrail.net.telegram import Telegram

CHATS = [*range(1, 60), -7, 1000001, -1001000000001]
SETTINGS = {"telegram_bot_token": BOT_TOKEN, "telegram_chats": CHATS, "public_url": "https://trail.example"}
CAT = mint("cat")


@asynccontextmanager
async def bot_on(rig):
    context = rig.app.context
    async with (
        Telegram(context.settings) as telegram,
        aclosing(checker_of(rig.app)) as checker,
        answering(context, checker, telegram.client(BOT_TOKEN)),
    ):
        yield


@pytest.fixture
async def rig(tmp_path):
    async with rig_on(tmp_path / "db", clock=now, **SETTINGS) as made:
        made.telegram = FakeTelegram(made.server)
        yield made
        assert made.telegram.broken_rules == []


async def test_every_form_gets_the_card(rig):
    await rig.add("cat", twitter="https://x.com/a/status/20")
    list_pool(rig.server, mint("pool"), CAT)
    forms = [*MINT_FORMS, *POOL_FORMS]
    for chat, form in enumerate(forms, 1):
        rig.telegram.say(chat, filled(form, CAT, mint("pool")))
    async with bot_on(rig):
        await rig.telegram.has_sent(len(forms))
    for text in rig.telegram.answers().values():
        assert f"<code>{CAT}</code>" in text and f'href="https://trail.example/token/{CAT}"' in text


async def test_a_missing_token_is_recorded_and_its_card_gives_the_alert_with_strangers_text_inert(rig):
    bait = "<a href='x'>a</a> & @everyone evil.com /start \u202e"
    rig.stand_in.pages["other.com"] = site_page(text=f"CA: {mint('owner')}")
    rig.stand_in.posts["20"] = x_post(20, x_user("star"), text=bait)
    links = {"website": "http://other.com/", "twitter": "https://x.com/star/status/20"}
    rig.stand_in.known[CAT] = {"name": bait, "symbol": bait, **links}
    await rig.add("owner", website="http://other.com/")
    rig.telegram.say(1, CAT)
    async with bot_on(rig):
        await rig.telegram.has_sent(1)
    [text] = rig.telegram.answers().values()
    assert re.search(f"🚨 .*<code>{mint('owner')}</code>", text) and text.count("everyone") >= 2
    assert not re.search("[@/<&\u202e]|evil\\.com", re.sub("</?(b|code|blockquote)>|\n<a .*", "", text))


async def test_a_ticker_gets_its_tokens_oldest_first(rig):
    await rig.record(*(replace(rig.seed(n), symbol=each) for n, each in enumerate(["MOON", "M\u041eON"])))
    say = rig.telegram.say
    asked, bare, nothing = say(-7, "/search $moon"), say(1, "moon"), say(2, "/search sun")
    async with bot_on(rig):
        await rig.telegram.has_sent(3)
    answers = rig.telegram.answers()
    assert re.search(f"2 tokens.*\n.*{mint(0)}.*\n.*look-alike ticker.*{mint(1)}", answers[asked])
    assert answers[bare] == answers[asked] and answers[nothing].startswith("0 tokens")


async def test_a_ticker_is_not_taken_for_part_of_a_domain_and_search_takes_what_the_box_takes(rig):
    await rig.record(replace(rig.seed(0), symbol="MOON"), rig.seed(1, website="http://honeymoon.com/"))
    say = rig.telegram.say
    bare, site, lowered = (
        say(1, "moon"),
        say(2, "/search honeymoon.com"),
        say(3, f"/search {mint(0).lower()}"),
    )
    async with bot_on(rig):
        await rig.telegram.has_sent(3)
    answers = rig.telegram.answers()
    assert mint(0) in answers[bare] and mint(1) not in answers[bare] and mint(0) in answers[lowered]
    assert "1 token" in answers[site] and "0 tokens" not in answers[site]


async def test_commands_groups_and_strangers(rig):
    post = "1879999999999999999"
    await rig.record(
        *(replace(rig.seed(n, twitter=f"x.com/a/status/{post}"), symbol=f"T{n}") for n in (1, 2))
    )
    say = rig.telegram.say
    say(-7, "gm all"), say(-7, f"/who@other_bot {post}"), say(-7, "/ban someone")
    who = say(-7, f"/who@trail_bot {post}", message_thread_id=9, is_topic_message=True)
    bare, chatter = say(1, post), say(2, "hello there")
    asked = {"message_id": 99, "chat": {"id": 3, "type": "private"}, "text": f"look {mint(1)}"}
    replied, unknown = say(3, "/check", reply_to_message=asked), say(4, f"axiom.trade/meme/{mint('none')}")
    stranger, _ = say(777, mint(1)), say(-777, "gm")
    async with bot_on(rig):
        await rig.telegram.has_sent(6)
    answers = rig.telegram.answers()
    assert answers.keys() == {who, bare, chatter, replied, unknown, stranger}
    assert (
        re.search(f"1st.*: T1 <code>{mint(1)}</code> outcome unknown\n2nd.*T2", answers[who])
        and answers[bare] == answers[who]
    )
    assert [each.get("message_thread_id") for each in rig.telegram.sent if each["chat_id"] == -7] == [9]
    assert "Paste a mint" in answers[chatter] and "<b>T1</b>" in answers[replied]
    assert "no known pool" in answers[unknown]
    assert answers[stranger] == "This chat's id is <code>777</code>."


async def test_the_documented_updates(rig):
    bonk = "DezXAZ8z7PnrnRJjz3wXBoRgixCa6xjnB7YaB1pPB263"
    rig.stand_in.known[bonk] = {"name": "Bonk", "symbol": "Bonk"}
    pair = shared_path("data/responses/dexscreener-pairs/pair_trimmed.json").read_bytes()
    rig.server.reply("/dexscreener/latest/dex/pairs/solana/5zpy*", pair)
    updates = shared_path("data/responses/telegram-bot/updates.json").read_text()
    rig.telegram.updates = json.loads(updates.replace("example_bot", "trail_bot"))["result"]
    async with bot_on(rig):
        await rig.telegram.has_sent(3)
    assert all(f"<code>{bonk}</code>" in text for text in rig.telegram.answers().values())


async def test_409s_429s_two_workers_and_a_restart_lose_and_repeat_nothing(store_url, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    async with rig_on(store_url, clock=now, archive=str(tmp_path / "archive"), **SETTINGS) as rig:
        telegram = FakeTelegram(rig.server)
        await rig.add("cat")
        telegram.poll_faults.append(error(409, "Conflict: terminated by other getUpdates request"))
        telegram.send_faults.append((429, {"retry_after": 2}))
        # As if each acknowledgement were lost with the process.
        telegram.acknowledges = False
        asked = [telegram.say(1, CAT) for _ in range(3)]
        async with (
            rig_on(store_url, clock=now, **SETTINGS, endpoints={"*": rig.server.url}) as other,
            bot_on(rig),
        ):
            await eventually(lambda: asyncio.sleep(0, telegram.polls))
            async with bot_on(other):
                await telegram.has_sent(1)
        assert len(telegram.sent) < 3 and telegram.broken_rules == []
        telegram.acknowledges = True
        telegram.forget_pacing()
        async with bot_on(rig):
            await telegram.has_sent(3)
            polls = telegram.polls
            await eventually(lambda: asyncio.sleep(0, telegram.polls > polls + 1))
            # After an idle week, ids start anew.
            telegram.next_id = 3
            asked.append(telegram.say(2, CAT))
            await telegram.has_sent(4)
    assert [each["reply_parameters"]["message_id"] for each in telegram.sent] == asked
    secret = BOT_TOKEN.partition(":")[2]
    assert "HTTP 409" in caplog.text and secret not in caplog.text
    assert not any(secret.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_run_answers(tmp_path):
    with ThreadedLoopback() as server:
        StandIn(server).known[CAT] = {"name": "Cat", "symbol": "CAT"}
        telegram = FakeTelegram(server)
        telegram.say(-7, f"ape pump.fun/coin/{CAT}")
        env = server.env() | {
            "TOKENTRAIL_TELEGRAM_BOT_TOKEN": BOT_TOKEN,
            "TOKENTRAIL_TELEGRAM_CHATS": "5, -7",
        }
        with served(tmp_path / "db", "--no-feeds", env=env, command="run"):
            assert "<b>CAT · Cat</b>" in until(lambda: telegram.sent)[0]["text"]
