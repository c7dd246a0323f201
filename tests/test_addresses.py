import random

from solders.pubkey import Pubkey

from tokentrail.model.addresses import is_mint

DIGITS = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def base58(number):
    return base58(number // 58) + DIGITS[number % 58] if number else ""


def test_an_address_is_what_solana_takes_for_one():
    rng = random.Random(1)
    edges = [base58(256**size + step) for size in (31, 32) for step in (-1, 0, 1)]
    for text in edges + ["".join(rng.choices(DIGITS, k=rng.randint(41, 45))) for _ in range(2000)]:
        try:
            expected = Pubkey.from_string(text) is not None
        except ValueError:
            expected = False
        assert is_mint(text) == expected, text
