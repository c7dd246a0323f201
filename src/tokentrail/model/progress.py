"""How long work tells of its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Progress = Callable[[str, int, int | None], None]
"""(stage, done, total)"""


def _silent() -> AbstractContextManager[Progress]:
    return nullcontext(lambda stage, done, total: None)


DISPLAY: ContextVar[Callable[[], AbstractContextManager[Progress]]] = ContextVar("display", default=_silent)
"""Opens a display for work that no caller asked for, such as a migration. The command line sets its bar here."""
