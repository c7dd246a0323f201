"""`check`, for the command line and for programs."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from tokentrail.app import App, open_app
from tokentrail.model.errors import UnknownTokenError
from tokentrail.query.pasted_text import resolve
from tokentrail.settings import Settings
from tokentrail.store.base import Store
from tokentrail.store.tables import TOKENS

if TYPE_CHECKING:
    from tokentrail.recording.checker import Checker


def checker_of(app: App) -> Checker:
    from tokentrail.recording.checker import Checker

    online = app.online
    return Checker(app.recorder, online.http if online else None, online.images if online else None)


async def recorded_mint(settings: Settings, store: Store, text: str) -> str:
    """The mint that the text names. The token is recorded first if it is missing."""
    # The store is asked first, since starting a recorder takes longer than a card.
    with suppress(UnknownTokenError):
        token = await store.get(TOKENS, await resolve(store, text))
        if token and token.recorded:
            return token.mint
    async with open_app(settings) as app:
        checker = checker_of(app)
        mint = await checker.resolve(text)
        await checker.record(mint)
        return mint
