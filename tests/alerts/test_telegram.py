"""Alerts to Telegram keep its limits."""

import pytest

from tests.alerts.kit import watch
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tests.support.telegram import BOT_TOKEN, FakeTelegram
from tokentrail.model.errors import UsageError
from tokentrail.model.times import now

WATCH = [{"when": "linked", "watch": "@star"}]


async def test_a_burst_is_paced_and_waits_as_long_as_a_429_asks(tmp_path, caplog):
    async with rig_on(tmp_path / "db", clock=now, public_url="https://trail.example/") as rig:
        telegram = FakeTelegram(rig.server)
        telegram.send_faults += [(429, {"retry_after": 2}), (400, {"migrate_to_chat_id": -100})]
        async with watch(rig, WATCH, f"tgram://{BOT_TOKEN}/-42:7"):
            await rig.record(*(rig.seed(n, twitter="https://x.com/star") for n in range(3)))
            await telegram.has_sent(3)
    assert telegram.broken_rules == [] and BOT_TOKEN not in caplog.text
    assert [(each["chat_id"], each["message_thread_id"]) for each in telegram.sent] == [(-100, 7)] * 3
    for number in range(3):
        [text] = [each["text"] for each in telegram.sent if f"<code>{mint(number)}</code>" in each["text"]]
        assert f'<a href="https://trail.example/token/{mint(number)}">Dashboard</a>' in text
        assert f'<a href="https://gmgn.ai/sol/token/{mint(number)}">' in text


async def test_a_chat_that_blocked_the_bot_loses_its_alert_and_the_other_chat_gets_it_once(tmp_path, caplog):
    async with rig_on(tmp_path / "db", clock=now) as rig:
        telegram = FakeTelegram(rig.server)
        telegram.send_faults.append((403, {}))
        for _ in range(2):
            async with watch(rig, WATCH, f"tgram://{BOT_TOKEN}/1/2"):
                await rig.add("cat", twitter="https://x.com/star")
        with pytest.raises(UsageError, match="names no chat"):
            async with watch(rig, WATCH, f"tgram://{BOT_TOKEN}/"):
                pass
    assert len(telegram.sent) == 1 and "was dropped" in caplog.text and BOT_TOKEN not in caplog.text
