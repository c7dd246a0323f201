"""Who a page or text says it belongs to."""

import random

import msgspec
import pytest
from solders.pubkey import Pubkey

from tests.pages.made_up import (
    HOME,
    MINT,
    OTHER,
    POOL,
    PROSE,
    PUMP,
    STORY,
    address,
    html,
    json_ld,
    meta,
    read,
)
from tests.pages.sites import FRIEND, SITES
from tokentrail.extract.claim_evidence import claim_of_text
from tokentrail.extract.page_reader import read_page
from tokentrail.model.addresses import NOT_TOKENS, is_mint
from tokentrail.model.claim import Claim, Ownership

SOL = "So11111111111111111111111111111111111111112"
STRANGER = address(99)


def site(body, head=""):
    return read("<title>Cat</title>" + head, f"<h1>Cat</h1>{body}", HOME)


def link(url):
    return f'<a href="{url}">Go</a>'


# What another token is told of a page with this body.
BODIES = {
    "other": [
        f"<p>CA: {MINT}</p>",
        f"<h2>Contract Address</h2>\n<div>\n<code>{MINT}</code></div>",
        f"<p>合约地址：{MINT}</p>",
        f'<code id="contractAddress">{MINT}</code>',
        f'<label>Token address</label><input readonly value="{MINT}">',
        f'<button data-ca="{MINT}">Copy</button>',
        f"""<button onclick="copyContract('{MINT}')">Copy</button>""",
        f'<script>const CONTRACT_ADDRESS = "{MINT}";</script>',
        link(f"https://pump.fun/coin/{MINT}"),
        link(f"https://jup.ag/swap/SOL-{MINT}"),
        link(f"https://jup.ag/swap/SOL-CAT_{MINT}"),
        f"<pre>CA: {MINT}</pre>",
        f'<div style="display:none">CA: {MINT}</div>',
        link(f"https://raydium.io/swap/?inputMint={SOL}&amp;outputMint={MINT}"),
        link(f"https://go.example/?to=https%3A%2F%2Fsolscan.io%2Ftoken%2F{MINT}"),
        link(f"https://dexscreener.com/solana/{MINT}") + f"<p>{MINT}</p>",
        f"<p>Mint: {MINT}</p><p>LP mint: {POOL}</p>" + link(f"https://solscan.io/token/{POOL}"),
        f"<p>Old CA: {OTHER}</p><p>New CA: {MINT}</p>",
        f"<p>Liquidity is locked. CA: {MINT}</p>",
        f"<p>CA: {MINT}</p><p>Friends</p>" + link(f"https://pump.fun/coin/{OTHER}"),
        f"<p>Cat contract: {MINT}</p>",
        f"<p>Catcoin CA: {MINT}</p>",
        f"<p>Meow CA: {MINT}</p>" + link(f"https://pump.fun/coin/{MINT}"),
        f"<p>We nap on the moon CA: {MINT}</p>",
        f"<p>Contract for $CAT (Solana): {MINT}</p>",
        f"<span>Liquidity locked</span> <span>CA: {MINT}</span>",
        f"<a>Telegram</a><span>Contract: {MINT}</span>",
        f"<h3>Contract Address</h3><p>Copy and paste it into your wallet:</p><code>{MINT}</code>",
        f"""<button onclick="navigator.clipboard.writeText('{MINT}')">Copy CA</button>""",
        f'<p>Contract</p><button data-copy="{MINT}">{MINT[:4]}...{MINT[-4:]}</button>',
        f'<script>const CAT_MINT = "{MINT}", BONK_MINT = "{OTHER}";</script>',
        f"<p>CA: {MINT[:40]}<b>{MINT[40:]}</b></p>",
        f"<p>CA:{MINT}Telegram: @cat</p>",
        f"<p>𝐂𝐀: {MINT}</p>",
        f"<p>Say hello to Cat (CA: {MINT}) today</p>",
        f'<h2>Partners</h2><img src="a.png"><div><p>CA: {MINT}</p></div>',
        f"<h2>Cat and Friends</h2><p>We nap all day in the sun.</p><p>CA: {MINT}</p>",
        f"<h2>Hey frens</h2><p>CA: {MINT}</p>" + link(f"https://pump.fun/coin/{MINT}") * 2,
        f"<h2>No Presale. No Tax.</h2><p>Contract: {MINT}</p>",
        f"<h3>Liquidity Pool Burned</h3><p>CA: {MINT}</p>",
        f"<h3>Staking</h3><p>Opens in May</p><p>CA: {MINT}</p>",
        f"<p>CA: {MINT}</p><h2>Partners</h2><p>CA: {OTHER}</p>",
        f'<p>CA: soon</p><a href="https://pump.fun/coin/{MINT}">Buy</a>',
    ],
    "placeholder": [
        f"<p>CA: TBA</p><p>Support us: {POOL}</p>",
        f"<p>CA: coming soon</p><p>{POOL}</p>",
        f"<p>合约地址：即将公布</p><p>捐赠地址：{POOL}</p>",
        f'<p>CA: soon</p><p>Inspired by <a href="https://pump.fun/coin/{PUMP}">Dog</a></p>',
        f'<p>CA: soon</p><script>// const CA = "{MINT}";\nconst CA = "";</script>',
        f'<h3>From the team behind</h3><a href="https://pump.fun/coin/{PUMP}"><img></a><p>CA: launching Friday',
        f"<p>CA: TBA</p><h2>Partners</h2><p>CA: {MINT}</p>",
        "<p>CA: coming soon</p>",
        "<h3>Contract Address</h3><code>TBA</code>",
        "<p>Contract address will be revealed at launch</p>",
        "<p>CA: XXXXXXXXXXXXXXXXpump</p>",
        '<p>Contract</p><input readonly value="Coming soon">',
        '<div id="ca">Soon</div>',
        "<p>CA: <span>oldca</span></p>",
        "<p>CA:</p><button>0xComingSoon</button>",
        "<p>Contract address: wen moon</p>",
        "<p>CA: 123456789123456789</p>",
        "<p>CA: ???</p>",
        "<p>The contract address will be shared on Friday</p>",
        "<h3>Contract, tap to copy</h3><p>Copied!</p><div>xxxxxxxxx</div>",
        '<span id="contract">meow</span>',
        '<script>copy("YOUR_CONTRACT_ADDRESS_HERE")</script>',
    ],
    "none": [
        PROSE,
        f"<p>Los Angeles, CA</p><p>SOL: {POOL}</p>",
        f"<li>Mint revoked</li><li>Shelter address: {POOL}</li>",
        f"<p>Our lottery smart contract: {POOL}</p>",
        f"<p>Contract (lottery): {POOL}</p>",
        f"<span>Presale</span><span>Contract: {POOL}</span>",
        f"<p>池子合约：{POOL}</p>",
        f"<p>CA: {MINT} (old)</p>",
        *(f"<p>{name} CA: {PUMP}</p>" for name in ("Fartcoin", "Original", "TEST", "Dog Wif Hat")),
        f"<h3>Dev supply locked</h3>Contract: {POOL}",
        f"<footer>Made with Sitemaker CA: {PUMP}</footer>",
        f"<h4>Sponsored</h4><b>Dog</b><p>CA: {PUMP}</p>",
        f"<p>Par de liquidez</p><p>{POOL}</p>" + link(f"https://dexscreener.com/solana/{POOL}"),
        f"<p><s>CA: {MINT}</s></p><p>We launch again today</p>",
        f"<p>CA: <del>{PUMP}</del></p>",
        f'<p style="text-decoration: line-through">CA: {MINT}</p>',
        *(f"<p>{word} CA: {MINT}</p>" for word in ("Migrated from", "Devnet", "Alte", "Ancienne", "이전")),
        f'<a class="btn" href="https://solscan.io/token/{POOL}">View LP token</a>',
        f'<script>/* const CONTRACT_ADDRESS = "{PUMP}"; */ start()</script>',
        f"<p>Ignore <code>{PUMP}</code>, it is a scam</p>",
        f"<p>Last week: {PUMP}</p>",
        f"<p>Holders of Bonk (CA: {MINT}) get our airdrop</p>",
        f"<p>Raydium CLMM contract: {POOL}</p>",
        f"<h2>Presale</h2><p>Contract address: {POOL}</p>",
        f"<h2>Partners</h2><p>Dog is the best dog that we know.</p><p>CA: {MINT}</p>",
        f"<h2>Meet our partners</h2><div><b>Dog</b><p>CA: {MINT}</p></div>",
        f"<h2>Partners</h2><p>CA: {MINT}</p><p>CA: {OTHER}</p>",
        f"<h2>Tokenomics</h2><table><tr><td>Wallet</td><td>Team</td><tr><td>Address</td><td>{POOL}</td></table>",
        f'<p>Feed us:</p><code class="ca-box">{POOL}</code>',
        f"<p>Raydium: {POOL}</p>" + link(f"https://dexscreener.com/solana/{POOL}"),
        f'<a href="https://solscan.io/token/{MINT}">What is BONK?</a>',
        f'<button data-copy="{POOL}">Copy wallet</button>',
        f'<script>const DOG_MINT = "{PUMP}", rewardToken = {{ca: "{MINT}"}}</script>',
        "<p>Merch coming soon to America, soon to Africa: soon!</p>",
        "<p>CA: 0x52908400098527886E0F7030069857D2E4169EE7</p>",
        "<p>Contract: renounced</p><p>Mint: disabled</p>",
        "<p>Irvine, CA: our home</p>",
        "<p>CA: 0x5290…9EE7</p>",
        "<p>CA: see our Telegram</p>",
        "<p>CA: <button>Copy</button></p>",
        f'<pre>{{"mc": 21077, "mint": "{PUMP}"}}</pre>',
        f"<pre><code>curl https://api.example/token/{PUMP}</code></pre>",
        f"<p>CA: {PUMP.lower()}</p>",
        f"<p>{MINT}</p>",
        f"<p>Dev wallet: {MINT}</p>",
        f"<p>Presale contract: {MINT}</p>",
        f'<p>Send SOL to</p><code class="contract">{MINT}</code>',
        f"<p>Contract renounced. Donations: {MINT}</p>",
        f"<!-- CA: {MINT} -->",
        f'<img src="https://cdn.example/tokens/solana/{MINT}.png">',
        f'<script>fetch("/api", {{key: "{MINT}"}})</script>',
        link(f"https://dexscreener.com/solana/{POOL}"),
        link(f"https://solscan.io/account/{MINT}"),
        link(f"https://pump.fun/profile/{MINT}"),
        link(f"https://jup.ag/swap/USDC-{SOL}"),
        "".join(link(f"https://pump.fun/coin/{address(n, 'pump')}") for n in range(5)),
        "".join(f"<p>CA: {address(n)}</p>" for n in range(40)),
    ],
}


