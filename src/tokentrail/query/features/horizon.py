"""The launch time from which a token's horizon counts, by what the store held at the time."""

from tokentrail.model.revision import rewind
from tokentrail.model.times import to_ms
from tokentrail.model.tokens import Token


def launch_as_known(token: Token, horizon: int, until: int) -> int | None:
    """The first launch time that the store held when its horizon came, or else holds at `until` with the horizon
    still ahead. None if each was learned too late. Times are Unix milliseconds.

    Whoever acted at the horizon knew of no later correction, so none may move the token's row.
    """
    changes = [token.recorded_at, *(each.at for each in token.revisions if "launched_at" in each.was)]
    starts = sorted(each for each in changes if to_ms(each) <= until)
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        if launched_at := (rewind(token, start) if len(changes) > 1 else token).launched_at:
            due = to_ms(launched_at) + horizon
            if to_ms(start) <= due and (end is None or due < to_ms(end)):
                return due - horizon
    return None
