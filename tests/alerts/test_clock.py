"""A clock that runs an hour ahead for a moment silences nothing."""

from datetime import timedelta

import pytest

from tests.alerts.kit import watch
from tests.server.kit import served
from tests.server.test_stream import listening
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.alerts import scanner
from tokentrail.model.times import now

WATCH = [{"when": "linked", "watch": "@star"}]
STAR = "https://x.com/star"
HOUR = timedelta(hours=1)


class JumpingClock:
    ahead = timedelta(0)

    def __call__(self):
        return now() + self.ahead


@pytest.fixture(autouse=True)
def _progress_is_always_saved(monkeypatch):
    monkeypatch.setattr(scanner, "_SAVE_EVERY", timedelta(0))


@pytest.mark.parametrize("starts_ahead", [False, True])
async def test_alerts_go_on_and_come_once_also_after_a_restart(store_url, hook, starts_ahead):
    clock = JumpingClock()
    async with rig_on(store_url, clock=clock, reuse_seconds=0) as rig:
        clock.ahead = HOUR * starts_ahead
        async with watch(rig, WATCH, hook.url):
            clock.ahead = HOUR
            await rig.add("ahead", twitter=STAR)
            await hook.has(1)
            clock.ahead = timedelta(0)
            await rig.add("after", twitter=STAR)
            await hook.has(2)
        clock.ahead = HOUR
        async with watch(rig, WATCH, hook.url):
            pass
        clock.ahead = timedelta(0)
        await rig.add("while stopped", twitter=STAR)
        async with watch(rig, WATCH, hook.url):
            await rig.add("restarted", twitter=STAR)
            await hook.has(4)
    told = sorted(each["alert"]["mint"] for each in hook.received)
    assert told == sorted(map(mint, ["ahead", "after", "while stopped", "restarted"]))


async def test_the_stream_goes_on_and_resumes(tmp_path):
    clock = JumpingClock()
    async with rig_on(tmp_path / "db", clock=clock, offline=True) as rig:
        with served(tmp_path / "db") as server:
            with listening(server) as events:
                for name, clock.ahead in (("before", HOUR * 0), ("ahead", HOUR), ("after", HOUR * 0)):
                    await rig.add(name)
                    last = next(events)
                    assert last["data"]["mint"] == mint(name)
            await rig.add("missed")
            with listening(server, last["id"]) as events:
                assert next(events)["data"]["mint"] == mint("missed")
            with listening(server) as events:
                await rig.add("new")
                assert next(events)["data"]["mint"] == mint("new")
