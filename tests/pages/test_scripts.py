"""Ownership from a site's scripts and JSON. The bundles are made up, in the shapes that build tools write."""

import json

import pytest

from tests.pages.made_up import HOME, MINT, OTHER, POOL, PROSE, PUMP, STORY, address, html, json_ld, read
from tokentrail import read_page

APP = f"{HOME}assets/index.js"
SHELL = html(
    "<title>Cat</title>", '<div id="root"></div><script type="module" src="/assets/index.js"></script>'
)
SOL = "So11111111111111111111111111111111111111112"
STRANGER = address(99)
LIBRARY = "".join(f'var p{n}=new K("{address(100 + n)}");' for n in range(60)) + 'i.accept="image/*";'
LABEL = 'r.jsx("h3",{className:"text-xl font-bold",children:"Contract Address"})'


def app(code, url=HOME):
    return read_page(SHELL.encode(), url, scripts={APP: (LIBRARY + code).encode()})


def box(value):
    return f'r.jsx("code",{{className:"break-all",children:{value}}})'


PRESENTING = [
    (MINT, f'const k=[{{name:"Cat",contractAddress:"{MINT}"}}]'),
    (MINT, f'const CONFIG = {{\n  name: "Cat",\n  contractAddress: "{MINT}",\n  feeWallet: "{POOL}"\n}}'),
    (MINT, json.dumps({"ca": MINT, "pair": POOL}, indent=2)),
    (MINT, f'const TOKEN_MINT = new web3.PublicKey("{MINT}")'),
    (MINT, f"[{LABEL},{box(repr(MINT))}]"),
    (MINT, f'e("span",null,"CA: {MINT}")'),
    (MINT, f'const a="{MINT}",c=()=>{{copy(a)}};return[{LABEL},{box("a")}]'),
    (MINT, f'const Xk="{MINT}";{"f();" * 5000}r.jsxs("p",{{children:["CA: ",Xk]}})'),
    (MINT, f"let w = '{MINT}'; el.innerHTML = `<b class=\"l\">CA:</b>\n  <span>${{w}}</span>`"),
    (MINT, f'const a="{MINT}";open("https://pump.fun/coin/".concat(a))'),
    (MINT, f'r.jsx("a",{{href:"https://jup.ag/swap/SOL-{MINT}",children:"Buy"}})'),
    (MINT, f'open("https://raydium.io/swap/?outputMint=".concat("{MINT}","&fixed=out"))'),
    (PUMP, f'navigator.clipboard.writeText("{PUMP}")'),
    (PUMP, f'const e="{PUMP}";function c(){{copy(e)}}{"f();" * 5000}{LABEL}'),
]
SILENT = [
    f'const k=[{{name:"Dog",contractAddress:"{PUMP}"}},{{name:"Emu",contractAddress:"7xKX...gAsU"}}]',
    f'const m=p.get("mint")||"{PUMP}";{LABEL}',
    f'r.jsx("button",{{onClick:()=>scan("{PUMP}")}});{LABEL}',
    f'const BLOCKED=["{PUMP}"];{LABEL}',
    f'r.jsx("pre",{{children:`const mint = "{PUMP}"`}})',
    f'const reply=`{{\n  "ca": "{PUMP}"}}`',
    f'const CONTRACT_ADDRESS=new PublicKey("{POOL}");new Program(idl,CONTRACT_ADDRESS)',
    f"const s=`curl https://api.cat.example/v1/token/{PUMP}`",
    "",
    f'const e="{PUMP}"',
    f'const a="{POOL}";[r.jsx("p",{{children:"Donate"}}),{box("a")}];{LABEL}',
    f'[r.jsx("p",{{children:"Dev wallet:"}}),{box(repr(POOL))}]',
    f'[r.jsx("p",{{children:"Old CA:"}}),{box(repr(PUMP))}]',
    f'[{{symbol:"SOL",contract:"{SOL}"}},{{symbol:"DOG",contract:"{PUMP}"}}];{LABEL}',
    json.dumps([{"mint": address(n, "pump")} for n in range(9)]),
    json.dumps({"sym": "DOG", "mint": PUMP}),
    f'var Ba=1,ca=new PublicKey("{POOL}"),CA="{OTHER}"',
    f'const c={{name:"Cat",staking:{{contract:"{POOL}"}}}}',
    f'const[a,b]=r.useState("{PUMP}");{LABEL}',
    f'const t={{DOG:"{PUMP}"}};{LABEL}',
    f'const BONK_MINT="{PUMP}";{LABEL}',
    f'r.jsx("input",{{placeholder:"{PUMP}"}});{LABEL}',
    f'const example={{ca:"{PUMP}"}}',
    f'const partners=[{{name:"Dog",url:"https://pump.fun/coin/{PUMP}"}}]',
    f'r.jsx("img",{{src:"https://cdn.example/tokens/{PUMP}.png"}})',
    f'r.jsx("iframe",{{src:"https://dexscreener.com/solana/{POOL}?embed=1"}})',
    f'\n// const CA = "{PUMP}"\n',
    f'\n/* const CA = "{PUMP}" */',
    f"[{LABEL},{box(repr('0x' + '52908400' * 5))}]",
    f'[{LABEL},{box("t.address")},r.jsx("p",{{children:"Coming soon"}})]',
]


