"""One step along a stranger's link, and what its HTTP status means."""

from tokentrail.model.errors import BlockedError, FaultError, NotFoundError, ReadError
from tokentrail.net.messages import Reply

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_CHALLENGE_HEADERS = ("cf-mitigated", "x-vercel-mitigated", "x-amzn-waf-action")


def location_of(reply: Reply) -> str | None:
    return reply.headers.get("location") if reply.status in _REDIRECTS else None


def failure_of(reply: Reply, *, gated: bool = False) -> ReadError | None:
    """None if the reply is a page to read. `gated`: its body is a login wall or a bot check."""
    status = reply.status
    failure: ReadError
    is_challenge = any(name in reply.headers for name in _CHALLENGE_HEADERS)
    if status in (404, 410) and not is_challenge:
        failure = NotFoundError(f"no such page (HTTP {status})")
    elif (gated and status != 200) or is_challenge:
        failure = BlockedError(f"a login wall or bot check (HTTP {status})")
    elif status in (401, 403, 451):
        failure = BlockedError(f"access is refused (HTTP {status})")
    elif not 200 <= status < 300:
        failure = FaultError(f"the site answered HTTP {status}")
    else:
        return None
    failure.observed_at = reply.at
    return failure
