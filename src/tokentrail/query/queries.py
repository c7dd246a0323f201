"""Every question that can be put to a store, as of any time, on either basis."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, get_args

from tokentrail.index.as_of import AsOf, Basis
from tokentrail.index.key_counts import EVERY_RANK
from tokentrail.model.errors import InputError, UnknownTokenError, UsageError
from tokentrail.model.times import EPOCH, Clock, now, parse_duration, to_ms
from tokentrail.model.uses import NEVER
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.query.answers import Card, Found, Listing, Top, Who
from tokentrail.query.card import read_card
from tokentrail.query.lists.token_list import Filter, read_listing, read_touched
from tokentrail.query.loaders.row_views import notes_if_empty
from tokentrail.query.search import read_found
from tokentrail.query.signals.metric_ranks import Ranks
from tokentrail.query.subject_lookup import Lookup
from tokentrail.query.trace.trace_answer import DEPTH, LIMIT, MOST_DEPTH, MOST_TOKENS, Trace
from tokentrail.query.who import read_who
from tokentrail.store.base import Store

if TYPE_CHECKING:
    from tokentrail.query.features.backtest import Backtest
    from tokentrail.query.features.feature_table import Features

Moment = datetime | str | None
"""A time without a zone is UTC."""
Duration = timedelta | str
Bound = Moment | timedelta
"""A time, or how long ago, such as `24h`."""
Horizons = Duration | Sequence[Duration] | None
"""One or several, such as `30s,5m`. None or `now` is the present, however old each token is."""

_DAY = timedelta(days=1)
_MOST_ROWS = 1000
"""Limit: the rows that one call of `top`, `tokens` or `search` may ask for. More are refused."""
_LARGEST = 2**31
_MOST_HORIZONS = 20
"""Limit: the horizons in one feature table. More are refused."""


class Queries:
    """Raises UsageError for a bad argument, InputError for a query that names nothing, and
    UnknownTokenError for a mint that the store does not hold."""

    def __init__(self, store: Store, clock: Clock = now) -> None:
        self._store, self._clock = store.batched(), clock
        self._ranks = Ranks(self._store, clock)

    async def token(self, mint: str, *, as_of: Moment = None, basis: Basis = "reconstructed") -> Card:
        view, at = self._view(as_of, basis)
        mint = _text("a mint", mint).strip().encode(errors="replace").decode()
        return await read_card(self._store, self._ranks, view, mint, at, basis)

    async def who(
        self,
        query: str,
        limit: int | None = None,
        offset: int = 0,
        *,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
    ) -> Who:
        """Takes a link, @handle, domain, wallet, tracking id, image hash, object key or any answer's `subject`."""
        view, at = self._view(as_of, basis)
        limit = None if limit is None else _count("limit", limit, 1, _LARGEST)
        offset = _count("offset", offset, 0, _LARGEST)
        named = await Lookup(self._store, view).named(_text("a query", query), part_of_domain=True)
        return await read_who(self._store, view, named, limit, offset, at, basis)

    async def trace(
        self,
        seed: str,
        depth: int = DEPTH,
        limit: int = LIMIT,
        *,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
    ) -> Trace:
        """From a token or anything that `who` takes, to at most `limit` tokens within `depth` steps."""
        from tokentrail.query.trace.tracer import read_trace

        view, at = self._view(as_of, basis)
        depth, limit = _count("depth", depth, 0, MOST_DEPTH), _count("limit", limit, 1, MOST_TOKENS)
        return await read_trace(self._store, view, _text("a seed", seed), depth, limit, at, basis)

    async def top(
        self,
        period: Duration | None = None,
        kind: str | None = None,
        limit: int = 10,
        *,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
    ) -> Top:
        """`limit` rows of one kind, or of each. The period, such as "24h" or "all", ends at `as_of`.

        Without one it is a day, or all time if that day had no reuse.
        """
        from tokentrail.query.top import KINDS, read_top

        view, at = self._view(as_of, basis)
        limit = _count("limit", limit, 1, _MOST_ROWS)
        kinds = [each for each in KINDS if kind in (None, each)]
        if not kinds:
            raise UsageError(f"kind must be one of {', '.join(KINDS)}")
        length = None if period == "all" else _duration(period or _DAY)
        since = at - min(length, at - EPOCH) if length is not None else None
        within = (to_ms(since) + 1, to_ms(at) + 1) if since else None
        rows = await read_top(self._store, view, within, kinds, limit)
        if period is None and not rows:
            since, rows = None, await read_top(self._store, view, None, kinds, limit)
        return Top(since=since, until=at, rows=rows, as_of=at, basis=basis, notes=notes_if_empty(view, rows))

    async def count_period(
        self, query: str, since: str, until: str, *, as_of: Moment = None, basis: Basis = "reconstructed"
    ) -> tuple[int, int]:
        """How many of the tokens that `who` lists came before a period of `top`, and how many in it."""
        from tokentrail.query.top import count_period

        view, at = self._view(as_of, basis)
        start, end = (to_ms(_moment(each) or at) + 1 for each in (since, until))
        if start > end:
            raise UsageError("since must be before until")
        return await count_period(
            self._store, view, await Lookup(self._store, view).named(query), (start, end)
        )

    async def tokens(
        self,
        limit: int = 50,
        cursor: str | None = None,
        *,
        platform: str | None = None,
        findings: Collection[str] = (),
        where: str | None = None,
        at: Duration | None = None,
        since: Moment = None,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
    ) -> Listing:
        """Newest first. `findings` keeps tokens that have each of those codes, such as `first_on_post`,
        `recycled_account` or `borrowed_site`. `where` keeps those whose features match, as they stand or, with
        `at`, as they stood that long after launch.

        With `since`, it gives the tokens that were recorded or linked after then, the latest first, and no
        cursor. A write lands a little after the time that it bears, so a poller overlaps by a few seconds.
        """
        view, moment = self._view(as_of, basis)
        limit = _count("limit", limit, 1, _MOST_ROWS)
        if platform and platform not in PLATFORMS:
            raise UsageError(f"platform must be one of {', '.join(PLATFORMS)}")
        matching = None
        if where is not None:
            from tokentrail.query.features.expression import Expression

            matching = self.features(
                at, where=where, as_of=as_of, basis=basis, only=Expression(where).columns
            )
        wanted = Filter(platform, [findings] if isinstance(findings, str) else findings, matching)
        if after := _moment(since):
            tokens, cursor = await read_touched(self._store, view, wanted, limit, after), None
        else:
            tokens, cursor = await read_listing(self._store, view, wanted, limit, cursor)
        return Listing(tokens=tokens, cursor=cursor, as_of=moment, basis=basis)

    async def search(
        self,
        text: str,
        limit: int = 20,
        *,
        offset: int = 0,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
    ) -> Found:
        """The tokens with this whole ticker or name, oldest first, and whatever else the text names."""
        view, at = self._view(as_of, basis)
        limit = _count("limit", limit, 1, _MOST_ROWS)
        offset = _count("offset", offset, 0, _LARGEST)
        return await read_found(self._store, view, _text("a search", text), limit, offset, at, basis)

    def features(
        self,
        at: Horizons = "60s",
        *,
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
        only: Collection[str] | None = None,
    ) -> "Features":
        """The table of the tokens launched from `since` and before `until`, each as of its launch plus `at`."""
        from tokentrail.query.features.expression import Expression
        from tokentrail.query.features.feature_table import Features

        view, latest = self._view(as_of, basis)
        first, last = _bound(since, latest), _bound(until, latest)
        if first and last and first >= last:
            raise UsageError("since must be before until")
        launched = to_ms(first) if first else EVERY_RANK[0], to_ms(last) if last else NEVER
        return Features(
            self._store,
            self._ranks,
            horizon=_horizons(at),
            basis=basis,
            view=view,
            launched=launched if first or last else EVERY_RANK,
            until=min(latest, view.asked_at or latest),  # A time in the future makes no token older.
            where=None if where is None else Expression(where),
            only=only,
        )

    async def token_features(
        self, mint: str, at: Duration | None = "60s", *, as_of: Moment = None, basis: Basis = "reconstructed"
    ) -> dict[str, Any]:
        """The token's row of that table."""
        rows: list[dict[str, Any]] = (
            await self.features(at, as_of=as_of, basis=basis).of([mint])
        ).to_pylist()
        if not rows:
            raise UnknownTokenError(f"{mint:.60} is not in this store{' at that time' if as_of else ''}")
        if len(rows) > 1:
            raise UsageError("one token's features take one horizon")
        return rows[0]

    async def backtest(
        self,
        where: str,
        at: Duration = "60s",
        *,
        since: Bound = None,
        until: Bound = None,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
        progress: Callable[[int], None] | None = None,
    ) -> "Backtest":
        from tokentrail.query.features.backtest import WINDOW, run_backtest
        from tokentrail.query.features.expression import Expression

        expression, horizon = Expression(where), _duration(at)
        if horizon >= WINDOW:
            raise UsageError("the horizon must be under 24h, since the rate is of graduation within 24 hours")
        view, latest = self._view(as_of, basis)
        features = self.features(
            horizon, since=since, until=until, as_of=as_of, basis=basis, only=expression.columns
        )
        return await run_backtest(
            self._store,
            view,
            features,
            expression,
            horizon=horizon,
            at=latest,
            basis=basis,
            progress=progress,
        )

    def outcomes(self, *, as_of: Moment = None, basis: Basis = "reconstructed") -> AsyncIterator[Any]:
        """Arrow record batches of labels, one row for each token."""
        from tokentrail.query.features.outcome_table import outcome_batches

        return outcome_batches(self._store, self._view(as_of, basis)[0])

    def export(
        self, collection: str, *, as_of: Moment = None, basis: Basis = "reconstructed"
    ) -> AsyncIterator[list[dict[str, Any]]]:
        from tokentrail.query.exports import check_collection, read_collection

        check_collection(collection)
        return read_collection(self._store, self._view(as_of, basis)[0], collection)

    def _view(self, as_of: Moment, basis: Basis) -> tuple[AsOf, datetime]:
        """The view, and the time that the answer names."""
        if basis not in get_args(Basis):
            raise UsageError("basis must be reconstructed or known")
        at = _moment(as_of)
        view = AsOf(at, basis, self._clock()) if at else AsOf(asked_at=self._clock())
        return view, view.moment


