"""Meteora's Dynamic Bonding Curve, behind Bags, Believe and others. Its logs carry no data."""

from collections.abc import Iterator

from tokentrail.sources.chain.launchpad import Event, Graduation, Launchpad, Stream, described, launch
from tokentrail.sources.chain.transaction import Borsh, Transaction

_PROGRAM = "dbcij3LWUppWqq96dh6gJWwBifmcGfLSB5D4DuSMaqN"
_PAYER_OF_INITIALIZE = {"8c55d7b06636684f": 10, "a976334e916edc9b": 8, "b60de9b12a918702": 9}
_MINT_OF_MIGRATION = {"9ca9e66735e45040": 13, "1b013016b43f76d9": 7}
_SWAPPED = "bd4233a826507599"
_COMPLETED = ("e5e756549c864b18", "3b2f6dcd0d1f2c9f")
_LOG_NAMES = {
    "InitializeVirtualPoolWithSplToken",
    "InitializeVirtualPoolWithToken2022",
    "InitializeVirtualPoolWithToken2022TransferHook",
    "MigrationDammV2",
    "MigrateMeteoraDamm",
}


def _decode(transaction: Transaction) -> Iterator[Event]:
    instructions = transaction.instructions.get(_PROGRAM, [])
    for each in instructions:
        accounts = each.accounts
        if each.tag in _PAYER_OF_INITIALIZE:
            mint, quote_mint, curve = accounts[3:6]
            swaps = transaction.events_of(_PROGRAM, _SWAPPED)
            buys = (swap.skip(32 + 2 + 17).number() for swap in swaps if swap.address() == curve)
            yield launch(
                transaction,
                "dbc",
                described(Borsh(each.data)),
                mint=mint,
                curve=curve,
                quote_mint=quote_mint,
                payer=accounts[_PAYER_OF_INITIALIZE[each.tag]],
                named_creator=accounts[2],
                first_buy=next(buys, 0 if len(instructions) == 1 else None),
            )
            # The event names no mint, so any later completion is learned from its migration.
            for event in (event for tag in _COMPLETED for event in transaction.events_of(_PROGRAM, tag)):
                if event.address() == curve:
                    yield Graduation(
                        launchpad="dbc",
                        mint=mint,
                        curve=curve,
                        at=transaction.at,
                        raised=event.skip(32 + 8).number(),
                        quote_mint=quote_mint,
                    )
        elif index := _MINT_OF_MIGRATION.get(each.tag):
            yield Graduation(
                launchpad="dbc",
                mint=accounts[index],
                curve=accounts[0],
                at=transaction.at,
                pool=accounts[4],
                quote_mint=accounts[index + 1],
            )


DBC = Launchpad(
    program=_PROGRAM,
    streams=(Stream("dbc", _PROGRAM, busy=True),),
    decode=_decode,
    needs_transaction=lambda names, events: not _LOG_NAMES.isdisjoint(names),
    raised=lambda account: Borsh(account, 240).number(),
)
