"""A watched handle in the URL of a post whose author is unknown."""

from tests.alerts.kit import worker
from tests.support.stand_in import mint, x_post, x_user
from tokentrail.model.tokens import Priority
from tokentrail.recording.ingest import ingest

RULES = [{"when": "linked", "watch": ["@Star"]}]


async def test_a_claim_is_reported_as_one_and_a_forgery_is_not(store_url, hook):
    async with worker(store_url, RULES, hook.url) as rig:
        rig.stand_in.posts["30"] = x_post(30, x_user("nobody", 5))
        rig.stand_in.posts["31"] = x_post(31, x_user("star", 6))
        rig.stand_in.posts["32"] = {"type": "tombstone", "reason": "deleted"}
        for label, id in (("forged", 30), ("real", 31), ("deleted", 32)):
            await rig.add(label, twitter=f"https://x.com/star/status/{id}")
        await hook.has(2)
    claims = {each["alert"]["mint"]: "claims to be by" in each["title"] for each in hook.received}
    assert claims == {mint("real"): False, mint("deleted"): True}


async def test_a_post_whose_read_fails_is_reported_as_a_claim(store_url, hook):
    async with worker(store_url, RULES, hook.url) as rig:
        await ingest(
            rig.app.context, [rig.seed("a", twitter="https://x.com/star/status/40")], Priority.LAUNCH
        )
        await ingest(rig.app.context, [rig.seed("b", twitter="https://x.com/star")], Priority.LAUNCH)
        await hook.has(1)
        assert [each["alert"]["mint"] for each in hook.received] == [mint("b")]
        for service in ("fxtwitter", "vxtwitter", "x-oembed", "syndication"):
            rig.server.reply(f"/{service}/*", "no", status=403)
        rig.stand_in.posts["40"] = "not a post"
        await rig.add("a", twitter="https://x.com/star/status/40")
        await hook.has(2)
    assert "claims to be by" in hook.received[1]["title"]
