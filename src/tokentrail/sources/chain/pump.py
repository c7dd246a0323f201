"""pump.fun. Its events are logged, so the logs alone give a launch."""

from collections.abc import Iterator

from tokentrail.model.addresses import WRAPPED_SOL
from tokentrail.sources.chain.launchpad import Event, Graduation, Launchpad, Stream, described, launch
from tokentrail.sources.chain.transaction import Borsh, Transaction

_PROGRAM = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P"
LAUNCHES = Stream("pump", "TSLvdd1pWpHVjahSpsvCXUbgwsL3JAcvokwaKt1eokM", ("launches",))
"""The mint authority. Its latest launch is also how we tell the chain's time."""
_GRADUATIONS = Stream("pump", "39azUYFWPz3VHgKCf3VChUwbpURdCHRxjWVowf5jUJjg", ("graduations",))
_USER_OF_CREATE = {"181ec828051c0777": 7, "d6904cec5f8b31b4": 5}
_EVENTFUL = ("Create", "CreateV2")
_CREATED, _TRADED = "1b72a94ddeeb6376", "bddb7fd34ee661ee"
_COMPLETED, _MIGRATED = "5f72619cd42e9808", "bde95db95c94ea94"


def _decode(transaction: Transaction) -> Iterator[Event]:
    logged = set()
    for event in transaction.events_of(_PROGRAM, _CREATED):
        description = described(event)
        mint, curve, user = event.address(), event.address(), event.address()
        named, at = (event.address(), event.time()) if event.has(40) else (user, None)
        quote_mint = event.skip(4 * 8 + 32 + 2).quote_mint()
        holder_reward = event.skip(16).has(1) and event.number(1)
        logged.add(mint)
        yield launch(
            transaction,
            "pump",
            description,
            mint=mint,
            curve=curve,
            quote_mint=quote_mint,
            payer=user,
            named_creator=user if holder_reward else named,
            first_buy=_first_buy(transaction, mint, quote_mint),
            at=at,
        )
    for each in transaction.instructions.get(_PROGRAM, ()):
        if each.tag in _USER_OF_CREATE and (mint := each.accounts[0]) not in logged:
            arguments, user = Borsh(each.data), each.accounts[_USER_OF_CREATE[each.tag]]
            description = described(arguments)
            quote_mint = each.accounts[16] if each.accounts[16:] else WRAPPED_SOL
            yield launch(
                transaction,
                "pump",
                description,
                mint=mint,
                curve=each.accounts[2],
                quote_mint=quote_mint,
                payer=user,
                named_creator=arguments.address() if arguments.has(32) else user,
                first_buy=_first_buy(transaction, mint, quote_mint),
            )
    for event in transaction.events_of(_PROGRAM, _COMPLETED):
        mint, curve = event.skip(32).address(), event.address()
        yield Graduation(
            launchpad="pump", mint=mint, curve=curve, at=event.time(), quote_mint=event.quote_mint()
        )
    # A repeated migration succeeds and does nothing, so only the event counts.
    for event in transaction.events_of(_PROGRAM, _MIGRATED):
        yield Graduation(
            launchpad="pump",
            mint=event.skip(32).address(),
            raised=event.skip(8).number(),
            curve=event.skip(8).address(),
            at=event.time(),
            pool=event.address(),
            quote_mint=event.quote_mint(),
        )


def _first_buy(transaction: Transaction, mint: str, quote_mint: str) -> int | None:
    for event in transaction.events_of(_PROGRAM, _TRADED):
        traded, lamports, is_buy = event.address(), event.number(), event.skip(8).number(1)
        if traded == mint and is_buy:
            return lamports if quote_mint == WRAPPED_SOL else _quote_amount(event)
    return None if transaction.cut else 0


def _quote_amount(trade: Borsh) -> int | None:
    """It lies past the fees and volumes, the instruction's name, more fees, the shareholders and the quote mint."""
    try:
        trade.skip(201).text()
        return trade.skip(34 * trade.skip(33).number(4) + 32).number()
    except ValueError:
        return None


PUMP = Launchpad(
    program=_PROGRAM,
    streams=(LAUNCHES, _GRADUATIONS),
    decode=_decode,
    needs_transaction=lambda names, events: sum(map(_EVENTFUL.count, names)) > len(events),
)
