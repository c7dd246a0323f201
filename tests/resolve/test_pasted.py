import random

import pytest
from solders.pubkey import Pubkey

from tests.resolve.forms import MINT_FORMS, POOL_FORMS, WALLET, filled
from tokentrail.model.pasted import Pasted, PastedAddress, Role, parse_pasted

RANDOM = random.Random(1)
ADDRESSES = [str(Pubkey(RANDOM.randbytes(32))) for _ in range(50)]
MINT, POOL = ADDRESSES[:2]


@pytest.mark.parametrize("form", MINT_FORMS)
def test_each_form_names_its_mint_and_nothing_else(form):
    for mint in ADDRESSES:
        assert parse_pasted(filled(form, mint)).mints == [mint]


@pytest.mark.parametrize("form", POOL_FORMS)
def test_each_form_names_its_pool(form):
    for pool in ADDRESSES:
        (address,) = parse_pasted(filled(form, pool=pool)).addresses
        assert Role.POOL in address.roles
        assert address.text == (pool.lower() if address.lowered else pool)


def test_what_is_known_not_to_be_a_mint_is_not_offered_as_one():
    for text in (f"axiom.trade/meme/{POOL}", f"pump.fun/profile/{WALLET}", MINT.lower(), MINT.upper()):
        pasted = parse_pasted(text)
        assert len(pasted.addresses) == 1 and not pasted.mints
    assert parse_pasted(f"https://gmgn.ai/sol/address/ref_{WALLET}").addresses == (
        PastedAddress(WALLET, Role.WALLET),
    )


def test_mentions_of_one_address_are_merged():
    text = f"dexscreener.com/solana/{MINT.lower()} {POOL}, pump.fun/coin/{MINT}"
    assert parse_pasted(text).addresses == (PastedAddress(MINT, Role.MINT), PastedAddress(POOL))


def test_a_bare_post_id():
    assert parse_pasted(" 1879999999999999999\n") == Pasted(post_id="1879999999999999999")


@pytest.mark.parametrize(
    "text", ["", "420", "0x" + "ab12" * 10, "ab12" * 8, MINT + "xyz", MINT[:20], "a." * 100_000, "\ud800"]
)
def test_other_text_names_nothing(text):
    assert parse_pasted(text) == Pasted()
