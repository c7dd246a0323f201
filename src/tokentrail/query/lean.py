"""The tables as `features` reads them: without the fields that no column is made from."""

from tokentrail.query.snapshot import SnapshotTables
from tokentrail.store import tables

_OF_ANY_OBJECT = ("metrics_latest", "metrics_at", "outbound_urls", "source_ref")
_OF_RETRIES = ("reason", "last_attempt_at", "provider", "due_at", "priority", "tried_at")

TABLES = SnapshotTables(
    tables.TOKENS.without("description", "uri", "image_due_at"),
    tables.ENTRIES.without("id", "field", "target_at", "launched_at", *_OF_RETRIES),
    tables.LINKS.without("entry_url", "recorded_at", "launched_at"),
    {
        "account": tables.ACCOUNTS.without(*_OF_ANY_OBJECT, "display_name", "bio"),
        "venue": tables.VENUES.without(*_OF_ANY_OBJECT, "name", "description"),
        "content": tables.CONTENTS.without(*_OF_ANY_OBJECT, "text", "media_urls", "tags", "mentions"),
    },
)
