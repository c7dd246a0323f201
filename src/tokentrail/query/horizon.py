"""When a token reached a horizon, by what the store held at the time."""

from typing import NamedTuple

from tokentrail.model.revision import rewind
from tokentrail.model.times import to_ms
from tokentrail.model.tokens import Token


class Reached(NamedTuple):
    """Unix milliseconds."""

    launched_at: int
    """The launch time from which the horizon counts."""
    at: int
    """The horizon, or when the store learned that launch time if that came later."""


def reached(token: Token, horizon: int, until: int) -> Reached | None:
    """A launch time that is corrected after the horizon comes too late for whoever acted then, so it is not used.

    None for a token that had no launch time by `until`.
    """
    times = [token.recorded_at, *(each.at for each in token.revisions if "launched_at" in each.was)]
    found, dated_from = None, None
    for moment in sorted(times):
        since = to_ms(moment)
        if since > until or (
            found and dated_from is not None and dated_from <= found.launched_at + horizon < since
        ):
            break
        if launched_at := (rewind(token, moment) if len(times) > 1 else token).launched_at:
            found = Reached(to_ms(launched_at), max(to_ms(launched_at) + horizon, since))
            dated_from = since if dated_from is None else dated_from
    return found
