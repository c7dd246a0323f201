"""From anything that a person pastes to the token or subject that it names. Every interface asks here."""

import re
from collections.abc import Awaitable, Callable

from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import EVERY_RANK
from tokentrail.index.keys import curve_hash, wallet_key
from tokentrail.index.users import RankedUser, mint_in_any_case, read_in_order
from tokentrail.model.addresses import NOT_TOKENS
from tokentrail.model.errors import InputError, ReadError, UnknownTokenError
from tokentrail.model.pasted import Pasted, PastedAddress, Role, parse_pasted
from tokentrail.store.base import Store
from tokentrail.store.tables import KEY_VALUES, TOKENS, USES

PoolLookup = Callable[[str], Awaitable[str | None]]
"""From a pool's address to its token's mint, over the network."""
_HANDLE_KEY = re.compile(r"account:\w+:@")
_DEFANGED_DOT, _DEFANGED_SCHEME = re.compile(r"\[\.\]|\(\.\)"), re.compile(r"^\s*hxxp(s?)\[?:\]?", re.I)
_MOST_ADDRESSES = 8
_MOST_LOOKUPS = 2


class NoTokenError(UnknownTokenError):
    """The text names no token. It may still name something that `who` takes."""


def pool_key(address: str) -> str:
    """Of the key-value row that keeps a pool's mint once it has been looked up."""
    return f"pool:{address.lower()}"


async def resolve(store: Store, text: str, look_up: PoolLookup | None = None) -> str:
    """The mint that the text names, which need not be stored. Of several addresses, the first known one counts,
    unless a new token's mint stands before it.

    Takes a mint with noise around it, a terminal's URL, a curve or pool, and any of them in lower case.
    Raises UnknownTokenError with the reason, or the look-up's ReadError.
    """
    if not isinstance(text, str):
        raise InputError(f"a mint must be text, not {text!r:.40}")
    if text.strip() in NOT_TOKENS and await store.get(TOKENS, text.strip()):
        return text.strip()  # A quote coin that a file listed.
    pasted = parse_pasted(text)
    addresses = pasted.addresses[:_MOST_ADDRESSES]
    for place, address in enumerate(addresses):
        if mint := await _stored(store, address):
            return next((each.text for each in addresses[:place] if each.is_surely_mint), mint)
    addresses = tuple([await _narrowed(store, each) for each in addresses])
    pasted = Pasted(addresses, pasted.post_id)
    for address in [each for each in addresses if Role.POOL in each.roles][:_MOST_LOOKUPS]:
        try:
            if look_up and (mint := await look_up(address.text)):
                return mint
        except ReadError:
            if not pasted.mints:
                raise
    if len(pasted.mints) == 1:
        return pasted.mints[0]
    if pasted.mints:
        raise UnknownTokenError(
            f"it holds {len(pasted.mints)} addresses, and none is stored: give one of them"
        )
    if market := next((each for each in addresses if each.roles != Role.WALLET), None):
        what = "has lost its capital letters, and is no stored token or" if market.lowered else "is no"
        advice = (
            "a new pool takes half a minute to be listed" if look_up else "`tokentrail check` looks pools up"
        )
        raise UnknownTokenError(f"{market.text} {what} known pool: give the mint ({advice})")
    shown = text.strip()[:100].encode(errors="replace").decode()
    if addresses or pasted.post_id:
        what = "wallet" if addresses else "post"
        raise NoTokenError(f"{shown} is a {what}, not a token: `tokentrail who` lists its tokens")
    raise NoTokenError(f"{shown!r} is not in this store, and holds no mint, pool or terminal's link")


def resolve_subject(text: str) -> str:
    """What `who` takes: a bare post id becomes the post's URL, and a wallet's page becomes the wallet.

    A link that a report has made harmless, such as `hxxps://evil[.]com`, is restored.
    """
    if not isinstance(text, str):
        return text
    text = _DEFANGED_SCHEME.sub(r"http\1:", _DEFANGED_DOT.sub(".", text))
    if _HANDLE_KEY.match(text):
        # Its links may have moved to the account's id since. Without the type, the handle's holder is found.
        return text.removeprefix("account:")
    pasted = parse_pasted(text)
    if pasted.post_id:
        return f"https://x.com/i/status/{pasted.post_id}"
    return next(
        (each.text for each in pasted.addresses if each.roles == Role.WALLET and not each.lowered), text
    )


async def resolve_search(store: Store, text: str, look_up: PoolLookup | None = None) -> str:
    """What `search` takes: the text, but a token's mint where only a curve, a pool or lower case names it."""
    try:
        mint = await resolve(store, text, look_up)
    except (UnknownTokenError, ReadError):
        return text
    return text if mint in text else mint


async def _stored(store: Store, address: PastedAddress) -> str | None:
    if await store.get(TOKENS, address.text):
        return address.text
    if address.lowered and (mint := await mint_in_any_case(store, address.text)):
        return mint
    if users := await store.plain_values(USES, RankedUser._fields, {"curve": curve_hash(address.text)}):
        return RankedUser(*min(users)).mint
    pool = await store.get(KEY_VALUES, pool_key(address.text))
    return str(pool.value) if pool else None


async def _narrowed(store: Store, address: PastedAddress) -> PastedAddress:
    """An address that has created a token is a wallet."""
    is_creator = Role.WALLET in address.roles and await _first_user(store, wallet_key(address.text))
    return PastedAddress(address.text, Role.WALLET) if is_creator else address


async def _first_user(store: Store, key: str) -> str | None:
    users = await read_in_order(store, AsOf(), key, EVERY_RANK, 1)
    return users[0].mint if users else None
