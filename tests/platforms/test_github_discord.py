import asyncio
import time

import pytest
from aiohttp import web

from tests.platforms import made_up as m
from tests.platforms.rig import open_rig
from tokentrail.platforms.provider_chain import platform_of


@pytest.mark.parametrize(("token", "sent"), [(None, None), ("made-up", "Bearer made-up")])
async def test_a_renamed_repository_is_followed_with_the_token(token, sent):
    async with open_rig(github_token=token) as rig:
        rig.reply(
            "/github/repos/cats/old", "", 301, headers={"location": "https://api.github.com/repositories/7"}
        )
        rig.reply("/github/repositories/7", m.GITHUB_REPOSITORY)
        outcome = await rig.read("github.com/cats/old")
        assert [seen.headers.get("authorization") for seen in rig.requests] == [sent, sent]
    assert outcome.root.url == "https://github.com/Cats/coin"


async def test_githubs_limit_waits_for_the_reset_with_no_further_call_or_attempt():
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 1800)}
    async with open_rig() as rig:
        rig.reply("/github/*", {"message": "Slow down"}, 403, headers=headers)
        outcomes = [await rig.read("github.com/cats"), await rig.read("github.com/dogs")]
        assert len(rig.requests) == 1
    assert 1500 < outcomes[0].error.retry_after <= 1800
    assert [(each.status, each.error.attempted) for each in outcomes] == [("error", False)] * 2


@pytest.mark.parametrize(("message", "status"), [("Not Found", "not_found"), ("no Route matched", "error")])
async def test_only_githubs_own_404_says_gone(message, status):
    async with open_rig() as rig:
        rig.reply("/github/*", {"message": message}, 404)
        assert (await rig.read("github.com/cats")).status == status


async def test_a_bad_github_token_spends_no_attempt():
    async with open_rig(github_token="made-up") as rig:
        rig.reply("/github/*", {"message": "Bad credentials"}, 401)
        outcomes = [await rig.read("github.com/cats"), await rig.read("github.com/dogs")]
        assert len(rig.requests) == 1
    assert [("github_token" in each.reason, each.error.attempted) for each in outcomes] == [(True, False)] * 2


async def test_github_is_called_once_at_a_time():
    steps = []

    async def answer(_):
        steps.append("asked")
        await asyncio.sleep(0.02)
        steps.append("answered")
        return web.json_response(m.GITHUB_OWNER)

    async with open_rig() as rig:
        rig.server.handle("/github/*", answer)
        outcomes = await rig.read_all(f"github.com/cat{number}" for number in range(3))
    assert (steps, {each.status for each in outcomes}) == (["asked", "answered"] * 3, {"ok"})


async def test_two_invites_lead_to_one_server_and_an_expired_one_is_not_refreshed():
    async with open_rig() as rig:
        rig.reply("/discord/invites/one", m.DISCORD_INVITE)
        rig.reply("/discord/invites/Two", m.DISCORD_INVITE | {"expires_at": "2020-01-01T00:00:00+00:00"})
        one, two = await rig.read_all(["discord.gg/one", "discord.com/invite/Two"])
        assert rig.requests[0].query == {"with_counts": "true"}
        assert rig.requests[0].headers["user-agent"].startswith("DiscordBot (tokentrail")
    assert one.root.key == two.root.key
    assert list(map(platform_of("discord").refresh_url, (one.root, two.root))) == [
        "https://discord.gg/one",
        None,
    ]


async def test_a_friend_invite_has_no_server():
    async with open_rig() as rig:
        rig.reply("/discord/*", {"code": "cats", "type": 2})
        assert (await rig.read("discord.gg/cats")).status == "unsupported"
