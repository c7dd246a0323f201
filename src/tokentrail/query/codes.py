"""Every code that a finding can have."""

from typing import get_args

from tokentrail.query.answers import LinkedKind

_KINDS: tuple[str, ...] = get_args(LinkedKind)
CODES = frozenset(
    {
        *(
            f"{what}_{kind}"
            for what in ("first_on", "tied_on", "reused", "own", "borrowed")
            for kind in _KINDS
        ),
        *(f"{kind}_gone" for kind in _KINDS if kind != "search"),
        *(f"{kind}_age" for kind in _KINDS if kind != "site"),
        *(f"{kind}_record" for kind in ("creator", *_KINDS)),
        *(f"related_by_{via}" for via in ("account", "venue", "site", "tracking")),
        "account_country",
        "account_renamed",
        "community_note",
        "domain_age",
        "handle_mismatch",
        "impossible_id",
        "link_removed",
        "links_unknown",
        "lookalike_ticker",
        "name_in_domain",
        "new_account",
        "new_domain",
        "new_venue",
        "no_links",
        "old_domain",
        "quotes_reused_post",
        "recently_renamed",
        "recycled_account",
        "renamed_before",
        "same_creator",
        "same_image",
        "same_ticker",
        "site_is_news",
        "site_no_mint",
        "site_placeholder",
        "site_unfilled",
        "site_unseen",
        "unread_links",
    }
)
