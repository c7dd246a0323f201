"""The feature table has one row for each token and horizon, in launch order. The horizon (`--at`) is how
long after launch the row describes the token, so a row holds nothing from the token's future.

Null means unknown or not applicable, never zero. Times are UTC. Counts are among the tokens in this store,
up to the row's `as_of`. A filter (`--where`) can use any of these columns.
"""

from typing import Any, NamedTuple

from tokentrail.model.roles import Role

POST_ROLES: tuple[Role, ...] = ("reach", "engage", "spread", "save")
AUDIENCE: tuple[Role, ...] = ("audience",)
_COUNTED = {
    "reach": "views",
    "engage": "likes and replies",
    "spread": "reposts and quotes",
    "save": "saves",
    "audience": "followers or members",
}


class Column(NamedTuple):
    name: str
    type: str
    meaning: str


def _columns(prefix: str, *rows: tuple[str, str, str]) -> list[Column]:
    return [Column(prefix + name, type, meaning) for name, type, meaning in rows]


def _record(did: str) -> list[tuple[str, str, str]]:
    return [
        (
            "earlier",
            "int",
            f"How many earlier tokens {did}, up to the latest 100. The next three columns cover them.",
        ),
        (
            "graduated",
            "int",
            "How many of those tokens were known to have graduated, without the near-free."
            " Null if every outcome is unknown.",
        ),
        ("unknown", "int", "How many of those tokens had an unknown outcome."),
        (
            "best_peak_usd",
            "float",
            "The highest market cap that was read for any of those tokens. The true peak may be higher.",
        ),
    ]


