"""A progress bar on standard error, where that is a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from tokentrail.model.progress import DISPLAY, Progress

_LINE_SECONDS = 10


class _Lines:
    def __init__(self) -> None:
        self._firsts: dict[str, tuple[float, int]] = {}
        self._printed_at = time.monotonic()

    def update(self, stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        began, first = self._firsts.setdefault(stage, (now, done))
        if now - self._printed_at < _LINE_SECONDS:
            return
        self._printed_at, line = now, f"{stage}: {done:,}"
        if total and done > first:
            left = timedelta(seconds=round((now - began) * (total - done) / (done - first)))
            line += f" of {total:,}, about {left} left"
        sys.stderr.write(line + "\n")


@contextmanager
def progress_bar(*, logged: bool = False) -> Iterator[Progress]:
    """With `logged`, a job that may take hours prints a line now and then where there is no terminal."""
    if not sys.stderr.isatty():
        yield _Lines().update if logged else lambda stage, done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def update(stage: str, done: int, total: int | None) -> None:
            bar.update(task, description=stage, completed=done, total=total)

        # A migration that starts meanwhile uses this bar, since two would draw over each other.
        before = DISPLAY.set(lambda: nullcontext(update))
        try:
            yield update
        finally:
            DISPLAY.reset(before)
