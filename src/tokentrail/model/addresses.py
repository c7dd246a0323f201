"""Solana addresses."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from solders.pubkey import Pubkey

WRAPPED_SOL = "So11111111111111111111111111111111111111112"
DOLLAR_COINS = (
    "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",  # USDC
    "Es9vMFrzaCERmJfrF4H2FYD4KCoNkY11McCe8BenwNYB",  # USDT
    "USD1ttGY1N17NEEHLmELoaybftRBUSErhqYiQzvEmuB",  # USD1
    "2b1kV6DkPAnxd5ixfnxCpjxmKwqjjaYmCZfHsFu24GXo",  # PYUSD
)
"""Each has six decimals."""
NOT_TOKENS = frozenset(
    {
        WRAPPED_SOL,
        "So11111111111111111111111111111111111111111",  # native SOL, as explorers write it
        *DOLLAR_COINS,
        "11111111111111111111111111111111",  # system program
        "1nc1nerator11111111111111111111111111111111",  # burn address
        "ComputeBudget111111111111111111111111111111",
        "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA",  # token program
        "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb",  # Token-2022
        "ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL",  # associated token accounts
        "MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr",
        "metaqbxxUerdq28cj1RbAWkYQm3ybzjb6a8bt518x1s",  # Metaplex metadata
        "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P",  # pump.fun
        "pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA",  # PumpSwap
        "675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8",  # Raydium AMM
        "JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4",  # Jupiter
        "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc",  # Orca
    }
)
PUMP_PROGRAM = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P"
_DIGITS = {
    char: value for value, char in enumerate("123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz")
}
_BASE58 = re.compile(r"[1-9A-HJ-NP-Za-km-z]{32,44}")
_LEAST = (43, "4uQeVj5tqViQh7yWWGStvkEG1Zmhx6uasJtWCJziofM")
_GREATEST = (44, "JEKNVnkbo3jma5nREBBJCDoXFVeKkD56V3xKrvRmWxFG")
"""The numbers of 32 bytes whose first byte is not zero."""


def is_mint(text: str) -> bool:
    """Whether this is 32 bytes in base58. Wallets and pools have the same form."""
    if not _BASE58.fullmatch(text):
        return False
    if text[0] != "1":  # the digits are in the order of ASCII, so numbers of one length compare as text
        return _LEAST <= (len(text), text) <= _GREATEST
    number = 0
    for char in text:
        number = number * 58 + _DIGITS[char]
    zero_bytes = len(text) - len(text.lstrip("1"))
    return zero_bytes + (number.bit_length() + 7) // 8 == 32


def is_launched(address: str) -> bool:
    """Launchpads grind their mints to end in their name. Pools and wallets have no such mark."""
    return address.endswith(("pump", "bonk", "BAGS", "moon", "boop", "jups"))


def has_key(address: str) -> bool:
    """Wallets and nearly all mints are made from a key pair. Nearly all pools are derived by a program."""
    from solders.pubkey import Pubkey

    return Pubkey.from_string(address).is_on_curve()


def pump_curve(mint: str) -> str | None:
    """The address of the bonding curve that pump.fun would give this mint. None if it is no address."""
    program = _pump_program()
    try:
        seeds = [b"bonding-curve", bytes(program.from_string(mint))]
    except ValueError:
        return None
    return str(program.find_program_address(seeds, program)[0])


@cache
def _pump_program() -> "Pubkey":
    from solders.pubkey import Pubkey

    return Pubkey.from_string(PUMP_PROGRAM)