TOKEN = _columns(
    "",
    ("mint", "text", "The token's address."),
    (
        "launched_at",
        "time",
        "The token's launch time. If it is unknown, every column from `name` on is null.",
    ),
    (
        "as_of",
        "time",
        "The moment that the row describes: the launch plus the horizon, or the time of the query if that"
        " is earlier.",
    ),
    (
        "basis",
        "text",
        "`known` uses only what the store held at `as_of`. `reconstructed` adds what was public then but "
        "recorded later.",
    ),
    (
        "horizon_seconds",
        "float",
        "The horizon (`--at`) in seconds, which tells a token's rows apart when there are several.",
    ),
    (
        "horizon_reached",
        "bool",
        "False if the token is younger than the horizon, so that the row can still change.",
    ),
    (
        "recorded",
        "bool",
        "False if, on the `known` basis, the store did not hold the token yet. The later columns are then"
        " null.",
    ),
)
LISTING = _columns(
    "",
    ("name", "text", "The token's name."),
    ("symbol", "text", "The token's ticker."),
    ("creator", "text", "The wallet that created the token."),
    (
        "record_lag_seconds",
        "float",
        "The seconds from launch until the store recorded the token. Null if that came after `as_of`.",
    ),
    (
        "metadata",
        "text",
        "The state of the launch metadata: `read`, `none` or `unread`. While it is unread, links may be "
        "missing.",
    ),
    (
        "links",
        "int",
        "How many distinct link values the token had declared. Null, like every `links_*` column, if its "
        "links are unknown.",
    ),
    ("links_ok", "int", "The links that had been read."),
    ("links_pending", "int", "The links that had not been read yet."),
    ("links_gone", "int", "The links that were `not_found` or `suspended` when they were read."),
    ("links_blocked", "int", "The links behind a login wall or a bot block."),
    (
        "links_failed",
        "int",
        "The links whose read failed, with the status `error`, `exhausted` or `invalid`.",
    ),
    ("links_skipped_paid", "int", "The links that wait for a paid provider."),
    ("links_unsupported", "int", "The links with nothing to read, such as a launch tool's page."),
    ("links_unparseable", "int", "The values in link fields that are not links."),
    ("links_removed", "int", "The links that were later taken off the token's listing."),
    ("platforms", "text", "The platforms that the token links, sorted and joined by commas."),
)
CREATOR = _columns(
    "",
    (
        "creator_tokens",
        "int",
        "How many other tokens the creator's wallet launched. Null if the wallet is unknown or a launch "
        "tool's.",
    ),
    ("creator_rank", "int", "The token's place among that wallet's launches, where 1 is the first."),
)
CREATOR_RECORD = _columns(
    "",
    *((f"creator_{name}", type, meaning) for name, type, meaning in _record("the wallet launched")),
    (
        "creator_jupiter_tokens",
        "int",
        "Jupiter's latest count of all the wallet's launches, which may be older than this launch. Null "
        "until one was seen.",
    ),
    ("creator_jupiter_graduated", "int", "Jupiter's count of the wallet's tokens that graduated."),
    (
        "creator_jupiter_seconds",
        "float",
        "The seconds from launch until Jupiter's counts were seen. Negative if they came with an earlier "
        "token.",
    ),
)
SHARED = _columns(
    "",
    (
        "related_tokens",
        "int",
        "How many other tokens share the token's own account, venue, site or tracking id. Null if no link"
        " names its mint.",
    ),
    (
        "same_image_tokens",
        "int",
        "How many other tokens have the same image, byte for byte. Null until the image is fingerprinted.",
    ),
    ("similar_image_tokens", "int", "How many other tokens have an image with the same perceptual hash."),
    (
        "same_image_id_tokens",
        "int",
        "How many other tokens' images have the same IPFS content id. Null if the image is not on IPFS.",
    ),
)
TICKER = _columns(
    "",
    (
        "same_ticker_24h",
        "int",
        "How many tokens launched with this ticker or a look-alike in the 24 hours before. Null without a"
        " ticker.",
    ),
    (
        "same_ticker_earlier",
        "int",
        "How many tokens launched with this ticker or a look-alike at any earlier time.",
    ),
    (
        "lookalike_ticker",
        "bool",
        "True if the ticker imitates a plain one with look-alike or invisible characters.",
    ),
)
DEMAND = _columns(
    "",
    ("flow_events", "int", "How many trade events had arrived for the token."),
    ("cumm_buy_usd", "float", "The sum of those events' buys, in dollars. Null if no event gave an amount."),
    ("cumm_sell_usd", "float", "The sum of those events' sells, in dollars."),
    ("demand_incomplete", "int", "How many of those events lacked an amount."),
    ("demand_approximate", "bool", "True if an event had no id, so that a redelivery may be counted twice."),
)
OWN = [*LISTING, *CREATOR, *CREATOR_RECORD, *SHARED, *TICKER, *DEMAND]
LINKED = _columns(
    "KIND_",
    (
        "subject",
        "text",
        "The id of the linked thing, which `who` takes. If the token links none, this and the other "
        "columns are null.",
    ),
    ("platform", "text", "The platform of the linked thing, such as `x`."),
    (
        "status",
        "text",
        "The latest status of the linked thing, such as `ok`, `pending`, `not_found`, `suspended` or "
        "`blocked`.",
    ),
    (
        "level",
        "text",
        "`target` while tokens are counted by URL. `object` once the link is read, and counts follow "
        "renames and quotes.",
    ),
    ("direct", "int", "How many tokens link the thing directly, this token included."),
    ("effective", "int", "How many tokens link the thing directly or through a quote."),
    (
        "rank",
        "int",
        "The token's place among those tokens, where 1 is the first. A token ranks from launch, or from "
        "adding the link.",
    ),
    (
        "certain",
        "bool",
        "True if no launch that the store missed, and no metadata that it had not read, could change the "
        "rank.",
    ),
    ("tied", "bool", "True if the token's order against another token cannot be known."),
    (
        "tied_with_first",
        "bool",
        "True if the token is tied for the earliest place, so that it is neither first nor a copy.",
    ),
    (
        "added",
        "bool",
        "True if the token added the link after launch. It then ranks from when the link was first seen.",
    ),
    ("first_mint", "text", "The mint of the first token that used the thing."),
    ("seconds_behind", "float", "How many seconds after the first token this token used the thing."),
    (
        "age_seconds",
        "float",
        "The age of the thing (or a site's domain) at launch. Negative if it came later, and null for an "
        "impossible id.",
    ),
    (
        "ownership",
        "text",
        "The thing shows this mint (`match`), an `other`, a `placeholder` or `none`; or it is `unseen`. "
        "Null while unread.",
    ),
    (
        "gone_seconds",
        "float",
        "The seconds from launch until the thing (or a site's home page) was first seen deleted, "
        "suspended or dead.",
    ),
    *_record("used the thing"),
)
"""KIND is each of `post`, `account`, `venue` (a channel, community or server), `site`, `page` and `search`,
as in `post_rank`. If a token has several links of one kind, its first link counts. If it names no account
or venue, its post's author or place counts.
"""


