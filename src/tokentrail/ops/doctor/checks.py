"""What `doctor` finds."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from tokentrail.model.errors import (
    BlockedError,
    ContractError,
    DeferredError,
    MaybeGoneError,
    OutageError,
    PaidUnavailableError,
    ReadError,
    ThrottledError,
    TokentrailError,
)
from tokentrail.model.status import GONE
from tokentrail.net.messages import TIMED_OUT

State = Literal["ok", "needs_key", "skipped", "throttled", "blocked", "unreachable", "changed", "failed"]
_HARMLESS = ("ok", "needs_key", "skipped")
_NOT_REACHED = ("cannot reach", "no network", TIMED_OUT)


class Check(Struct, frozen=True):
    group: str
    name: str
    state: State
    detail: str
    seconds: float | None = None

    @property
    def is_fault(self) -> bool:
        return self.state not in _HARMLESS


async def attempt(group: str, name: str, step: Callable[[], Awaitable[str]], max_wait: float) -> Check:
    """`step` says what it found, or raises."""
    began = time.monotonic()
    state: State
    try:
        async with asyncio.timeout(max_wait):
            state, detail = "ok", await step()
    except TimeoutError:
        state, detail = "unreachable", f"no answer in {max_wait:g} s"
    except ReadError as failure:
        state, detail = _state_of(failure), str(failure)
        if state == "changed" and (failure.status in GONE or isinstance(failure, MaybeGoneError)):
            detail = f"it denies something well known: {detail}"
    except TokentrailError as fault:
        state, detail = "failed", str(fault)
    except Exception as fault:  # noqa: BLE001 - a reply that trips a parser is what we are looking for
        state, detail = "changed", f"our reader raised {type(fault).__name__}: {fault}"
    return Check(group, name, state, detail, round(time.monotonic() - began, 2))


def _state_of(failure: ReadError) -> State:
    reason = str(failure)
    if isinstance(failure, ThrottledError | DeferredError):
        return "throttled"
    if isinstance(failure, BlockedError):
        return "blocked"
    if any(words in reason for words in _NOT_REACHED):
        return "unreachable"
    if isinstance(failure, OutageError | PaidUnavailableError):
        return "failed"
    odd = isinstance(failure, ContractError | MaybeGoneError) or failure.status in GONE
    return "changed" if odd or "unexpected" in reason else "failed"


def collapse_no_network(checks: list[Check]) -> list[Check]:
    """When nothing at all was reached, the fault is ours and one line says so."""
    tried = [check for check in checks if check.state not in ("needs_key", "skipped")]
    if not tried or any(check.state != "unreachable" for check in tried):
        return checks
    detail = f"no network: none of {len(tried)} providers could be reached ({tried[0].detail})"
    return [Check("network", "providers", "unreachable", detail)]
