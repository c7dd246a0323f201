"""A launch's row says what a trader decides on, in the list, on Live and in the terminal."""

from aiohttp.test_utils import TestClient, TestServer

from tests.support.stand_in import mint
from tokentrail.cli.run_display import _launch
from tokentrail.model.outcomes import MarketReading, OutcomeHistory, with_reading
from tokentrail.model.times import to_ms
from tokentrail.query.words import row_findings
from tokentrail.server.routes import build
from tokentrail.server.state import RecorderClient, State
from tokentrail.store.query import Upsert
from tokentrail.store.tables import OUTCOMES


async def test_a_row_has_the_post_its_author_the_record_and_the_market_cap(scene):
    scene.account("1", "catlady", followers=12_345)
    scene.account("2", "quoted", followers=7)
    post = scene.post("1", "my <b>cat</b>\n\x1b[2Jcan skate", quotes=scene.post("2", "older words"))
    for label in ("first", "second"):
        await scene.launch(label, post, creator=mint("wallet"))
    before = scene.clock()
    scene.wait(minutes=5)
    reading = MarketReading(to_ms(scene.clock()), 41_500.0)
    await scene.store.write(
        [Upsert(OUTCOMES, with_reading(OutcomeHistory(mint=mint("second")), reading, scene.clock()))]
    )
    second, first = (await scene.queries.tokens()).tokens
    assert "can skate" in second.post.text and (second.author.label, second.author.followers) == (
        "@catlady",
        12_345,
    )
    assert (second.creator_record.tokens, second.market.mcap_usd, first.market) == (1, 41_500, None)
    assert (await scene.queries.tokens(as_of=before)).tokens[0].market is None

    assert "first_on_post" in {each.code for each in row_findings(first)}
    assert "post_age" in {each.code for each in second.findings} - {
        each.code for each in row_findings(second)
    }
    assert "reused_post" in {each.code for each in row_findings(second)}

    terminal = "\n".join(line.plain for line in _launch(second, wide=False))
    app = build(State(scene.rig.app.context.settings, scene.store, RecorderClient(None)), on_loopback=True)
    async with TestClient(TestServer(app)) as client:
        page = await (await client.get("/")).text()
    for shown in (terminal, page):
        for fact in ("can skate", "@catlady", "12.3K followers", "$41k", "1 earlier token"):
            assert fact in shown
        assert "older words" not in shown and "\x1b" not in shown
    assert "<b>cat" not in page
