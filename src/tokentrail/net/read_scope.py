"""Which link the current task is reading, so that the archive can file replies under it."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from tokentrail.model.route import Route
from tokentrail.net.messages import Reply


@dataclass
class ReadScope:
    route: Route | None = None
    """None for a batch, whose replies go on to each read that is in it."""
    replies: list[Reply] = field(default_factory=list)
    """What providers have answered so far."""


read_scope: ContextVar[ReadScope | None] = ContextVar("read_scope", default=None)
