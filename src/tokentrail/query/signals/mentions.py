"""The tokens that only speak of an account: their posts quote or mention it."""

from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import quoted_key
from tokentrail.index.users import Keys
from tokentrail.model.history import mention_mark
from tokentrail.model.objects import Account
from tokentrail.model.status import Status
from tokentrail.model.tokens import Link
from tokentrail.query.loaders.snapshot import LinkedItem
from tokentrail.store.base import Store
from tokentrail.store.tables import LINKS

_FIRST_POSTS = 50


def mention_keys(platform: str, handle: str | None, account: str | None) -> Keys:
    return tuple(filter(None, (handle and mention_mark(platform, handle), account and quoted_key(account))))


def mentions_of(use: LinkedItem) -> Keys:
    """Empty unless it is an account that the token names."""
    if use.kind != "account" or not use.named or not use.entry.platform:
        return ()
    if isinstance(use.object, Account):
        return mention_keys(use.object.platform, use.object.handle, use.object.key)
    return mention_keys(use.entry.platform, use.subject.key.rpartition(":")[2], None)


class PostsRead:
    """No mention means none only once some post of that platform has been read. Until then it is unknown."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._first: dict[str, list[Link]] = {}

    async def mentions(self, view: AsOf, platform: str | None, count: int) -> int | None:
        if count or not platform:
            return count
        if platform not in self._first:
            where = {"platform": platform, "type": "content"}
            self._first[platform] = await self._store.find(LINKS, where, ["linked_at"], _FIRST_POSTS)
        links = map(view.link, self._first[platform])
        return 0 if any(link and link.status is Status.OK for link in links) else None