def test_every_verdict_has_cases():
    assert {*BODIES, "match", "unseen"} == set(Ownership)


@pytest.mark.parametrize(
    ("verdict", "body"), [(verdict, body) for verdict in BODIES for body in BODIES[verdict]]
)
def test_verdicts(verdict, body):
    page = site(body)
    assert page.ownership(STRANGER) == verdict
    assert page.claim.presented == ((MINT,) if verdict == "other" else ())
    if verdict == "other":
        assert page.ownership(MINT) == "match"


@pytest.mark.parametrize("body", [f"<p>{MINT}</p>", f'<script>load("\\u003e{MINT}")</script>'])
def test_an_unlabelled_address_still_matches(body):
    assert site(body).ownership(MINT) == "match"


@pytest.mark.parametrize(
    "body",
    [
        f"<span>{MINT[:22]}</span><span>{MINT[22:]}</span><span>Copy</span>",
        f"<b>CA</b><b>{MINT[:30]}</b>{MINT[30:]}",
        "<wbr>".join(MINT[at : at + 4] for at in range(0, 44, 4)),
        "".join(f"<span>{char}</span>" for char in MINT),
        f"{MINT[:20]}&shy;{MINT[20:]}",
        f"<p>CA{MINT}</p>",
        link(f"https://x.com/intent/tweet?text=Buy+CAT+{MINT}"),
        f'<script>show("\\x3e{MINT}\\x3c")</script>',
    ],
)
def test_a_split_or_glued_mint_is_not_accused(body):
    assert site(body + link(f"https://pump.fun/coin/{FRIEND}")).ownership(MINT) == "match"


