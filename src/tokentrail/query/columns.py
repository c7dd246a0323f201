"""The feature table's columns. docs/features.md is checked against this."""

from typing import Any, NamedTuple

from tokentrail.model.roles import Role

POST_ROLES: tuple[Role, ...] = ("reach", "engage", "spread", "save")
AUDIENCE: tuple[Role, ...] = ("audience",)


class Column(NamedTuple):
    name: str
    type: str
    meaning: str


def _columns(prefix: str, *rows: tuple[str, str, str]) -> list[Column]:
    return [Column(prefix + name, type, meaning) for name, type, meaning in rows]


def _record(whose: str) -> list[tuple[str, str, str]]:
    return [
        (
            "earlier",
            "int",
            f"{whose} earlier tokens that the next three columns cover: the latest 100 at most.",
        ),
        (
            "graduated",
            "int",
            "Of those, the ones known to have graduated by then; null if every outcome is unknown.",
        ),
        ("unknown", "int", "The ones whose outcome was unknown."),
        ("best_peak_usd", "float", "The highest market cap that was read for any of them: a lower bound."),
    ]


TOKEN = _columns(
    "",
    ("mint", "text", "The token."),
    ("launched_at", "time", "Its launch time. Without one, all the columns from `name` on are null."),
    (
        "as_of",
        "time",
        "The moment that the row describes: launch plus the horizon, or the table's own time if earlier.",
    ),
    ("basis", "text", "`reconstructed` or `known`."),
    ("horizon_seconds", "float", "The horizon, which tells a token's rows apart when there are several."),
    ("horizon_reached", "bool", "False if `as_of` falls short of launch plus the horizon."),
    (
        "recorded",
        "bool",
        "False if, on the `known` basis, the store did not hold it yet. The rest is then null.",
    ),
)
OWN = _columns(
    "",
    ("name", "text", "The token's name."),
    ("symbol", "text", "Its ticker."),
    ("creator", "text", "Its creator's wallet."),
    ("record_lag_seconds", "float", "From launch until this store recorded it; null if that came later."),
    ("metadata", "text", "Its launch metadata: `read`, `none`, or `unread`, when it may have more links."),
    (
        "links",
        "int",
        "Distinct links declared by then, values that are no link included. Null, like `links_*`, if unknown.",
    ),
    ("links_ok", "int", "Of those, read."),
    ("links_pending", "int", "Not read yet."),
    ("links_gone", "int", "`not_found` or `suspended` when read."),
    ("links_blocked", "int", "Behind a login wall or a bot block."),
    ("links_failed", "int", "`error`, `exhausted` or `invalid`."),
    ("links_skipped_paid", "int", "Waiting for a paid provider."),
    ("links_unsupported", "int", "With nothing to read, such as a launch tool."),
    ("links_unparseable", "int", "Values that are no link."),
    ("links_removed", "int", "Seen to be taken off the token's listing."),
    ("platforms", "text", "The platforms that it links, sorted and joined by commas."),
    (
        "creator_tokens",
        "int",
        "Other tokens from its creator's wallet; null if that is unknown or a launch tool's.",
    ),
    ("creator_rank", "int", "Its place among that wallet's launches."),
    *((f"creator_{name}", type, meaning) for name, type, meaning in _record("The wallet's")),
    (
        "creator_jupiter_tokens",
        "int",
        "All of the wallet's launches by Jupiter's latest count, which may precede this one; null until one was seen.",
    ),
    ("creator_jupiter_graduated", "int", "The wallet's graduations by that count."),
    (
        "creator_jupiter_seconds",
        "float",
        "From launch until that count was seen. Negative if it came with an earlier token.",
    ),
    (
        "related_tokens",
        "int",
        "Other tokens that share its own account, venue, site or tracking id; null if nothing has named its mint.",
    ),
    (
        "same_image_tokens",
        "int",
        "Other tokens with the same image, byte for byte; null until it is fingerprinted.",
    ),
    ("similar_image_tokens", "int", "The same by perceptual hash."),
    (
        "same_image_id_tokens",
        "int",
        "Other tokens whose image has the same IPFS content id; null if its image has none.",
    ),
    (
        "same_ticker_24h",
        "int",
        "Tokens with its ticker, or a look-alike, in the 24 hours before it, without ties; null if it has none.",
    ),
    ("same_ticker_earlier", "int", "The same at any earlier time."),
    (
        "lookalike_ticker",
        "bool",
        "Its ticker passes for a plain one through look-alike or invisible characters.",
    ),
    ("flow_events", "int", "Trade events that had come."),
    ("cumm_buy_usd", "float", "Their buys; null if none gave an amount."),
    ("cumm_sell_usd", "float", "Their sells."),
    ("demand_incomplete", "int", "Events that lacked an amount."),
    ("demand_approximate", "bool", "Some event had no id, so a redelivery may be counted twice."),
)
LINKED = _columns(
    "KIND_",
    ("subject", "text", "Its id, which `who` takes. Null if the token links none; so is the rest then."),
    ("platform", "text", "Its platform."),
    ("status", "text", "Its latest status: `ok`, `pending`, `not_found`, `suspended`, `blocked`, ..."),
    ("level", "text", "`object` once it is read, which sees through renames and quotes; else `target`."),
    ("direct", "int", "Tokens that link it directly, this one included."),
    ("effective", "int", "The same with those that reach it through a quote."),
    ("rank", "int", "This token's place among the effective ones by launch, or by when it added the link."),
    ("certain", "bool", "Nothing that the store missed, or had not read, could change that rank."),
    ("tied", "bool", "Its order against another token cannot be known."),
    ("tied_with_first", "bool", "It is tied for the earliest place, so it is neither first nor a copy."),
    ("added", "bool", "It added the link after launch, and ranks from when that was seen."),
    ("first_mint", "text", "The first of them."),
    ("seconds_behind", "float", "From the time by which that token ranks to this token's."),
    (
        "age_seconds",
        "float",
        "Its age at launch; for a site, its domain's. Negative if it came after; null for an impossible id.",
    ),
    ("ownership", "text", "`match`, `other`, `placeholder`, `none` or `unseen`; null while unread."),
    (
        "gone_seconds",
        "float",
        "From launch until it was first seen deleted, suspended or dead. For a site, its home page.",
    ),
    *_record("Its"),
)


