"""A watched handle in the URL of a post whose author is unknown."""

from tests.alerts.kit import worker
from tests.support.stand_in import mint, x_post, x_user

RULES = [{"when": "linked", "watch": ["@Star"]}]


async def test_a_claim_is_reported_as_one_and_a_forgery_is_not(db_url, hook):
    async with worker(db_url, RULES, hook.url) as rig:
        rig.stand_in.posts["30"] = x_post(30, x_user("nobody", 5))
        rig.stand_in.posts["31"] = x_post(31, x_user("star", 6))
        rig.stand_in.posts["32"] = {"type": "tombstone", "reason": "deleted"}
        for label, id in (("forged", 30), ("real", 31), ("deleted", 32)):
            await rig.add(label, twitter=f"https://x.com/star/status/{id}")
        await hook.has(2)
    claims = {each["alert"]["mint"]: "claims to be by" in each["title"] for each in hook.received}
    assert claims == {mint("real"): False, mint("deleted"): True}
