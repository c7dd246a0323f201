"""Makes the index again from the graph, in place: answers stay whole while it runs, and a kill loses nothing."""

from contextlib import nullcontext

from tokentrail.index.counts import FEWEST_ROWS, sum_uses
from tokentrail.index.indexer import Indexer
from tokentrail.index.keys import ALL_TOKENS, key_hash
from tokentrail.index.totals import sum_totals
from tokentrail.model.progress import DISPLAY
from tokentrail.model.uses import IndexState
from tokentrail.store.base import Store
from tokentrail.store.query import Delete, Range, Upsert
from tokentrail.store.tables import INDEX_STATE, TOKENS, TOTALS, USE_COUNTS, USES

INDEX_VERSION = 1
"""Raise it when `index.uses` changes what it makes of a token. Each store is then indexed again when opened."""
_AT_ONCE = 5000
_KEYS_AT_ONCE = 50


async def build_if_missing(store: Store, indexer: Indexer) -> None:
    state = await store.get(INDEX_STATE, INDEX_VERSION)
    if state is None or state.built_to is not None:
        await _build(store, indexer, (state and state.built_to) or "", resumable=True)


async def reindex(store: Store) -> int:
    """Gives the number of tokens."""
    indexer = store.follower
    assert isinstance(indexer, Indexer)
    async for uses in store.scan(USES, {"key": key_hash(ALL_TOKENS)}, batch=_AT_ONCE):
        mints = {use.mint for use in uses}
        if gone := mints.difference(await store.get_many(TOKENS, mints)):
            await indexer.refresh(gone)
    await store.write([Delete(USE_COUNTS, {}), Delete(TOTALS, {})])
    return await _build(store, indexer, "", resumable=False)


async def _build(store: Store, indexer: Indexer, after: str, *, resumable: bool) -> int:
    total = await store.count(TOKENS, {})
    done = total - await store.count(TOKENS, {"mint": Range(gt=after)})
    with DISPLAY.get()() if total else nullcontext(lambda *_: None) as progress:
        while batch := await store.values(TOKENS, ["mint"], {"mint": Range(gt=after)}, ["mint"], _AT_ONCE):
            progress("Indexing", done, total)
            await indexer.refresh({mint for (mint,) in batch})
            (after,), done = batch[-1], done + len(batch)
            if resumable:
                await _save_progress(store, after)
        most_used = await store.tally(USES, ["key"], {}, limit=total // 2)
        keys = [key for key, count in most_used if count >= FEWEST_ROWS]
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            progress("Counting", start, len(keys))
            await sum_uses(store, keys[start : start + _KEYS_AT_ONCE])
        await sum_totals(store)
    await _save_progress(store, None)
    return done


async def _save_progress(store: Store, after: str | None) -> None:
    older = Delete(INDEX_STATE, {"version": Range(lt=INDEX_VERSION)})
    await store.write([older, Upsert(INDEX_STATE, IndexState(version=INDEX_VERSION, built_to=after))])
