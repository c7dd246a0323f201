"""A token's row in a list: what a trader decides on."""

from tokentrail.model.objects import Content
from tokentrail.platforms.registry import traits_of
from tokentrail.platforms.role_registry import role_value
from tokentrail.query.answers import Finding, Listed, ListedAuthor, ListedPost
from tokentrail.query.loaders import row_views
from tokentrail.query.loaders.token_outcomes import Outcomes
from tokentrail.query.signals.token_comparison import ItemSignals, TokenSignals, label_of

_LONGEST_POST = 280


def listed_of(signals: TokenSignals, findings: list[Finding], outcomes: Outcomes) -> Listed:
    token, entries, view = signals.snapshot.token, signals.snapshot.entries, signals.snapshot.view
    linked = [item for item in signals.items if not item.use.depth]
    posts = [(item, post) for item in linked if (post := _post(item))]
    speakers = [item for item in linked if item.use.kind in ("account", "venue") and item.use.object]
    if posts:
        speakers = [item for item in speakers if _wrote(item, posts[0][0])]
    else:
        speakers = [item for item in speakers if item.use.named]
    speaker = min(speakers, key=lambda item: item.use.kind != "account", default=None)
    priced = [each for each in outcomes.readings(token.mint, view) if each.mcap_usd is not None]
    return Listed(
        mint=token.mint,
        name=token.name,
        symbol=token.symbol,
        launched_at=token.launched_at,
        outcome=outcomes.shown(token, view),
        recorded_at=token.recorded_at,
        links_known=signals.snapshot.links_known,
        platforms=list(dict.fromkeys(entry.platform for entry in entries if entry.platform)),
        entries=[row_views.entry_view(entry, token) for entry in entries],
        findings=findings,
        post=posts[0][1] if posts else None,
        author=_author(speaker) if speaker else None,
        creator_record=signals.creator_record,
        market=row_views.market_point(priced[-1]) if priced else None,
    )


def _post(item: ItemSignals) -> ListedPost | None:
    post = item.use.object
    if item.use.kind != "post" or not isinstance(post, Content):
        return None
    if not (text := post.text.primary or post.text.body):
        return None
    text = text if len(text) <= _LONGEST_POST else f"{text[: _LONGEST_POST - 1]}…"
    return ListedPost(subject=item.use.subject.key, text=text)


def _wrote(speaker: ItemSignals, post: ItemSignals) -> bool:
    """A Telegram channel speaks for itself, and a subreddit does not."""
    found, content = speaker.use.object, post.use.object
    if not (found and isinstance(content, Content)):
        return False
    if found.type == "account":
        return found.key == content.creator
    return found.key == content.venue and traits_of(content.platform).venues_speak


def _author(item: ItemSignals) -> ListedAuthor:
    link = item.use.link
    return ListedAuthor(
        subject=item.use.subject.key,
        label=label_of(item.use),
        followers=role_value(link.platform, "audience", link.metrics) if link and link.metrics else None,
        record=item.record,
    )
