"""What a launchpad's file declares, and what its decoder gives."""

from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec import Struct

from tokentrail.model.coverage import KINDS, Kind, Scope
from tokentrail.model.launchpads import LAUNCHPAD_WALLETS
from tokentrail.model.token_input import TokenInput
from tokentrail.sources import loose_values
from tokentrail.sources.chain.transaction import Borsh, Transaction

SOURCE = "chain"


class Graduation(Struct, kw_only=True):
    launchpad: str
    mint: str
    curve: str
    at: datetime | None
    pool: str | None = None
    """None for a curve that is full and has not migrated yet."""
    raised: int | None = None
    """In raw units of the quote."""
    quote_mint: str | None = None


Event = TokenInput | Graduation


class Stream(Struct, frozen=True):
    """The transactions that mention one address. They can be subscribed to, and paged."""

    launchpad: str
    address: str
    kinds: tuple[Kind, ...] = KINDS
    busy: bool = False
    """Nearly all of them are trades, so paging is affordable only over minutes."""

    @property
    def scopes(self) -> list[Scope]:
        return [(self.launchpad, kind) for kind in self.kinds]


class Launchpad(Struct, frozen=True, kw_only=True):
    program: str
    streams: tuple[Stream, ...]
    decode: Callable[[Transaction], Iterator[Event]]
    """Pure. It raises ValueError or IndexError on data that the program would not have accepted."""
    needs_transaction: Callable[[list[str], list[Event]], bool]
    """Whether the instructions that the logs name did more than the events decoded from the logs."""
    raised: Callable[[bytes], int] | None = None
    """Reads the amount raised from a curve's account, where a migration does not state it."""


def described(arguments: Borsh) -> tuple[str | None, str | None, str | None]:
    """Name, symbol and uri."""
    return (
        loose_values.text(arguments.text()),
        loose_values.text(arguments.text()),
        loose_values.text(arguments.text()),
    )


def launch(
    transaction: Transaction,
    launchpad: str,
    description: tuple[str | None, str | None, str | None],
    *,
    mint: str,
    curve: str,
    quote_mint: str,
    payer: str,
    named_creator: str,
    first_buy: int | None,
    at: datetime | None = None,
) -> TokenInput:
    """Anyone can name any wallet as the creator, so it counts only if it signed. `payer` always has."""
    signed = [named_creator, payer] if named_creator in transaction.signers else [payer]
    creator = next((wallet for wallet in signed if wallet not in LAUNCHPAD_WALLETS), None)
    name, symbol, uri = description
    return TokenInput(
        mint=mint,
        source=SOURCE,
        name=name,
        symbol=symbol,
        uri=uri,
        creator=creator,
        signer=payer,
        named_creator=named_creator,
        created_at=at or transaction.at,
        from_chain=True,
        slot=transaction.slot,
        position=transaction.position,
        launchpad=launchpad,
        signature=transaction.signature,
        quote_mint=quote_mint,
        first_buy=first_buy,
        curve=curve,
        complete=not uri,
    )
