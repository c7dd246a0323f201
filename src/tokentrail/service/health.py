"""Which of the service's parts are alive."""

import time


class Health:
    def __init__(self) -> None:
        self._stalls_at: dict[str, float] = {}
        self.connecting: set[str] = set()
        """Feeds with no connection now. They have a while to get one before they count as stalled."""

    def beat(self, part: str, within: float) -> None:
        """The part counts as stalled unless it beats again within this many seconds."""
        self._stalls_at[part] = time.monotonic() + within

    def forget(self, part: str) -> None:
        self._stalls_at.pop(part, None)

    def parts(self) -> dict[str, bool]:
        at = time.monotonic()
        return {part: at < stalls_at for part, stalls_at in self._stalls_at.items()}