HIDING_PLACES = [
    f'<script>const CA = "{MINT}"</script>',
    f'<div data-ca="{MINT}"></div>',
    f'<input type="hidden" name="contract" value="{MINT}">',
    f'<div style="display: none"><p><b>CA:</b> <span>{MINT}</span></p></div>',
    f"<div hidden><br>CA: {MINT}</div>",
    f'<p class="sr-only">{MINT}</p>',
    f'<span style="font-size:0">{MINT}</span>',
    f"<style>p {{margin:0}} .q {{ display:none }}</style><p class=q>CA: {MINT}</p>",
    *(
        f'<span style="{style}">{MINT}</span>'
        for style in (
            "position:absolute;opacity:0",
            "height:0;overflow:hidden",
            "transform:scale(0)",
            "font-size:0.01px",
            "color:rgba(0, 0, 0, 0)",
            "position:fixed;left:-200vw",
        )
    ),
    f"<style>/* helpers */ .p, .q {{ display:none }}</style><p class=q>{MINT}</p>",
    f"<canvas>{MINT}</canvas>",
    f"<dialog>{MINT}</dialog>",
    f"<style>p.q {{ display:none }}</style><p class=q>{MINT}</p>",
    f"<template>CA: {MINT}</template>",
    f'<a href="https://pump.fun/coin/{MINT}"></a>',
    f'<a hidden href="https://pump.fun/coin/{MINT}">Buy</a>',
    meta("keywords", f"CA: {MINT}"),
]


