"""What both back ends' migrations from format 1, and their loads of a new index, share.

A table or field that format 2 lacks is dropped, from revisions too, and a new field takes its default.
"""

import logging

from tokentrail.model.errors import StoreError
from tokentrail.store.base import FORMAT_VERSION

FORMAT_1_TABLES = {
    *("tokens", "token_entries", "token_links", "accounts", "venues", "contents", "metric_series", "changes"),
    *("marks", "flow_events", "metric_ranks", "reads", "waiting", "schedule", "spend", "gaps", "notes"),
}
UNUSED_MARKS = "image:"
"""Marks that begin so are dropped: they repeated the tokens' fingerprints."""
WAITING = "Waiting for another process to upgrade the store"
_log = logging.getLogger(__name__)


def announce(name: object) -> None:
    _log.warning(
        "migrating %s to format %d, once: tokentrail 0.1.0 cannot open it afterwards", name, FORMAT_VERSION
    )


def worker_at_work(key: str) -> str:
    return f"it is in use ({key}; if that process was killed, wait 20 seconds)"


def index_in_use(user: str) -> StoreError:
    return StoreError(f"the store must be indexed again, but {user}. Stop its workers, and try again")


def in_use(name: object, user: str) -> StoreError:
    return StoreError(
        f"{name} must be migrated to format {FORMAT_VERSION}, but {user}. "
        "Stop every tokentrail 0.1.0 that uses it, and try again"
    )
