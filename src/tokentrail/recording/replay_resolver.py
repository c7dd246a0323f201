"""What resolving links does differently when the replies come from an archive."""

from datetime import datetime, timedelta

from tokentrail.model.status import Status
from tokentrail.model.working_state import Read
from tokentrail.net.replay_time import after
from tokentrail.platforms.provider_chain import Reader
from tokentrail.recording.context import Context
from tokentrail.recording.link_resolver import LinkResolver
from tokentrail.recording.redirect_chain import RedirectChain
from tokentrail.recording.target_read import ReadResult, read_target

_CLOCK_SKEW = timedelta(minutes=1)


class ReplayResolver(LinkResolver):
    def __init__(self, context: Context, reader: Reader | None) -> None:
        super().__init__(context, reader)
        self._began_at = context.clock()

    def _is_crowded(self, platform: str) -> bool:
        """No platform is slow in a replay, and what it put off would stay pending."""
        return False

    def _time_without_call(self, chain: RedirectChain) -> datetime:
        """No capture dates such a link, and a live run reads it at once."""
        now = self._context.clock()
        return now if chain.passed else min(now, chain.declared_at)

    def _is_reusable(self, chain: RedirectChain, read: Read) -> bool:
        """Reads of earlier runs came from other captures than those that are being replayed."""
        return read.recorded_at >= self._began_at and super()._is_reusable(chain, read)

    async def _read(self, chain: RedirectChain) -> ReadResult:
        start = _earliest_capture(chain)
        outcome = await read_target(self._context, self._reader, chain.route, start, self._held_since(chain))
        if start and outcome.read.moved_to:
            # A redirect carries no time, and dated now it would be reused for every later launch.
            outcome.read.observed_at = start
        return outcome


def _earliest_capture(chain: RedirectChain) -> datetime | None:
    """The first that can have been this token's read."""
    start, had = chain.token.launched_at, chain.earlier if chain.last_tried_at else None
    if start and chain.route.platform != "web":
        start -= _CLOCK_SKEW  # Only a site's copy must not be from a moment too soon.
    # A fault of our own is tried again on the same capture.
    return after(had.observed_at, start) if had and had.status is not Status.INVALID else start