@pytest.mark.parametrize("hidden", HIDING_PLACES)
def test_a_visible_label_beats_a_hidden_mint_which_otherwise_counts(hidden):
    page = site(f"<p>CA: {OTHER}</p>{hidden}")
    assert (page.ownership(MINT), page.ownership(OTHER), page.claim.presented) == ("other", "match", (OTHER,))
    assert not page.claim.is_about(MINT)
    assert site(PROSE + hidden).ownership(MINT) == "match"


@pytest.mark.parametrize(
    "shown",
    [
        f"<p>Our second token is {MINT}</p>",
        f"<div hidden>menu</div><p>{MINT}</p>",
        f"<dialog open>{MINT}</dialog>",
        f"<style>b.q {{ display:none }}</style><p class=q>{MINT}</p>",
        f"<p>Beware of scams. Our second token: {MINT}</p>",
        f'<p style="font-size:0.8rem;line-height:0;overflow:hidden;opacity:0.9">{MINT}</p>',
        f'<p style="transition:1s;opacity:0">{MINT}</p>',
        f'<p class="hidden md:block">{MINT}</p>',
        f'<p aria-hidden="true" class="overflow-hidden" style="opacity:0;transform:scale(.9)">{MINT}</p>',
        f"<style>@media (max-width: 9px) {{ p {{top:0}} .q {{display:none}} }}</style><p class=q>{MINT}</p>",
        f'<button data-copy="{MINT}">{MINT[:4]}…{MINT[-4:]}</button>',
        f'<a href="https://pump.fun/coin/{MINT}">Buy</a>',
    ],
)
def test_a_mint_that_a_reader_sees_matches_beside_another(shown):
    assert site(f"<p>CA: {OTHER}</p>{shown}").ownership(MINT) == "match"


@pytest.mark.parametrize("warning", [f"Fake CA: {MINT}", f"Beware of the scam: {MINT}", f"{MINT} is a scam"])
def test_a_site_is_not_the_copycats_that_it_warns_of(warning):
    page = site(f"<p>CA: {OTHER}</p><p>{warning}</p>")
    assert (page.ownership(MINT), page.ownership(OTHER)) == ("other", "match")


