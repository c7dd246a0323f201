"""A post with what it quotes, to depth 2."""

from collections.abc import Awaitable, Callable
from datetime import datetime

from msgspec import Struct

from tokentrail.model.errors import ContractError, ReadError
from tokentrail.model.objects import Account, Content, Venue
from tokentrail.model.reading import Group, Reading
from tokentrail.model.status import GONE, Status
from tokentrail.platforms.x.objects import id_of, post_stub

_DEEPEST = 2


class Tweet(Struct, frozen=True):
    content: Content
    author: Account | None = None
    community: Venue | None = None
    community_creator: Account | None = None
    quote: "Tweet | None" = None


AskPost = Callable[[str], Awaitable[tuple[Tweet, datetime]]]
"""Gives the post with this id, and the time of the reply."""


def unread(id: str, status: Status = Status.ERROR) -> Tweet:
    """A quoted post that came without its details. `error` says that the reason is unknown."""
    return Tweet(post_stub(id, status))


async def read_with_quotes(id: str, ask: AskPost) -> Reading:
    root, at = await ask(id)
    if root.content.metrics_latest is None:
        raise ContractError(f"post {id} came with none of its counts")
    chain = [root]
    while (quote := chain[-1].quote) and len(chain) <= _DEEPEST:
        if any(quote.content.key == earlier.content.key for earlier in chain):
            break
        chain.append(quote if len(chain) == _DEEPEST else await _with_its_quote(quote, ask))
    refs = [each.content.key for each in chain]
    groups = [
        Group(
            ref=each.content.key,
            content=each.content,
            creator=each.author,
            venue=each.community,
            venue_creator=each.community_creator,
            parent_ref=parent,
        )
        for each, parent in zip(chain, [*refs[1:], None], strict=True)
    ]
    return Reading(groups=groups, root=refs[0], observed_at=at)


async def _with_its_quote(quote: Tweet, ask: AskPost) -> Tweet:
    """No provider says whether a quoted post quotes another, so it is asked for by its own id."""
    if quote.quote or quote.content.status in GONE:
        return quote
    id = id_of(quote.content)
    try:
        whole, _ = await ask(id)
    except ReadError as failure:
        explained = quote.content.stub and failure.status in (*GONE, Status.BLOCKED)
        return unread(id, failure.status) if explained else quote
    return whole if whole.content.key == quote.content.key else quote
