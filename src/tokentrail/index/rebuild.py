"""Makes the index from the graph: in bulk for a store that lacks it, and in place for `reindex`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, nullcontext

from tokentrail.index.indexer import Indexer, by_token
from tokentrail.index.key_counts import FEWEST_ROWS, sum_uses
from tokentrail.index.keys import ALL_TOKENS, key_hash
from tokentrail.index.token_uses import uses_of
from tokentrail.index.totals import sum_totals
from tokentrail.model.progress import DISPLAY, Progress
from tokentrail.model.uses import IndexState, Use
from tokentrail.store.base import Store
from tokentrail.store.query import Delete, OneOf, Range, Upsert
from tokentrail.store.tables import ENTRIES, INDEX_STATE, LEADERS, LINKS, TOKENS, TOTALS, USE_COUNTS, USES

INDEX_VERSION = 3
"""Raise it when the index's tables change, or what `index.token_uses` makes of a token. Each store is then
indexed again when opened."""
_AT_ONCE = 2000
_KEYS_AT_ONCE = 50
_TOKENS = TOKENS.without("description")
_ENTRIES = ENTRIES.without("raw", "target_at", "last_attempt_at", "due_at", "tried_at")
_LINKS = LINKS.without("metrics")


async def build_if_missing(store: Store) -> None:
    """A state of another version beside ours shows that an older release has indexed the store its own way."""
    whole = IndexState(version=INDEX_VERSION, built_to=None)
    if (states := await store.find(INDEX_STATE, {})) == [whole]:
        return
    total = await store.count(TOKENS, {})
    with _display(total) as progress:
        loaded = IndexState(version=INDEX_VERSION, built_to="uses" if total else None)
        await store.load_index(_all_uses(store, total, progress), loaded, progress)
        if total or states:
            await _sum(store, total, progress)
            await store.write([Upsert(INDEX_STATE, whole)])


async def reindex(store: Store) -> int:
    """Gives the number of tokens. Answers stay whole while it runs, and other processes go on writing."""
    indexer = store.follower
    assert isinstance(indexer, Indexer)
    async for uses in store.scan(USES, {"key": key_hash(ALL_TOKENS)}, batch=_AT_ONCE):
        mints = {use.mint for use in uses}
        if gone := mints.difference(await store.get_many(TOKENS, mints)):
            await indexer.refresh(gone)
    await store.write([Delete(USE_COUNTS, {}), Delete(LEADERS, {}), Delete(TOTALS, {})])
    total, done, after = await store.count(TOKENS, {}), 0, ""
    with _display(total) as progress:
        while batch := await store.values(TOKENS, ["mint"], {"mint": Range(gt=after)}, ["mint"], _AT_ONCE):
            progress("Indexing", done, total)
            await indexer.refresh({mint for (mint,) in batch})
            (after,), done = batch[-1], done + len(batch)
        await _sum(store, total, progress)
    return done


def _display(tokens: int) -> AbstractContextManager[Progress]:
    return DISPLAY.get()() if tokens else nullcontext(lambda *_: None)


async def _all_uses(store: Store, total: int, progress: Progress) -> AsyncIterator[list[Use]]:
    """In the order of recording, in which tokens' rows lie together on disk."""
    done = 0
    async for tokens in store.scan(_TOKENS, {}, ["recorded_at"], _AT_ONCE):
        progress("Indexing", done, total)
        where = {"mint": OneOf([token.mint for token in tokens])}
        entries, links = await asyncio.gather(store.find(_ENTRIES, where), store.find(_LINKS, where))
        rows = await by_token(store, tokens, entries, links)
        yield [use for each in rows.values() for use in uses_of(each)]
        done += len(tokens)


async def _sum(store: Store, total: int, progress: Progress) -> None:
    most_used = await store.tally(USES, ["key"], {}, limit=total // 2)
    keys = [key for key, count in most_used if count >= FEWEST_ROWS]
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        progress("Counting", start, len(keys))
        await sum_uses(store, keys[start : start + _KEYS_AT_ONCE])
    await sum_totals(store)