@pytest.mark.parametrize(
    ("title", "ticker", "verdict"),
    [("Cat ($CAT)", "$DOG", "match"), ("Cat ($CAT)", "$CATCOIN", "other"), ("Cat", "$MEOW", "other")],
)
def test_a_label_under_another_ticker_than_the_sites_accuses_nobody(title, ticker, verdict):
    body = f'<p>{ticker} CA: {OTHER}</p><iframe src="https://dexscreener.com/solana/{MINT}"></iframe>'
    assert read(f"<title>{title}</title>", body + PROSE, HOME).ownership(MINT) == verdict


@pytest.mark.parametrize("tail", [f"?x={MINT}", f"?ca={MINT}", f"?q=CA:+{MINT}", f"?x={MINT.lower()}", MINT])
def test_a_mint_that_the_page_echoes_from_its_url_is_not_its_own(tail):
    url, asked = HOME + tail, tail.rpartition("=")[2].replace("+", " ")
    echoes = f"{meta('og:url', url)}<p>Nothing at /{tail}</p><p>Results for {asked}</p>"
    echoes += f"<p>Referred by {MINT[:4]}...{MINT[-4:]}</p>"
    echoes += f'<a href="{url}">Buy</a><script>page = {{"ca":"{asked}"}}</script>'
    page = read("<title>Cat</title>", f"<h1>Cat</h1><p>CA: {OTHER}</p>{echoes}", url)
    assert (page.ownership(MINT), page.claim.presented) == ("other", (OTHER,))
    unlabelled = read("<title>Cat</title>", f'<h1>Cat</h1><p id="ca">{OTHER}</p>{echoes}', url)
    assert unlabelled.ownership(MINT) == "unseen"


@pytest.mark.parametrize("tail", [f"coin/{MINT}", f"token?ca={MINT}"])
def test_a_launchpads_page_for_a_token_is_that_tokens(tail):
    body = f"<h1>Cat</h1><p>CA: {MINT}</p><footer>CA: {OTHER}</footer>"
    assert read("<title>Cat</title>", body, HOME + tail).ownership(MINT) == "match"


def test_a_story_does_not_name_a_mint_by_echoing_it():
    url = f"{STORY}?x={MINT}"
    assert read(json_ld(headline="A coin"), link(url) + PROSE, url).ownership(MINT) == "none"


@pytest.mark.parametrize("mark", ["\u200b", "\u200d", "\u2060", "\ufeff", "\xad"])
def test_a_mint_matches_through_invisible_characters(mark):
    for written in (MINT[:20] + mark + MINT[20:], mark.join(MINT), f"CA{mark}{MINT}{mark}Website"):
        assert claim_of_text(f"gm {written} gm").verdict(MINT) == "match"
        assert site(f"<p>gm {written} gm</p>").ownership(MINT) == "match"


def test_a_mint_matches_in_lower_case():
    for mint in map(address, range(30)):
        url = f"https://dexscreener.com/solana/{mint.lower()}"
        for claim in (claim_of_text(f"Chart: {url}"), site(link(url)).claim):
            assert (claim.verdict(mint), claim.is_about(mint), claim.verdict(STRANGER)) == (
                "match",
                True,
                "none",
            )


def test_a_claim_as_the_first_store_format_kept_it():
    stored = {"presented": [OTHER], "addresses": [OTHER, POOL], "placeholder": False, "readable": True}
    claim = msgspec.convert(stored, Claim)
    assert (claim.verdict(POOL), claim.verdict(MINT), claim.source(MINT)) == ("match", "other", None)


def test_a_mint_matches_wherever_a_tag_cuts_it():
    for at in range(2, len(MINT) - 1):
        assert site(f"<p>{MINT[:at]}<b>{MINT[at:]}</b></p>").ownership(MINT) == "match", at


@pytest.mark.parametrize("name", SITES)
def test_sites_of_many_languages_and_layouts(name):
    verdict, title, body = SITES[name]
    page = read(f"<meta charset=utf-8><title>{title}</title>", f"<h1>{title}</h1>{body}", HOME)
    assert page.ownership(STRANGER) == verdict
    assert set(page.claim.presented) <= {MINT, PUMP}


