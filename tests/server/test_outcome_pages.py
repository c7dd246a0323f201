"""The demo's outcomes and track records, through the API, the dashboard, the command line and the bot's words."""

import re

import tokentrail as api
from tests.support.command import tokentrail
from tokentrail.bot.reply_text import card_reply, who_reply

RECORD = "1 earlier token: 1 graduated, best $88k"
POST = "x.com/i/status/2011770211660726272"


def test_every_interface_gives_the_record(demo):
    honk = demo.mint("HONK")
    assert demo.json(f"/api/v1/tokens/{honk}")["creator_record"]["text"] == RECORD
    with api.open(demo.db) as trail:
        card, who = trail.token(honk), trail.who(POST)
    shown = tokentrail("show", honk, "--db", demo.db).stdout
    for text in (demo.get(f"/token/{honk}").text, shown, repr(card), "".join(card_reply(card, None))):
        assert RECORD in text and "launched 212 tokens" in text and "$22k" in text
    listed = tokentrail("who", POST, "--db", demo.db).stdout
    for text in (demo.get("/who", q=POST).text, listed, "".join(who_reply(who, None))):
        assert "5 tokens: 1 graduated, best $655k" in text and text.count("not graduated") == 4
    assert "graduated, peak ≥ $655k" in tokentrail("top", "--db", demo.db).stdout


def test_the_chart_marks_what_had_happened_by_then(demo):
    def chart(ticker, **when):
        page = demo.get(f"/token/{demo.mint(ticker)}", **when).text
        svg = "".join(re.findall(r'aria-label="Market cap over time">(.*?)</svg>', page, re.DOTALL))
        return re.findall(r'<text class="toned"[^>]*>(\w+)<', svg), svg.count("<circle")

    assert chart("QUACK") == (["launch", "renamed", "graduated"], 8)
    assert chart("QUACK", as_of="2026-01-15T12:30:00Z") == (["launch"], 1)
    assert chart("SLOTH") == (["launch", "deleted"], 4)
    assert chart("CLAM") == ([], 0)
