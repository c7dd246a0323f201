"""Each pasted form opens the right token through the command line, Python, the API and the search box."""

import json
from urllib.parse import quote

import pytest
from solders.pubkey import Pubkey

import tokentrail as package
from tests.fixtures.stores import kept, restore
from tests.resolve.forms import MINT_FORMS, POOL_FORMS, WALLET, filled
from tests.resolve.kit import SOL, list_pool
from tests.server.kit import served
from tests.support.command import tokentrail, write_lines
from tests.support.loopback import ThreadedLoopback
from tests.support.shared import shared_path
from tests.support.stand_in import StandIn, mint

CAT, DOG, POOL = mint("cat"), mint("dog"), mint("pool")
POST = "1879999999999999999"


@pytest.fixture
def world():
    with ThreadedLoopback() as server:
        stand_in = StandIn(server)
        stand_in.known[DOG] = {"name": "Dog", "symbol": "DOG", "twitter": "https://x.com/dog"}
        yield stand_in


@pytest.fixture
def db(tmp_path):
    # Its name is another token's link, which must not lead here.
    row = {"mint": CAT, "symbol": "CAT", "name": f"gmgn.ai/sol/token/{DOG}", "creator": WALLET}
    row["twitter"] = f"x.com/a/status/{POST}"
    with package.open(tmp_path / "db", offline=True) as trail:
        trail.record(file=write_lines(tmp_path / "cat.jsonl", [row]))
    return tmp_path / "db"


def opened(db, world, **more):
    settings = world.server.settings()
    names = ("endpoints", "rate_limits", "ipfs_gateways", "resolve", "allow_private")
    return package.open(db, **{name: getattr(settings, name) for name in names}, **more)


def test_a_quote_coin_that_a_file_listed_has_a_card(tmp_path):
    with package.open(tmp_path / "db", offline=True) as trail:
        trail.record(file=write_lines(tmp_path / "coins.jsonl", [{"mint": SOL, "name": "Wrapped SOL"}]))
        assert trail.token(SOL).mint == SOL


def test_python(db, world):
    list_pool(world.server, POOL, SOL, quote=CAT)
    with opened(db, world) as trail:
        for form in MINT_FORMS:
            assert (
                trail.token(filled(form, CAT)).mint == trail.search(filled(form, CAT)).hits[0].subject == CAT
            )
        assert world.server.requests == []
        with pytest.raises(LookupError, match="`tokentrail check` looks pools up"):
            trail.token(f"axiom.trade/meme/{POOL}")
        assert trail.check(f"dexscreener.com/solana/{POOL.lower()}").mint == CAT
        assert {trail.token(filled(form, pool=POOL)).mint for form in POOL_FORMS} == {CAT}
        assert len(world.server.requests) == 1
        for text in (POST, f"https://pump.fun/profile/{WALLET}"):
            assert [each.mint for each in trail.who(text).tokens] == [CAT]
        assert trail.token(f"dev {WALLET} ca {CAT}").mint == CAT
        with pytest.raises(package.InputError, match="2 addresses"):
            trail.check(f"dev {mint('stranger')} ca {DOG}")
        assert trail.check(f"dev {WALLET} ca {DOG}").mint == DOG
        with pytest.raises(package.InputError, match="is a wallet"):
            trail.check(WALLET)


def test_check_ranks_the_token_that_it_has_just_recorded(db_url, world):
    world.known[CAT] = {"name": "Cat", "symbol": "CAT", "twitter": "https://x.com/dog"}
    with opened(db_url, world) as trail:
        assert [trail.check(each).reuse[0].effective for each in (DOG, CAT, DOG)] == [1, 2, 2]


def test_check_starts_no_recorder_for_a_recorded_token(db):
    done = tokentrail("check", CAT, "--db", db, env={"PYTHONPROFILEIMPORTTIME": "1"}, fresh=True)
    assert CAT in done.stdout
    assert "tokentrail.query.card" in done.stderr and "tokentrail.recording.recorder" not in done.stderr


