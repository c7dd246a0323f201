"""A message, with what must survive when we publish it again."""

from datetime import datetime
from uuid import uuid4

from aiormq import spec
from aiormq.abc import DeliveredMessage
from msgspec import Struct, ValidationError, convert, field, to_builtins

_HEADER = "tokentrail"


class Envelope(Struct, kw_only=True, frozen=True, omit_defaults=True):
    """Travels in one header of our copies."""

    delivery: str = field(default_factory=lambda: uuid4().hex)
    """Names its first delivery, so that an event with no id counts once however often we pass it on."""
    launch: bool = False
    message_id: str | None = None
    """The publisher's. A copy's own id is new each time."""
    redelivered: bool = False
    faults: int = 0
    reason: str | None = None
    failed_at: datetime | None = None


class Message(Struct, frozen=True):
    body: bytes
    envelope: Envelope

    def properties(self, delay: float | None = None) -> spec.Basic.Properties:
        return spec.Basic.Properties(
            content_type="application/json",
            delivery_mode=2,
            message_id=uuid4().hex,
            expiration=None if delay is None else str(int(delay * 1000)),
            headers={_HEADER: to_builtins(self.envelope)},
        )


def message_of(message: DeliveredMessage) -> Message:
    properties = message.header.properties
    if ours := (properties.headers or {}).get(_HEADER):
        try:
            return Message(message.body, convert(ours, Envelope))
        except ValidationError:
            pass  # The publisher's own use of the name.
    envelope = Envelope(message_id=properties.message_id or None, redelivered=bool(message.redelivered))
    return Message(message.body, envelope)
