"""Raydium LaunchLab, behind LetsBonk and others. Its logs lack the mint, so a launch needs its transaction."""

from collections.abc import Iterator

from tokentrail.sources.chain.launchpad import Event, Graduation, Launchpad, Stream, described, launch
from tokentrail.sources.chain.transaction import Borsh, Transaction

_PROGRAM = "LanMV9sAd7wArD4vJFi2qDdfnVhFxYSUg6eADduJ3uj"
_INITIALIZE = {"afaf6d1f0d989bed", "4399af27da102620", "25be7ede2c9aab11"}
_POOL_AND_CURVE_OF_MIGRATION = {"885cc8671cda908c": (5, 17), "cf52c091fecf91df": (13, 23)}
_TRADED = "bddb7fd34ee661ee"
_LOG_NAMES = {"Initialize", "InitializeV2", "InitializeWithToken2022", "MigrateToCpswap", "MigrateToAmm"}


def _decode(transaction: Transaction) -> Iterator[Event]:
    instructions = transaction.instructions.get(_PROGRAM, [])
    for each in instructions:
        accounts = each.accounts
        if each.tag in _INITIALIZE:
            trades = transaction.events_of(_PROGRAM, _TRADED)
            buys = (trade.skip(7 * 8).number() for trade in trades if trade.address() == accounts[5])
            yield launch(
                transaction,
                "launchlab",
                described(Borsh(each.data).skip(1)),
                mint=accounts[6],
                curve=accounts[5],
                quote_mint=accounts[7],
                payer=accounts[0],
                named_creator=accounts[1],
                first_buy=next(buys, 0 if len(instructions) == 1 else None),
            )
        elif each.tag in _POOL_AND_CURVE_OF_MIGRATION:
            pool, curve = (accounts[index] for index in _POOL_AND_CURVE_OF_MIGRATION[each.tag])
            yield Graduation(
                launchpad="launchlab",
                mint=accounts[1],
                curve=curve,
                at=transaction.at,
                pool=pool,
                quote_mint=accounts[2],
            )


LAUNCHLAB = Launchpad(
    program=_PROGRAM,
    streams=(Stream("launchlab", _PROGRAM, busy=True),),
    decode=_decode,
    needs_transaction=lambda names, events: not _LOG_NAMES.isdisjoint(names),
    raised=lambda account: Borsh(account, 61).number(),
)
