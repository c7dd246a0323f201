"""Every collection, with its key and indexes. Both back ends build their schema from this."""

from typing import Any

from tokentrail.model.coverage import CoverageGap
from tokentrail.model.history import Change, FlowEvent, Mark, MetricPoint
from tokentrail.model.objects import Account, Content, ObjectType, Venue
from tokentrail.model.outcomes import OutcomeHistory
from tokentrail.model.ranks import MetricRanks
from tokentrail.model.tokens import Entry, Link, Token
from tokentrail.model.uses import IndexState, IndexTask, Leaders, Total, Use, UseCount
from tokentrail.model.working_state import KeyValue, PendingLookup, Read, Scheduled, Spend
from tokentrail.store.query import Index, Table

TOKENS = Table(
    "tokens",
    Token,
    key=("mint",),
    indexes=(
        Index(("launched_at",)),
        Index(("recorded_at",)),
        Index(("links_known_at",), only_with="links_known_at"),
        Index(("image_due_at",), only_with="image_due_at"),
    ),
)
ENTRIES = Table(
    "token_entries",
    Entry,
    key=("mint", "id"),
    indexes=(
        Index(("target",), only_with="target"),
        Index(("origin",), only_with="origin"),
        Index(("domain",), only_with="domain"),
        Index(("status", "platform")),
        Index(("recorded_at",)),
        Index(("platform", "priority", "due_at"), only_with="due_at"),
    ),
)
LINKS = Table(
    "token_links",
    Link,
    key=("mint", "target", "type", "object"),
    indexes=(
        Index(("object", "linked_at")),
        Index(("target", "linked_at")),
        Index(("platform", "linked_at")),
        Index(("other_mint",), only_with="other_mint"),
    ),
)
ACCOUNTS = Table("accounts", Account, key=("key",))
VENUES = Table("venues", Venue, key=("key",))
CONTENTS = Table(
    "contents",
    Content,
    key=("key",),
    indexes=(
        Index(("data.domain",), only_with="data.domain"),
        Index(("data.domain_created_date",), only_with="data.domain_created_date"),
    ),
)
SERIES = Table("metric_series", MetricPoint, key=("object", "type", "observed_at"), clustered=True)
CHANGES = Table(
    "changes",
    Change,
    key=("subject", "type", "observed_at", "kind", "field"),
    indexes=(Index(("recorded_at",)), Index(("kind", "field"))),
)
MARKS = Table(
    "marks",
    Mark,
    key=("mark", "type", "holder"),
    indexes=(Index(("holder",)),),
    clustered=True,
)
FLOW_EVENTS = Table(
    "flow_events",
    FlowEvent,
    key=("id",),
    indexes=(
        Index(("mint", "recorded_at", "buy_usd", "sell_usd", "approximate")),
        Index(("recorded_at",)),
    ),
)
OUTCOMES = Table(
    "outcomes",
    OutcomeHistory,
    key=("mint",),
    indexes=(Index(("due_at",), only_with="due_at"),),
    clustered=True,
)
METRIC_RANKS = Table("metric_ranks", MetricRanks, key=("platform", "input_cutoff", "rule_version"))

READS = Table("reads", Read, key=("target",), indexes=(Index(("recorded_at",)),))
PENDING_LOOKUPS = Table("waiting", PendingLookup, key=("mint",), indexes=(Index(("priority", "due_at")),))
SCHEDULE = Table(
    "schedule", Scheduled, key=("object", "type"), indexes=(Index(("platform", "slot", "due_at")),)
)
SPEND = Table("spend", Spend, key=("day", "service"))
GAPS = Table(
    "gaps",
    CoverageGap,
    key=("start", "launchpad", "kind", "reason"),
    indexes=(Index(("filled_at",)),),
)
KEY_VALUES = Table(
    "notes",
    KeyValue,
    key=("key",),
    indexes=(Index(("expires_at",), only_with="expires_at"),),
)

USES = Table(
    "uses",
    Use,
    key=("key", "ranked_at", "token", "part"),
    indexes=(
        Index(("token",), carries=("key",)),
        Index(("kind", "ranked_at"), only_with="kind", carries=("key",)),
        Index(("curve",), only_with="curve"),
    ),
    clustered=True,
    offsets=(("known_from", "ranked_at"), ("reconstructed_from", "ranked_at")),
)
USE_COUNTS = Table(
    "use_counts",
    UseCount,
    key=("key", "end", "start"),
    indexes=(Index(("within", "end"), only_with="within"),),
    clustered=True,
)
LEADERS = Table("leaders", Leaders, key=("end", "kind", "start"))
TOTALS = Table("totals", Total, key=("table", "end", "start"))
INDEX_TASKS = Table("index_tasks", IndexTask, key=("id",))
INDEX_STATE = Table("index_state", IndexState, key=("version",))

OBJECTS: dict[ObjectType, Table[Any]] = {"account": ACCOUNTS, "venue": VENUES, "content": CONTENTS}
DATA_TABLES: tuple[Table[Any], ...] = (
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
"""What a store holds, apart from its index."""
TABLES: tuple[Table[Any], ...] = (*DATA_TABLES, USES, USE_COUNTS, LEADERS, TOTALS, INDEX_TASKS, INDEX_STATE)
INDEX_TABLES = TABLES[len(DATA_TABLES) :]
