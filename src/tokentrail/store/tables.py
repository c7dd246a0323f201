"""Every collection, with its key and indexes. Both back ends build their schema from this."""

from typing import Any

from tokentrail.model.coverage import Gap
from tokentrail.model.history import Change, FlowEvent, Mark, MetricPoint
from tokentrail.model.objects import Account, Content, ObjectType, Venue
from tokentrail.model.outcomes import OutcomeHistory
from tokentrail.model.ranks import MetricRanks
from tokentrail.model.tokens import Entry, Link, Token
from tokentrail.model.working import KeyValue, PendingLookup, Read, Scheduled, Spend
from tokentrail.store.query import Index, Table

# What an as-of read asks of a row, so that the indexes that count tokens answer without the rows.
_AS_OF = ("launched_at", "mint", "declared_at", "holds_from", "launch_learned_at")
_BY_OBJECT = ("object", "type", *_AS_OF, "linked_at", "ended_at", "link_depth")

TOKENS = Table(
    "tokens",
    Token,
    key=("mint",),
    indexes=(
        Index(("launched_at", "mint", "recorded_at", "launch_learned_at")),
        Index(("recorded_at",)),
        Index(
            ("creator", "launched_at", "mint", "recorded_at", "creator_learned_at", "launch_learned_at"),
            only_with="creator",
        ),
        Index(("image_due_at",), only_with="image_due_at"),
        Index(("symbol", "launched_at"), only_with="symbol"),
    ),
    columns=("version",),
)
ENTRIES = Table(
    "token_entries",
    Entry,
    key=("mint", "id"),
    indexes=(
        Index(("target", *_AS_OF, "target_at"), only_with="target"),
        Index(("domain", *_AS_OF, "target_at"), only_with="domain"),
        Index(("origin", *_AS_OF, "recorded_at"), only_with="origin"),
        Index(("origin_domain", *_AS_OF, "recorded_at"), only_with="origin_domain"),
        Index(("status", "platform", "provider")),
        Index(("platform", "priority", "due_at"), only_with="due_at"),
        Index(
            ("kind", "launched_at", "source_type"),
            only_with="kind",
            carries=("target", "domain", *_AS_OF[1:], "target_at"),
        ),
    ),
    columns=("version", "last_attempt_at"),
)
LINKS = Table(
    "token_links",
    Link,
    key=("mint", "target", "type", "object"),
    indexes=(
        Index(_BY_OBJECT),
        Index(("target", "root", "observed_at")),
        Index(("type", "launched_at"), carries=("object", "platform", *_AS_OF[1:], "linked_at", "ended_at")),
        Index(("platform", "linked_at")),
        Index(_BY_OBJECT, only_positive="link_depth"),
    ),
    columns=("version", "handle"),
)
ACCOUNTS = Table("accounts", Account, key=("key",), columns=("version", "platform"))
VENUES = Table("venues", Venue, key=("key",), columns=("version", "platform"))
CONTENTS = Table(
    "contents",
    Content,
    key=("key",),
    indexes=(
        Index(("data.domain",), only_with="data.domain"),
        Index(("data.domain_created_date",), only_with="data.domain_created_date"),
    ),
    columns=("version", "platform"),
)
SERIES = Table(
    "metric_series", MetricPoint, key=("object", "type", "observed_at"), columns=("platform", "recorded_at")
)
CHANGES = Table(
    "changes",
    Change,
    key=("subject", "type", "observed_at", "kind", "field"),
    indexes=(Index(("recorded_at",)), Index(("field", "kind"))),
    columns=("platform",),
)
MARKS = Table(
    "marks",
    Mark,
    key=("mark", "type", "holder"),
    indexes=(Index(("mark", "observed_at", "recorded_at", "holder", "type")),),
)
FLOW_EVENTS = Table(
    "flow_events",
    FlowEvent,
    key=("id",),
    indexes=(Index(("mint", "recorded_at", "buy_usd", "sell_usd", "approximate")),),
)
OUTCOMES = Table("outcomes", OutcomeHistory, key=("mint",), indexes=(Index(("due_at",), only_with="due_at"),))
METRIC_RANKS = Table("metric_ranks", MetricRanks, key=("platform", "input_cutoff", "rule_version"))

READS = Table("reads", Read, key=("target",), indexes=(Index(("recorded_at",)),))
PENDING_LOOKUPS = Table("waiting", PendingLookup, key=("mint",), indexes=(Index(("priority", "due_at")),))
SCHEDULE = Table(
    "schedule", Scheduled, key=("object", "type"), indexes=(Index(("platform", "slot", "due_at")),)
)
SPEND = Table("spend", Spend, key=("day", "service"))
GAPS = Table(
    "gaps",
    Gap,
    key=("start", "launchpad", "kind", "reason"),
    indexes=(Index(("filled_at",)),),
    columns=("end", "recorded_at"),
)
KEY_VALUES = Table(
    "notes",
    KeyValue,
    key=("key",),
    indexes=(Index(("expires_at",), only_with="expires_at"),),
    columns=("version",),
)

OBJECTS: dict[ObjectType, Table[Any]] = {"account": ACCOUNTS, "venue": VENUES, "content": CONTENTS}
TABLES: tuple[Table[Any], ...] = (
    *OBJECTS.values(),
    SERIES,
    CHANGES,
    MARKS,
    LINKS,
    ENTRIES,
    TOKENS,
    FLOW_EVENTS,
    OUTCOMES,
    METRIC_RANKS,
    READS,
    PENDING_LOOKUPS,
    SCHEDULE,
    SPEND,
    GAPS,
    KEY_VALUES,
)
