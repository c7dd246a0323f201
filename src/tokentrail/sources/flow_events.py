"""`token.flow` events: a trade's demand, and the first word of a token."""

import json
import math
from typing import Any

from msgspec import Struct

from tokentrail.model.errors import InputError, UsageError
from tokentrail.model.token_input import TokenInput
from tokentrail.sources import loose_values as values

LARGEST_EVENT = 65_536
"""Limit: the bytes in a trade event. A larger event is rejected with its line number, or dead-lettered."""
FIELDS = ("tokenAddress", "approxBuyUsd", "approxSellUsd", "symbol", "firstTransferAt", "eventId")
_LONGEST_ID = 256
"""Limit: the characters in a trade event's id. An event with a longer id is rejected."""
_LARGEST_AMOUNT = 1e15
"""More dollars than exist. Sums of anything up to this stay finite."""


class FlowMessage(Struct, frozen=True, kw_only=True):
    mint: str
    buy_usd: float | None
    sell_usd: float | None
    """None is unknown, never zero."""
    event_id: str | None
    token_input: TokenInput
    """It is `complete` when the event has link fields, even empty ones."""


def parse_flow_event(body: bytes, fields: dict[str, str]) -> FlowMessage:
    """`fields` maps our names to the publisher's, which may be dotted paths such as `data.mint`."""
    if unknown := fields.keys() - set(FIELDS):
        raise UsageError(f"bad setting: event_fields has {min(unknown)!r}; it takes {', '.join(FIELDS)}")
    event = _decode(body)

    def get(name: str) -> Any:
        path = fields.get(name, name)
        if path in event:
            return event[path]
        value: Any = event
        for step in path.split("."):
            value = values.mapping(value).get(step)
        return value

    given = get("tokenAddress")
    if not (mint := values.address(values.text(given))):
        name = fields.get("tokenAddress", "tokenAddress")
        problem = f"has no {name}" if given is None else f"has a {name} that is no mint: {repr(given)[:60]}"
        raise InputError(f"the event {problem}")
    links = values.links_in(event)
    token_input = TokenInput(
        mint=mint,
        source="event",
        symbol=values.text(get("symbol")),
        first_transfer_at=values.moment(get("firstTransferAt")),
        links=links,
        complete=bool(links) or any(name in event for name in ("website", "twitter", "telegram", "discord")),
    )
    return FlowMessage(
        mint=mint,
        buy_usd=_amount(get("approxBuyUsd")),
        sell_usd=_amount(get("approxSellUsd")),
        event_id=_event_id(get("eventId")),
        token_input=token_input,
    )


def _decode(body: bytes) -> dict[str, Any]:
    if len(body) > LARGEST_EVENT:
        raise InputError(f"the event has more than {LARGEST_EVENT} bytes")
    try:
        # Not msgspec: publishers write NaN, which strict JSON lacks, and the event must still count.
        event = json.loads(body)
    except (ValueError, RecursionError) as fault:
        raise InputError(f"the event is not JSON: {str(fault)[:100]}") from None
    if not isinstance(event, dict):
        raise InputError("the event is not a JSON object")
    return event


def _amount(value: Any) -> float | None:
    try:
        amount = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if 0 <= amount <= _LARGEST_AMOUNT else None


def _event_id(value: object) -> str | None:
    if value is None or value == "":
        return None
    if isinstance(value, str | int) and not isinstance(value, bool):
        event_id = str(value)
        if len(event_id) <= _LONGEST_ID and event_id.isprintable():
            return event_id
    raise InputError(f"the event's id must be a whole number or text of at most {_LONGEST_ID} characters")