def _moment(value: Moment) -> datetime | None:
    if value is None or value == "":
        return None
    from tokentrail.files.time_parser import parse_time

    try:
        moment = parse_time(value)
    except InputError as fault:
        raise UsageError(str(fault)) from None
    if not 1970 < moment.year < 9000:
        raise UsageError(f"{moment.date()} is out of range")
    return moment


def _bound(value: Bound, latest: datetime) -> datetime | None:
    if value is None or value == "":
        return None
    from tokentrail.files.time_parser import parse_bound

    if isinstance(value, timedelta):
        return latest - min(_duration(value), latest - EPOCH)
    try:
        return parse_bound(value, latest)
    except InputError as fault:
        raise UsageError(str(fault)) from None


def _horizons(at: Horizons) -> list[timedelta] | None:
    given = list(at) if isinstance(at, Sequence) and not isinstance(at, str) else [at]
    if given in ([None], ["now"]):
        return None
    parts = [
        part for each in given for part in ([each] if isinstance(each, timedelta) else str(each).split(","))
    ]
    horizons = sorted(set(map(_duration, parts)))
    if not 1 <= len(horizons) <= _MOST_HORIZONS:
        raise UsageError(f"give from 1 to {_MOST_HORIZONS} horizons")
    return horizons


def _duration(value: Duration) -> timedelta:
    length = value if isinstance(value, timedelta) else parse_duration(str(value))
    if length < timedelta(0):
        raise UsageError("a duration cannot be negative")
    return length


def _count(name: str, value: int, least: int, most: int) -> int:
    """A data frame gives NumPy's integers, which no store takes."""
    if not least <= value <= most:
        raise UsageError(f"{name} must be from {least} to {most:,}")
    return int(value)


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {value!r:.40}")
    return value