@pytest.mark.parametrize(("mint", "code"), PRESENTING, ids=range(len(PRESENTING)))
def test_a_script_presents_a_mint(mint, code):
    claim = app(code).claim
    assert (claim.presented, claim.verdict(mint), claim.verdict(STRANGER)) == ((mint,), "match", "other")
    assert claim.source(mint) == claim.source(STRANGER) == APP


@pytest.mark.parametrize("code", SILENT, ids=range(len(SILENT)))
def test_a_script_without_evidence_accuses_nobody_and_still_matches(code):
    page = app(code)
    assert (page.claim.presented, page.ownership(STRANGER)) == ((), "unseen")
    assert (page.ownership(PUMP) == "match") == (PUMP in code)


@pytest.mark.parametrize(
    "code",
    [f"[{LABEL},{box(repr('TBA'))}]", 'e("p",null,"CA: wen moon")', 'const a="CatContractAddressHere1"'],
)
def test_a_script_has_an_empty_slot(code):
    assert (app(code).ownership(MINT), app(code).claim.source(MINT)) == ("placeholder", APP)


def test_a_script_fills_the_documents_empty_slot():
    page = read(
        "<title>Cat</title>", '<h1>Cat</h1><p>CA: 0000000000</p><script src="config.js"></script>', HOME
    )
    assert (page.ownership(MINT), page.script_urls) == ("placeholder", [f"{HOME}config.js"])
    page = page.with_scripts({f"{HOME}config.js": f'const CA = "{MINT}"'.encode()})
    assert (page.ownership(MINT), page.ownership(OTHER), page.script_urls) == ("match", "other", [])


@pytest.mark.parametrize(
    "texts", [[f"CA: {MINT}\n"], ["CA:\n", *["#ffffff"] * 200, f"{PUMP}\n"]], ids=["one", "two"]
)
def test_a_site_builders_inline_data(texts):
    data = json.dumps({"page": [{"A?": "A", "A": text} for text in texts]}).replace("\\", "\\\\")
    page = read(
        "<title>Cat</title>",
        f"<div id=root></div><script>w.b = JSON.parse('{data}')</script>",
        HOME,
    )
    assert (page.claim.presented, page.ownership(STRANGER)) == ((texts[-1].split()[-1],), "other")
    assert page.claim.source(STRANGER) is None


def test_a_launchpads_own_token_does_not_accuse_the_token_in_its_url():
    assert app(f'const CA = "{OTHER}"', f"{HOME}coin/{MINT}").ownership(MINT) == "unseen"


