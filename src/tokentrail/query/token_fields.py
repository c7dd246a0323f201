"""Reads a few fields of many tokens, which takes a fraction of the time that their whole rows take."""

from collections.abc import Collection
from functools import cache

from tokentrail.index.as_of import AsOf
from tokentrail.model.tokens import Token
from tokentrail.store.base import Store
from tokentrail.store.query import Table
from tokentrail.store.tables import TOKENS


async def read_tokens(
    store: Store, view: AsOf, mints: Collection[str], fields: tuple[str, ...]
) -> dict[str, Token]:
    """Stored rows with only these fields, and with what the view needs to tell their past values."""
    return await store.get_many(_tokens_with(fields, past=view.at is not None), mints)


@cache
def _tokens_with(fields: tuple[str, ...], *, past: bool) -> Table[Token]:
    kept = {"mint", *fields, *(("launched_at", "recorded_at", "revisions") if past else ())}
    return TOKENS.without(*(name for name in Token.__struct_fields__ if name not in kept))
