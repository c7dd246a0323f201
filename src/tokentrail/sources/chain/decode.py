"""Launches and graduations, from a transaction or from its logs. Pure functions."""

from contextlib import suppress

from msgspec import Struct

from tokentrail.model.addresses import NOT_TOKENS, is_mint
from tokentrail.sources.chain.dbc import DBC
from tokentrail.sources.chain.launchlab import LAUNCHLAB
from tokentrail.sources.chain.launchpad import Event
from tokentrail.sources.chain.pump import PUMP
from tokentrail.sources.chain.transaction import Transaction, from_logs, from_reply

DECODERS = {each.streams[0].launchpad: each for each in (PUMP, LAUNCHLAB, DBC)}
STREAMS = [stream for each in DECODERS.values() for stream in each.streams]
_PROGRAMS = {each.program for each in DECODERS.values()}


class Decoded(Struct, frozen=True):
    events: list[Event]
    whole: bool = True
    """False if there may be more: the logs do not tell all, or a launchpad's data did not fit its layout."""


def decode_logs(signature: str, slot: int | None, logs: list[str] | None) -> Decoded:
    """For a transaction that succeeded."""
    transaction = from_logs(signature, slot, logs)
    decoded = _decode(transaction)
    lacking = transaction.cut or any(
        each.needs_transaction(transaction.names.get(each.program, []), decoded.events)
        for each in DECODERS.values()
    )
    return Decoded(decoded.events, decoded.whole and not lacking)


def decode_transaction(result: object) -> Decoded:
    """Takes the result of `getTransaction`."""
    with suppress(ValueError):
        transaction = from_reply(result, _PROGRAMS)
        return _decode(transaction) if transaction else Decoded([])
    return Decoded([], whole=False)


def _decode(transaction: Transaction) -> Decoded:
    events: list[Event] = []
    whole = True
    for launchpad in DECODERS.values():
        try:
            events.extend(launchpad.decode(transaction))
        except (ValueError, IndexError):
            whole = False
    return Decoded([each for each in events if is_mint(each.mint) and each.mint not in NOT_TOKENS], whole)
