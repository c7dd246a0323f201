"""`check`, for the command line and for programs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tokentrail.app import App, open_app
from tokentrail.recording.checker import Checker
from tokentrail.settings import Settings

if TYPE_CHECKING:
    from tokentrail.query.answers import Card


def checker_of(app: App) -> Checker:
    online = app.online
    return Checker(app.recorder, online.http if online else None, online.images if online else None)


async def check_with(settings: Settings, text: str) -> Card:
    """The card of the token that the text names, which is recorded first if it is missing."""
    from tokentrail.query.queries import Queries  # `record` loads this module too, and asks nothing.

    async with open_app(settings) as app:
        checker = checker_of(app)
        mint = await checker.resolve(text)
        await checker.record(mint)
        return await Queries(app.context.store).token(mint)