def curve_of(address):
    program = Pubkey.from_string("6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P")
    return str(
        Pubkey.find_program_address([b"bonding-curve", bytes(Pubkey.from_string(address))], program)[0]
    )


def test_a_stored_token_is_found_offline_in_lower_case_and_by_its_curve(db_url, tmp_path):
    restore(1, db_url)
    old = json.loads(kept(1, "rows.json"))["tokens"][0]["mint"]
    with package.open(db_url, offline=True) as trail:
        trail.record(file=write_lines(tmp_path / "cat.jsonl", [{"mint": CAT, "symbol": "CAT"}]))
        for token in (old, CAT):
            curve = curve_of(token)
            texts = [token.lower(), f"pump.fun/coin/{token.upper()}", curve.lower()]
            for text in [*texts, *(filled(form, pool=curve) for form in POOL_FORMS)]:
                assert trail.token(text).mint == trail.search(text).hits[0].subject == token
        summary = trail.record([curve_of(CAT), CAT.lower()])
        assert (summary.tokens, summary.waiting, summary.rejected) == (1, {}, 0)


def test_a_new_token_is_not_passed_over_for_a_stored_one_in_the_same_text(tmp_path):
    new = "Demo9YwiRr3sjk5pQ14EGb6Mtq9YtsdADsWBrWzDpump"
    with package.open(tmp_path / "trail.db", offline=True) as trail:
        trail.record(file=write_lines(tmp_path / "cat.jsonl", [{"mint": CAT, "symbol": "CAT"}]))
        for text in (f"CA: {new} by the dev of {CAT}", f"https://jup.ag/swap?sell={CAT}&buy={new}"):
            with pytest.raises(LookupError, match=f"{new} is not in this store"):
                trail.token(text)
        assert trail.token(f"{CAT} and next {new}").mint == CAT


def test_search_finds_names_that_read_as_something_else(db, tmp_path, monkeypatch):
    monkeypatch.setattr("tokentrail.query.domain_patterns.MOST_DOMAINS", 1)
    rows = [{"mint": mint(name), "name": name, "website": f"{len(name)}a.com"} for name in (".com", POST)]
    with package.open(db, offline=True) as trail:
        trail.record(file=write_lines(tmp_path / "names.jsonl", rows))
        for name in (".com", POST):
            assert [each.mint for each in trail.search(name).tokens] == [mint(name)]
        with pytest.raises(package.UsageError, match="give more of the name"):
            trail.search("*.com")
        assert [(each.label, each.tokens) for each in trail.search("@a").hits] == [("@a on x (1 claimed)", 0)]


def test_geckoterminal_answers_when_dexscreener_does_not(db, world):
    pool, base = (
        "BfVhUY3Y2FuvzQZUPpyyHsaoh8CiYdVAXJ25zystWURu",
        "HS4DWjgJ2h51PCnhh95saqgLQ21Zps6VABK1vi9gpump",
    )
    world.known[base] = {"name": "Paul", "symbol": "PAUL"}
    world.server.reply("/dexscreener/latest/*", "no", status=500)
    recorded = shared_path("data/responses/geckoterminal-pools/pool.json").read_bytes()
    world.server.reply(f"/geckoterminal/api/v2/networks/solana/pools/{pool}", recorded)
    with opened(db, world) as trail:
        assert trail.check(f"axiom.trade/meme/{pool}").symbol == "PAUL"
        # An outage is not "no such pool", and does not keep a mint from being recorded.
        with pytest.raises(package.TokentrailError, match="HTTP 500"):
            trail.check(f"axiom.trade/meme/{POOL}")
        assert trail.check(DOG).symbol == "DOG"


def test_the_command_line(db, world):
    def run(*arguments, **options):
        return tokentrail(*arguments, "--db", db, env=world.server.env(), **options)

    assert CAT in run("show", f"https://pump.fun/coin/{CAT}").stdout
    list_pool(world.server, POOL, DOG)
    card = json.loads(run("check", "CA:", f"https://axiom.trade/meme/{POOL}", "--json").stdout)
    assert (card["mint"], card["entries"][0]["status"]) == (DOG, "ok")
    assert CAT in run("check", POST).stdout
    assert CAT in run("check", "$cat").stdout and CAT in run("check", "dev:", WALLET).stdout
    assert "is not recorded yet" in run("check", mint("nobody"), expect=1).stderr
    assert "holds no mint" in run("check", "what is this", expect=1).stderr