def test_only_the_sites_own_files_are_wanted_and_the_likeliest_first():
    names = [
        "/a1.js",
        "https://cdn.example/b.js",
        "/js/jquery.min.js",
        "//static.moonbox.example/config.js?a&amp;b",
    ]
    tags = "".join(f'<script src="{name}"></script>' for name in names)
    page = read(
        '<link rel="modulepreload" href="/v/c.js">', f"{tags}<script>fetch('data/d.json')</script>", HOME
    )
    own = [f"{HOME}a1.js", f"{HOME}v/c.js", f"{HOME}data/d.json"]
    assert page.script_urls == ["https://static.moonbox.example/config.js?a&b", *own]
    page = page.with_scripts(dict.fromkeys(page.script_urls, b"") | {own[1]: b'import{a}from"./e.js"'})
    assert page.script_urls == [f"{HOME}v/e.js"]


@pytest.mark.parametrize(
    ("head", "body", "url"),
    [("", f"<p>CA: {MINT}</p>", HOME), (json_ld(headline="Solana"), PROSE, STORY), ("", PROSE, STORY)],
    ids=["settled", "a story", "a deep page about something else"],
)
def test_no_script_is_wanted(head, body, url):
    assert read(f"<title>Cat</title>{head}", f'{body}<script src="/a.js"></script>', url).script_urls == []


@pytest.mark.parametrize(
    ("body", "frame_url", "verdict"),
    [
        ('<iframe src="https://cat.example/"></iframe>', "https://cat.example/", "unseen"),
        ('<FRAMESET><FRAME SRC="/in"></FRAMESET>', f"{HOME}in", "unseen"),
        ('<frameset><frame src="/in"><noframes><h1>Buy a browser</h1></noframes>', f"{HOME}in", "unseen"),
        (f'{PUMP}<iframe src="https://game.example/"></iframe>', None, "other"),
        (f'{PROSE}<iframe src="https://cat.example/"></iframe>', None, "none"),
        ('Our chart <iframe src="https://dexscreener.com/solana/a"></iframe>', None, "none"),
    ],
)
def test_a_page_that_is_only_a_frame(body, frame_url, verdict):
    page = read("<title>Cat</title>", body, HOME)
    assert (page.frame_url, page.ownership(MINT)) == (frame_url, verdict)


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (f'<label>Contract address</label><input placeholder="{PUMP}"><button>Scan</button>', "none"),
        (f'<label>Contract address</label><input placeholder="{PUMP}" readonly>', "other"),
        (f'<div style="display:none">CA: {PUMP}</div><p>CA: soon</p>', "placeholder"),
        (f"<p>CA: {MINT[:22]}<br>{MINT[22:]}</p>", "match"),
        (f'<code>{{"mint": "{PUMP}"}}</code>', "none"),
        (f"<pre>$ dog scan {PUMP}</pre>", "none"),
        (f"<pre>$ echo CA: {PUMP}</pre>", "other"),
        (f'<blockquote class="twitter-tweet"><p>CA: {PUMP}</p></blockquote>', "none"),
        (f'<select><option value="{PUMP}">Dog</option></select>', "none"),
        ("<p>CA: 👀</p>", "placeholder"),
        ("<p>CA: 📋</p>", "none"),
    ],
)
def test_what_stands_in_the_slot(body, verdict):
    assert read("<title>Cat</title>", PROSE + body, HOME).ownership(MINT) == verdict


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("document.getElementById('ca').textContent = CA", "unseen"),
        ("document.querySelectorAll('.addr').forEach(e => { e.innerText = CA })", "unseen"),
        ("document.getElementById('year').textContent = 2026", "other"),
        ("copy(document.getElementById('ca').textContent)", "other"),
    ],
)
def test_a_visible_ca_that_a_script_may_replace_accuses_nobody(code, verdict):
    body = f'<p>CA: <span id="ca" class="addr">{OTHER}</span></p><script>const CA = "{MINT}"; {code}</script>'
    assert read_page(html("<title>Cat</title>", body).encode(), HOME).claim.verdict(MINT) == verdict