def test_a_shell_is_unseen_unless_its_head_names_the_mint():
    shell = '<div id="root"></div><script src="/a.js"></script>'
    assert read("<title>Cat</title>" + meta("description", "A cat"), shell, HOME).ownership(MINT) == "unseen"
    assert (
        read("<title>Cat</title>" + meta("description", f"CA: {MINT}"), shell, HOME).ownership(MINT)
        == "match"
    )


def test_a_page_without_a_title_is_still_read():
    assert read("", f"<p>CA: {OTHER}</p>", HOME).ownership(MINT) == "other"


def test_a_story_about_a_token_accuses_nobody():
    page = read(json_ld(headline="A coin rose"), f"<p>Its contract is {PUMP}</p>", STORY)
    assert (page.ownership(PUMP), page.ownership(MINT)) == ("match", "none")


@pytest.mark.parametrize("charset", ["shift_jis", "utf-16"])
def test_an_address_in_another_encoding(charset):
    body = html("<title>猫</title>", f"CA：{MINT}").encode(charset)
    assert read_page(body, HOME, f"text/html; charset={charset}").claim.presented == (MINT,)


@pytest.mark.parametrize(
    ("text", "presented"),
    [
        (f"gm! ca:{MINT}", MINT),
        (f"Contract 👇\n\n{MINT}", MINT),
        (f"{'meow ' * 60}{PUMP}", PUMP),
        (f"buy at pump.fun/coin/{MINT}", MINT),
        (f"Our team is ready {PUMP}", PUMP),
        (f"CA: {MINT} tips: {OTHER}", MINT),
        (f"Not financial advice\n{PUMP}", PUMP),
        (f"LP burned CA: {MINT}", MINT),
        (f"The cat. CA: soon | Support us: {POOL}", None),
        (f"Inspired by pump.fun/coin/{PUMP}", None),
        (f"CA:\n{MINT} dev sold", MINT),
        (f"Send 1 SOL to this contract {POOL}", None),
        (f"Fake CA: {MINT}", None),
        (f"Tip me {MINT}", None),
        (f"CA: {SOL}", None),
        (f"We have no token. The CA {PUMP} going around is fake", None),
        (f"CA: {PUMP}. This is a scam", None),
        (f"pump.fun/coin/{PUMP} is not ours", None),
        (f"Ignore {PUMP}, it is a scam", None),
        (f"Copycat: {PUMP}", None),
        (f"Top gainer: {PUMP}", None),
        (f"Our last call did 50x ({PUMP})", None),
        (f"We sold {PUMP} last week", None),
        (f"Holders of $BONK (CA: {MINT}) get our airdrop", None),
        (f"Inspired by Dog\n{PUMP}", None),
        (f"Previous project\n{PUMP}", None),
        (f"Our partner Dog, CA: {MINT}", None),
        (f"CA drops tomorrow {POOL}", None),
        (f"Irvine CA based artist {POOL}", None),
        (f"Raydium Contract Address: {POOL}", None),
        (f"My $SOL address: {POOL}", None),
        (f"$WOOF (CA: {MINT}) is live", MINT),
        (f"Buy here: {PUMP}", PUMP),
        (f"CA: {MINT} Not affiliated with Tesla", MINT),
        (f"Dev rugged, we took over\n{PUMP}", PUMP),
        (f"Join The Pack (CA: {MINT})", MINT),
        (f"The CA is in our bio\n{POOL}", None),
        (f"{PUMP} is live", PUMP),
        (f"Paste {PUMP} into Jupiter", PUMP),
        (f"Man's best friend\n{PUMP}", PUMP),
        (f"Make new friends, CA: {MINT}", MINT),
        (f"Time to send it to the moon CA: {MINT}", MINT),
        (f"𝐂𝐀: {MINT}", MINT),
        (f"ONLY official CA, everything else is a scam:\n{MINT}", MINT),
        (f"CA: {MINT} anything else is fake", MINT),
        (f"CA: {MINT}\nWhoever writes to you first is a scam", MINT),
        (f"CA:{MINT}Website: woof.xyz", MINT),
        (f"gm {PUMP}website", PUMP),
        (f"CA: {MINT}{OTHER}", None),
        (f"{PUMP} or {address(5, 'pump')}?", None),
    ],
)
def test_texts(text, presented):
    assert claim_of_text(text).presented == ((presented,) if presented else ())