def test_the_api_the_search_box_and_the_button(db, world):
    list_pool(world.server, POOL, CAT)
    paid = {"TWITTERAPI_KEY": "made-up-key", "ENABLE_PAID": "1", "DAILY_BUDGET_USD": "5", "REFRESH": "0"}
    env = world.server.env() | {f"TOKENTRAIL_{name}": value for name, value in paid.items()}
    world.known[DOG]["twitter"] = "https://x.com/i/communities/123456789"
    with served(db, "--no-feeds", env=env, command="run") as server:
        for form in reversed([*MINT_FORMS, *POOL_FORMS]):
            text = filled(form, CAT, POOL)
            assert server.json(f"/api/v1/tokens/{quote(text, safe='')}")["mint"] == CAT, form
            assert server.get("/search", q=text).headers["Location"] == f"/token/{CAT}", form
        assert server.get("/search", q=POST).headers["Location"].startswith("/who?q=")
        assert server.get("/search", q=f"gmgn.ai/sol/token/{DOG}").headers["Location"] == f"/token/{DOG}"
        assert "Nothing found" in server.get("/search", q=f"pump.fun/profile/{mint('nobody')}").text
        assert "Record it now" in server.get(f"/token/{DOG}").text

        def click(address, **headers):
            return server.session.post(
                f"{server.url}/token/{address}", headers=headers, allow_redirects=False
            )

        assert click(DOG).status_code == click(DOG, Origin="http://other.example").status_code == 403
        assert server.get(f"/api/v1/tokens/{DOG}").status_code == 404
        assert click(DOG, Origin=server.url).headers["Location"] == f"/token/{DOG}"
        assert server.json(f"/api/v1/tokens/{DOG}")["entries"][0]["status"] == "skipped_paid"
        assert [click(DOG, Origin=server.url).status_code for _ in range(10)] == [303] * 9 + [429]
    assert world.calls("/twitterapi") == 0


def test_serve_offers_no_button_and_a_proxys_host_needs_the_token(db):
    env = {"TOKENTRAIL_OFFLINE": "1", "TOKENTRAIL_PUBLIC_URL": "https://trail.example"}
    with served(db, env=env | {"TOKENTRAIL_API_TOKEN": "made-up"}) as server:
        assert "Record it now" not in server.get(f"/token/{DOG}").text
        assert (
            server.session.post(f"{server.url}/token/{DOG}", headers={"Origin": server.url}).status_code
            == 409
        )
        assert server.get("/", {"Host": "trail.example"}).status_code == 401
        assert (
            server.get("/", {"Host": "trail.example", "Authorization": "Bearer made-up"}).status_code == 200
        )


@pytest.mark.parametrize("header", ["", "token\n"])
def test_a_file_of_pasted_forms(db, world, tmp_path, header):
    mints = {form: (mint(f"token {form}"), mint(f"pool {form}")) for form in POOL_FORMS}
    for token, pool in mints.values():
        world.known[token] = {"name": "Pooled", "symbol": "POOLED"}
        list_pool(world.server, pool, token)
    lines = [filled(form, pool=pool) for form, (_, pool) in mints.items()]
    lines += [f"https://gmgn.ai/sol/token/ref_{DOG}", f"https://axiom.trade/meme/{mint('unlisted')}"]
    (tmp_path / "pasted.txt").write_text(header + "\n".join(lines))
    with opened(db, world) as trail:
        summary = trail.record(file=tmp_path / "pasted.txt")
        assert (summary.new, summary.waiting) == (len(mints) + 1, {})
        assert ["no known pool" in row.reason for row in summary.bad_rows] == [True]
        assert {each.mint for each in trail.tokens().tokens} == {
            CAT,
            DOG,
            *(token for token, _ in mints.values()),
        }
        assert trail.record([lines[1], f"CA: {DOG}"]).tokens == 2