def _looks(kind: str, roles: tuple[Role, ...]) -> list[Column]:
    columns = [Column(f"{kind}_look_seconds", "float", "From launch to the first look at its counts.")]
    for role in roles:
        columns += _columns(
            f"{kind}_{role}",
            ("", "int", f"Its {role} at the first look; null if hidden or unread."),
            ("_pct", "float", "That count's percentile in its cohort, from 0 to 100."),
        )
    return [
        *columns,
        Column(f"{kind}_rank_cutoff", "time", "The cohorts hold only links stored before this."),
    ]


_NAMED = ("named", "bool", "The token links it by name; false for a linked post's author or place.")
PARTICULAR = {
    "post": [
        *_looks("post", POST_ROLES),
        Column(
            "post_quote_depth", "int", "How many posts lie below it in its quote chain; null while unread."
        ),
        Column(
            "post_community_note",
            "bool",
            "True once a community note was seen on it; else null, since X does not always say.",
        ),
        *_columns(
            "post_",
            (
                "handle_mismatch",
                "bool",
                "Its URL names another than its author; null while the author is unknown.",
            ),
            ("impossible_id", "bool", "The time in its id had not come when the link was seen."),
            ("claimed_handle", "text", "The handle in its URL, while its real author is unknown."),
            (
                "claimed",
                "int",
                "Tokens whose unread or deleted posts' URLs name that handle, this one included.",
            ),
        ),
    ],
    "account": [
        *_looks("account", AUDIENCE),
        *_columns(
            "account_",
            _NAMED,
            ("handle", "text", "Its handle then."),
            ("handles", "int", "Handles under which this store had seen it."),
            ("tokens_under_other_handles", "int", "Earlier tokens that linked it under another handle."),
            (
                "mentions",
                "int",
                "Tokens whose posts quote or mention it; only for an account that the token names.",
            ),
            ("claimed", "int", "Tokens whose unread or deleted posts' URLs name its handle."),
            ("renames", "int", "How often it had changed its handle, by X's count; null if X did not say."),
            ("renamed_seconds", "float", "From its last change of handle, by X's word, until launch."),
            ("country", "text", "Where X says that it is based."),
        ),
    ],
    "venue": [
        *_looks("venue", AUDIENCE),
        *_columns("venue_", _NAMED, ("claimed", "int", "As for an account.")),
    ],
    "site": _columns(
        "site_",
        ("home_page", "bool", "The link is to the domain's home page."),
        ("name_in_domain", "bool", "The domain holds the token's name or ticker."),
        ("pattern", "text", "What the page held, `P1` to `P7`. P7 is a template that nobody filled in."),
        ("old_domain", "bool", "The domain was more than 730 days old."),
        ("cert_age_seconds", "float", "The certificate's age at launch."),
        ("is_news", "bool", "The page declares itself news."),
        ("has_tracking", "bool", "It has analytics tags."),
        ("has_token_tool", "bool", "It has a chart or swap widget."),
        ("tech_count", "int", "Technologies that urlscan found on it."),
    ),
    "page": _columns(
        "page_",
        (
            "kind",
            "text",
            "`web_reference`, `web_directory`, or `web_site` for a page below a site's home page.",
        ),
        ("pattern", "text", "As for a site."),
    ),
    "search": [],
}


def of_kind(kind: str) -> list[Column]:
    shared = [column._replace(name=column.name.replace("KIND", kind)) for column in LINKED]
    return [*shared, *PARTICULAR[kind]]


COLUMNS = [*TOKEN, *OWN, *(column for kind in PARTICULAR for column in of_kind(kind))]


def arrow_schema(**metadata: str) -> Any:
    import pyarrow as pa

    types = {
        "text": pa.string(),
        "time": pa.timestamp("ms", "UTC"),
        "bool": pa.bool_(),
        "int": pa.int64(),
        "float": pa.float64(),
    }
    return pa.schema([pa.field(column.name, types[column.type]) for column in COLUMNS], metadata)