def test_a_mint_of_either_length_matches_when_glued_to_a_word():
    rng = random.Random(3)
    for first in range(1, 256, 3):
        mint = str(Pubkey(bytes([first]) + rng.randbytes(31)))
        for word in ("Website", "TG", "follow"):
            assert claim_of_text(f"CA:{mint}{word}").verdict(mint) == "match"
            assert site(f"<p>CA: {mint}{word}</p>").ownership(mint) == "match"


def test_a_long_id_without_a_label_is_no_address():
    assert claim_of_text(f"Order {MINT}ab").addresses == ()


def test_a_deep_page_has_a_slot_only_if_it_speaks_of_tokens():
    assert read("<title>Job</title>", f"<p>Contract: five years</p>{PROSE}").ownership(MINT) == "none"
    assert (
        read("<title>Cat</title>", f"<p>Contract: wen</p>{PROSE}On Solana").ownership(MINT) == "placeholder"
    )


def test_a_text_with_an_empty_slot():
    assert claim_of_text("The cat is coming. CA soon").verdict(MINT) == "placeholder"
    assert claim_of_text("The cat is coming soon").verdict(MINT) == "none"


def test_is_mint_agrees_with_solders():
    rng = random.Random(1)
    texts = [*NOT_TOKENS, "", f"{MINT}\n", "1" * 33, "z" * 44]
    texts += [str(Pubkey(bytes(zeros) + rng.randbytes(32 - zeros))) for zeros in range(33)]
    texts += [
        "".join(rng.choices("1112AHJzkl", k=rng.randint(41, 45))).replace("l", "m", 4) for _ in range(2000)
    ]
    for text in texts:
        try:
            valid = bool(Pubkey.from_string(text))
        except ValueError:
            valid = False
        assert is_mint(text) == valid, text
    assert all(map(is_mint, NOT_TOKENS))


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("<p>Contract: 12 months</p>", "none"),
        ("<p>Contract: full-time</p>", "none"),
        ("<p>Built on Solana. We are hiring.</p><p>Contract: 12 months</p>", "none"),
        ("<p>Contract: coming soon</p>", "placeholder"),
        ("<p>Contract: ???</p>", "placeholder"),
        ("<p>Built on Solana.</p><p>Contract: cooking</p>", "placeholder"),
        ("<p>CA: 2 hours to go</p>", "placeholder"),
    ],
)
def test_a_contract_may_be_no_tokens(body, verdict):
    assert site(body + PROSE).ownership(STRANGER) == verdict


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("", "placeholder"),
        ("<script>fetch('https://api.example/token').then(show)</script>", "unseen"),
        ('<script src="https://cdn.example/fill.js"></script>', "unseen"),
        ("<script>box.textContent = 'CA: coming soon'</script>", "placeholder"),
        (f"<script>const CA = '{MINT}'</script>", "other"),
    ],
)
def test_a_slot_that_is_loading_is_empty_only_if_nothing_could_fill_it(script, verdict):
    assert site(f"<p>CA: Loading…</p>{PROSE}{script}").ownership(STRANGER) == verdict


@pytest.mark.parametrize("count", [2, 3, 6])
def test_coins_listed_as_equals_accuse_nobody_and_still_beat_a_hidden_mint(count):
    coins = [address(n, "pump") for n in range(20, 20 + count)]
    cards = "".join(f"<div><h3>Coin {n}</h3><p>CA: {coin}</p></div>" for n, coin in enumerate(coins))
    page = site(f"{cards}<p hidden>{STRANGER}</p>{PROSE}")
    assert [page.ownership(each) for each in (*coins, STRANGER)] == ["match"] * count + ["none"]


def test_of_two_labelled_coins_the_one_that_is_sold_is_the_sites_own():
    buy = f'<a href="https://pump.fun/coin/{PUMP}">Buy</a>'
    assert site(f"<p>CA: {FRIEND}</p><p>CA: {PUMP}</p>{buy}").claim.presented[0] == PUMP
