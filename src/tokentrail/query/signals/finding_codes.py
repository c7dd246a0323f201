"""A finding is one thing that a token's card says about the token.

Each finding has a `code`, a `severity`, a `text`, its `evidence`, and a `subject` that `who` takes. Match
on the code, since the text may change. The terminal marks an alert with `!!`, a warning with `!` and a note
with `·`. A venue is a channel, community or server. A card with no findings does not say that a token is
safe.
"""

from typing import NamedTuple, get_args

from tokentrail.query.answers import LinkedKind, Severity

_KINDS: tuple[str, ...] = get_args(LinkedKind)


class Code(NamedTuple):
    pattern: str
    severity: Severity
    meaning: str
    kinds: tuple[str, ...] = _KINDS
    """What KIND stands for in the pattern."""

    def spellings(self) -> list[str]:
        return list(dict.fromkeys(self.pattern.replace("KIND", kind) for kind in self.kinds))


def _without(kind: str) -> tuple[str, ...]:
    return tuple(each for each in _KINDS if each != kind)


DESCRIBED = [
    Code(
        "borrowed_KIND",
        "alert",
        "Something that the token links by name shows another mint, and not this one.",
    ),
    Code(
        "recycled_account",
        "alert",
        "Earlier tokens linked the account under another handle. It is a warning if the account was only "
        "renamed.",
    ),
    Code(
        "related_by_KIND",
        "alert",
        "The token's own account, venue, site or analytics tracking id is also another token's own. Anyone "
        "can copy a tracking id, so that is an alert only on the site that showed the id later, and "
        "otherwise a note.",
        ("account", "venue", "site", "tracking"),
    ),
    Code(
        "KIND_gone",
        "alert",
        "The linked thing was deleted, suspended or dead when it was read. It is a warning for a post's "
        "author. A venue is only called unreachable, since it may have been renamed or its invite revoked.",
        _without("search"),
    ),
    Code(
        "handle_mismatch",
        "alert",
        "The post's URL names a handle under which the store has never seen the post's author.",
    ),
    Code(
        "impossible_id",
        "alert",
        "The time in the post's id was still in the future when the link was seen. The post has no age, and"
        " is not called gone.",
    ),
    Code(
        "tied_on_KIND",
        "warning",
        "The token shares the earliest place with another, so it is called neither first nor a copy.",
    ),
    Code(
        "reused_KIND",
        "warning",
        "An earlier token linked the same thing. The evidence gives the rank and the time behind the first "
        "token.",
    ),
    Code("quotes_reused_post", "warning", "The token's post quotes a post that earlier tokens used."),
    Code("account_renamed", "warning", "The account has changed its handle since this token linked it."),
    Code(
        "new_KIND",
        "warning",
        "The domain or account was less than 7 days old at launch.",
        ("domain", "account"),
    ),
    Code("site_unfilled", "warning", "The site is a template that nobody filled in."),
    Code(
        "same_creator",
        "warning",
        "The creator's wallet launched other tokens, in this store or by Jupiter's count.",
    ),
    Code(
        "same_image",
        "warning",
        "Other tokens have the same image, by its bytes, its perceptual hash or its IPFS content id.",
    ),
    Code(
        "recently_renamed",
        "warning",
        "X says that the account changed its handle less than 30 days before the launch, or since.",
    ),
    Code("community_note", "warning", "A post that the token links or quotes got a community note."),
    Code(
        "same_ticker",
        "warning",
        "Other tokens launched with the same ticker in the 24 hours before this one.",
    ),
    Code(
        "lookalike_ticker",
        "warning",
        "The ticker imitates a plain one with look-alike or invisible characters.",
    ),
    Code("link_removed", "warning", "The token's listing no longer has a link that it had before."),
    Code(
        "first_on_KIND",
        "note",
        "No earlier token in this store linked the thing. `evidence.certain` says whether one could have "
        "been missed. It is said of every post, and of other things once more tokens follow.",
    ),
    Code(
        "KIND_record",
        "note",
        "Something is known of how the earlier tokens of this creator or linked thing fared.",
        ("creator", *_KINDS),
    ),
    Code(
        "renamed_before",
        "note",
        "X says that the account changed its handle 30 days or more before the launch.",
    ),
    Code("account_country", "note", "X says where the account is based."),
    Code("own_KIND", "note", "The linked thing shows this token's mint."),
    Code("site_placeholder", "note", "The site has an empty slot for a mint, such as `CA: coming soon`."),
    Code("site_no_mint", "note", "The site was read, and shows no mint."),
    Code("site_unseen", "note", "The site could not be read well enough to say which mint it shows."),
    Code(
        "name_in_domain",
        "note",
        "The site shows no mint, but its domain holds the token's name or ticker. An imitator can do that "
        "too.",
    ),
    Code(
        "KIND_age",
        "note",
        "The finding gives the age of the linked thing, or of a site's domain, at launch.",
        (*_without("site"), "domain"),
    ),
    Code("old_domain", "note", "The domain was more than 730 days old at launch."),
    Code("new_venue", "note", "The venue was less than 7 days old at launch."),
    Code("site_is_news", "note", "The page declares itself to be news."),
    Code("no_links", "note", "The token has no links to judge."),
    Code("links_unknown", "note", "The launch metadata has not been read, so the token's links are unknown."),
    Code("unread_links", "note", "Some of the token's links are pending or blocked, or their read failed."),
]
CODES = frozenset(code for each in DESCRIBED for code in each.spellings())
