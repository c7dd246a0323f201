"""Paces one kind of waiting work, so that a backlog behind a rate limit or an outage costs next to nothing."""

import time

_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 10


class WorkQueue:
    """A start spends one credit, an answer earns two, and a try that is put off earns none.

    So a queue that is answered runs at full width, and one that is put off sends a few probes now and then.
    """

    def __init__(self, width: int, probes: int) -> None:
        self._width = self._credit = width
        self._probes = min(probes, width)
        self._probe_at = 0.0
        self.wait = 0.0
        """The seconds for which its last try was put off."""

    def room(self) -> int:
        if self._credit <= 0 and time.monotonic() >= self._probe_at:
            # Silence is no refusal: its tokens may be waiting for their links on another platform.
            self._credit = self._probes if self.wait else self._width
        return self._credit

    def started(self) -> None:
        self._credit -= 1
        self._pause()

    def answered(self) -> None:
        self._credit, self.wait = min(self._credit + 2, self._width), 0

    def put_off(self, seconds: float) -> None:
        self.wait = seconds
        self._pause()

    def _pause(self) -> None:
        self._probe_at = time.monotonic() + min(
            max(self.wait, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS
        )
