"""What a batch of the refresh came to."""

from msgspec import Struct

from tokentrail.refresh.task import TaskResult

_MAX_REASONS = 20


class RefreshSummary(Struct, kw_only=True):
    sampled: int = 0
    """Objects that were read again, and tokens whose listings were."""
    changes: int = 0
    dropped: int = 0
    """Slots that closed without an answer."""
    unanswered: int = 0
    """Reads that gave no answer. A slot that is still open is tried again."""
    remaining: int = 0
    """Still due after this batch."""
    reasons: dict[str, int] = {}
    """Why reads gave no answer."""

    def add(self, answer: TaskResult) -> None:
        self.changes += answer.changes
        self.unanswered += answer.state not in ("sampled", "unreadable")
        if (reason := answer.reason) and (reason in self.reasons or len(self.reasons) < _MAX_REASONS):
            self.reasons[reason] = self.reasons.get(reason, 0) + 1
