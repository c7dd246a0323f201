"""The tables as `features` reads them: without the fields that no column is made from."""

from tokentrail.query.loaders.snapshot import SnapshotTables
from tokentrail.store import tables

_OF_ANY_OBJECT = ("metrics_latest", "metrics_at", "outbound_urls", "source_ref")
_OF_RETRIES = ("reason", "last_attempt_at", "provider", "due_at", "priority", "tried_at", "attempts", "waits")

TABLES = SnapshotTables(
    tables.TOKENS.without(
        *("description", "uri", "signer", "named_creator", "signature", "quote_mint", "first_buy", "curve"),
        *("links_known_at", "live", "image_due_at", "image_tries", "version"),
    ),
    tables.ENTRIES.without("id", "field", "target_at", "launched_at", "version", *_OF_RETRIES),
    tables.LINKS.without("entry_url", "recorded_at", "launched_at", "version"),
    {
        "account": tables.ACCOUNTS.without(*_OF_ANY_OBJECT, "display_name", "bio"),
        "venue": tables.VENUES.without(*_OF_ANY_OBJECT, "name", "description"),
        "content": tables.CONTENTS.without(*_OF_ANY_OBJECT, "text", "media_urls", "tags", "mentions"),
    },
)
