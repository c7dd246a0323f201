"""Which account of a launch to believe. The order in which the accounts arrive never matters."""

from datetime import datetime
from typing import Any

from tokentrail.model.times import utc
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import LaunchSource, Token

LAUNCH_FACTS = ("launchpad", "signature", "quote_mint", "first_buy", "curve", "named_creator")
_TRUST: dict[LaunchSource | None, int] = {"chain": 0, "creation": 1}
"""Lower is better. A transfer, a pool and a sighting only say that the token existed by then."""


def launch_time(token_input: TokenInput) -> tuple[datetime, LaunchSource] | tuple[None, None]:
    if token_input.created_at:
        return utc(token_input.created_at), "chain" if token_input.from_chain else "creation"
    stated: dict[LaunchSource, datetime | None] = {
        "first_transfer": token_input.first_transfer_at,
        "first_pool": token_input.first_pool_at,
        "seen": token_input.seen_at,
    }
    times = [(utc(at), source) for source, at in stated.items() if at]
    return min(times, key=lambda each: _quality(*each)) if times else (None, None)


def better_launch(stored: Token, seen: Token) -> dict[str, Any]:
    """The values of `seen` that replace or fill in those of `stored`."""
    values: dict[str, Any] = {}
    if seen.launched_at and (
        stored.launched_at is None
        or _quality(seen.launched_at, seen.launch_source) < _quality(stored.launched_at, stored.launch_source)
    ):
        values |= {"launched_at": seen.launched_at, "launch_source": seen.launch_source}
    if seen.slot is not None and (stored.slot is None or _place(seen) < _place(stored)):
        values |= {"slot": seen.slot, "position": seen.position}
    if seen.first_transfer_at:
        values["first_transfer_at"] = min(filter(None, (seen.first_transfer_at, stored.first_transfer_at)))
    outranks = seen.launch_source == "chain" != stored.launch_source
    for name in LAUNCH_FACTS:
        if getattr(seen, name) is not None and (outranks or getattr(stored, name) is None):
            values[name] = getattr(seen, name)
    if seen.signer and (outranks or not stored.signer):
        values |= {"signer": seen.signer, "creator": seen.creator}
    elif not (stored.signer or stored.creator):
        values["creator"] = seen.creator
    return values


def _quality(at: datetime, source: LaunchSource | None) -> tuple[int, datetime, str]:
    return _TRUST.get(source, len(_TRUST)), at, source or ""


def _place(token: Token) -> tuple[bool, int, bool, int]:
    return token.launch_source != "chain", token.slot or 0, token.position is None, token.position or 0
