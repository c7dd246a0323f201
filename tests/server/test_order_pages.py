"""The dashboard is green only for a certain first, and says what is tied, added, claimed or unknown."""

import asyncio

from msgspec.structs import replace

from tests.query.scene import scene_on
from tests.query.test_coverage import listen
from tests.query.test_false_claims import SOL, under
from tests.query.test_order import without_metadata
from tests.server.kit import served
from tests.support.stand_in import mint


async def test_each_doubt_is_on_its_page(tmp_path):
    async with scene_on(tmp_path / "t.db") as scene:
        scene.account(1, "cat")
        began = scene.clock()
        scene.wait(minutes=1)
        sure, shared = scene.post(1), scene.post(1)
        old = scene.seed("old")
        await scene.rig.record(old)
        scene.wait(minutes=5)
        await scene.launch(
            "sure", sure, launchpad="pump", slot=77, signature="5ig", quote_mint=SOL, first_buy=10**9
        )
        await scene.rig.record(scene.seed("a", shared), scene.seed("b", shared))
        scene.wait(minutes=5)
        await scene.rig.record(replace(old, links=[("twitter", sure)], launch_links=False))
        deleted = scene.post(1)
        scene.posts.popitem()
        await without_metadata(scene, "unread")
        scene.wait(seconds=5)
        await scene.launch("claiming", under("star", deleted))
        scene.clock.at = began
        await listen(scene.rig, 60)

    def check():
        with served(tmp_path / "t.db") as server:

            def page(path, **query):
                reply = server.get(path, **query)
                assert reply.status_code == 200
                return reply.text

            card = page(f"/token/{mint('sure')}")
            assert all(
                each in card for each in ('badge good">first on post', "pump.fun", "slot 77", "1 SOL", "5ig")
            )
            assert 'badge plain">first recorded on post' in page(f"/token/{mint('claiming')}")
            assert "tied on post" in page(f"/token/{mint('a')}")
            assert "added after launch" in page(f"/token/{mint('old')}")
            assert "Its links are unknown" in page(f"/token/{mint('unread')}")
            assert 'badge good">first<' in (who := page("/who", q=sure))
            assert "added the link by" in who
            assert 'badge good">first<' not in (who := page("/who", q=shared))
            assert "Tied for first" in who
            assert mint("claiming") in page("/who", q="@star")

    await asyncio.to_thread(check)
