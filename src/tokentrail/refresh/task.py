"""The task of reading one object or token again, and how that read ended."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from msgspec import Struct

from tokentrail.model.history import SubjectType
from tokentrail.model.objects import AnyObject, Content
from tokentrail.refresh.ownership import Judged


@dataclass(eq=False)
class RefreshTask:
    type: SubjectType
    key: str
    stored: AnyObject | None
    """None for a token."""
    opened_at: datetime
    judged: Judged | None = None
    taken: bool = False
    """A reply has served it, or its own read has begun."""

    @property
    def wave(self) -> tuple[int, bool, bool]:
        """Posts are read before what their replies may hold: quotes, venues and authors."""
        source = self.stored and self.stored.source_ref
        return source.depth if source else 0, not isinstance(self.stored, Content), self.type == "account"


TaskOf = Callable[[AnyObject], Awaitable[RefreshTask | None]]
"""The task of an object that came in another's reply, if one is open."""
Take = Callable[[RefreshTask, TaskOf], Awaitable["TaskResult"]]


class TaskResult(Struct, frozen=True):
    state: Literal["sampled", "unreadable", "refused", "failed", "doubted", "excused"]
    """`refused` would end the same way if tried again; `excused` is a rate limit or an outage."""
    reason: str | None = None
    retry_after: float | None = None
    served: list[RefreshTask] = []
    changes: int = 0


def in_waves(tasks: list[RefreshTask]) -> list[list[RefreshTask]]:
    return [[task for task in tasks if task.wave == wave] for wave in sorted({task.wave for task in tasks})]
