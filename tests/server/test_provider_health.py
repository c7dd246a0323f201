"""A provider that refuses every call shows in `status`, /metrics and the Operations page."""

import re

import pytest

from tests.server.kit import WITH_TOKEN, served, until
from tests.support.command import tokentrail
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import mint


@pytest.fixture
def wall():
    with ThreadedLoopback() as server:
        server.reply("/*", "<html>Denied</html>", status=403)
        yield server


def test_a_refusing_provider_is_shown_with_its_reason_and_time(tmp_path, wall):
    tokens = [{"mint": mint(n), "twitter": f"x.com/cat/status/2{n}"} for n in range(6)]
    db, env = tmp_path / "db", wall.env() | WITH_TOKEN
    with served(db, "--no-feeds", env=env, command="run") as server:
        assert server.post("record", {"tokens": tokens}).ok
        until(lambda: 'tokentrail_provider_up{provider="fxtwitter"} 0.0' in server.get("/metrics").text)
        labels = 'provider="fxtwitter",reason="it refuses our requests (HTTP 403)",state="down"'
        assert f"tokentrail_provider_trouble_since_seconds{{{labels}}}" in server.get("/metrics").text
        until(lambda: re.search(r">down</span> <span[^>]*>since", server.get("/operations").text))
        status = until(lambda: "is down" in (text := tokentrail("status", "--db", db).stdout) and text)
    assert (
        re.search(r"fxtwitter is down since [\d :-]+ UTC: .*403", " ".join(status.split()))
        and "healthy" not in status
    )