def _counts(kind: str, roles: tuple[Role, ...]) -> list[Column]:
    columns = [
        Column(
            f"{kind}_look_seconds",
            "float",
            f"The seconds from launch until the {kind}'s counts were first read.",
        )
    ]
    for role in roles:
        columns += _columns(
            f"{kind}_{role}",
            ("", "int", f"The {kind}'s {_COUNTED[role]} when first read. Null if hidden or unread."),
            (
                "_pct",
                "float",
                "That count's percentile, from 0 to 100, among recent links of the same platform and type at a "
                "like token age.",
            ),
        )
    return [
        *columns,
        Column(
            f"{kind}_rank_cutoff", "time", "The percentiles compare only with links stored before this time."
        ),
    ]


ROLES = {"post": POST_ROLES, "account": AUDIENCE, "venue": AUDIENCE}
COUNTS = {kind: _counts(kind, roles) for kind, roles in ROLES.items()}
_NAMED = (
    "named",
    "bool",
    "True if the token links it by name, and false if it is only the author or the place of a linked post.",
)
PARTICULAR = {
    "post": [
        *COUNTS["post"],
        Column(
            "post_quote_depth",
            "int",
            "How many posts lie below the post in its quote chain. Null while the post is unread.",
        ),
        Column(
            "post_community_note",
            "bool",
            "True once a community note was seen on the post. Otherwise null, since X does not always say.",
        ),
        *_columns(
            "post_",
            (
                "handle_mismatch",
                "bool",
                "True if the post's URL names someone other than its author. Null while the author is unknown.",
            ),
            (
                "impossible_id",
                "bool",
                "True if the time in the post's id was still in the future when the link was seen.",
            ),
            (
                "claimed_handle",
                "text",
                "The handle in the post's URL while the real author is unknown. Anyone can forge that handle.",
            ),
            (
                "claimed",
                "int",
                "How many tokens, this one included, link an unread or deleted post whose URL names that handle.",
            ),
        ),
    ],
    "account": [
        *COUNTS["account"],
        *_columns(
            "account_",
            _NAMED,
            ("handle", "text", "The account's handle at `as_of`."),
            ("handles", "int", "Under how many handles the store had seen the account."),
            (
                "tokens_under_other_handles",
                "int",
                "How many earlier tokens linked the account under another handle.",
            ),
            (
                "mentions",
                "int",
                "How many tokens' posts quote or mention the account. It is filled only for an account that the "
                "token names.",
            ),
            (
                "claimed",
                "int",
                "How many tokens link an unread or deleted post whose URL names the account's handle.",
            ),
            (
                "renames",
                "int",
                "How often the account had changed its handle, according to X. Null if X did not say.",
            ),
            (
                "renamed_seconds",
                "float",
                "The seconds from the account's last change of handle, according to X, until launch.",
            ),
            ("country", "text", "Where X says that the account is based."),
        ),
    ],
    "venue": [
        *COUNTS["venue"],
        *_columns(
            "venue_",
            _NAMED,
            ("claimed", "int", "How many tokens link an unread or deleted post whose URL names the venue."),
        ),
    ],
    "site": _columns(
        "site_",
        ("home_page", "bool", "True if the link is to the domain's home page."),
        ("name_in_domain", "bool", "True if the domain holds the token's name or ticker."),
        (
            "pattern",
            "text",
            "What the site's page held, from `P1` to `P7`. P7 is a template that nobody filled in.",
        ),
        ("old_domain", "bool", "True if the domain was more than 730 days old."),
        ("cert_age_seconds", "float", "The age of the site's TLS certificate at launch."),
        ("is_news", "bool", "True if the page declares itself to be news."),
        ("has_tracking", "bool", "True if the site has analytics tags."),
        ("has_token_tool", "bool", "True if the site has a chart or swap widget."),
        ("tech_count", "int", "How many technologies urlscan found on the site."),
    ),
    "page": _columns(
        "page_",
        (
            "kind",
            "text",
            "The kind of page: `web_reference`, `web_directory`, or `web_site` for a page below a site's home"
            " page.",
        ),
        ("pattern", "text", "What the page held, as in `site_pattern`."),
    ),
    "search": [],
}


def of_kind(kind: str) -> list[Column]:
    shared = [column._replace(name=column.name.replace("KIND", kind)) for column in LINKED]
    return [*shared, *PARTICULAR[kind]]


def record_of(kind: str) -> list[Column]:
    return _columns(f"{kind}_", *_record("used the thing"))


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
