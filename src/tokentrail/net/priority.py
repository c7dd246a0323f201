"""How pressing the running task's requests are. It decides who gets scarce permits and paid budget."""

from contextvars import ContextVar

from msgspec import Struct


class RequestPriority(Struct, frozen=True):
    rate_share: float
    """The part of each provider's rate window that this work may fill."""
    budget_share: float
    max_wait: float
    """The most seconds to wait for a permit. Locks are held meanwhile, so it is short."""


FOREGROUND = RequestPriority(rate_share=1, budget_share=1, max_wait=5)
"""A command that the user ran, or a traded token."""
LAUNCH = RequestPriority(rate_share=1, budget_share=0.8, max_wait=5)
CATCH_UP = RequestPriority(rate_share=0.85, budget_share=0.8, max_wait=1)
"""An earlier launch that waits in the store. A backlog of them leaves permits for those that come now."""
RETRY = RequestPriority(rate_share=0.7, budget_share=0.7, max_wait=1)
UNPAID_RETRY = RequestPriority(rate_share=0.7, budget_share=0, max_wait=1)
"""The service's own quick retries. Paid ones are left to the batch, with its limit and interval."""
REFRESH = RequestPriority(rate_share=0.5, budget_share=0.5, max_wait=0)

request_priority: ContextVar[RequestPriority] = ContextVar("request_priority", default=FOREGROUND)
