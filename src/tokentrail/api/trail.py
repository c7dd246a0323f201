"""`tokentrail.open`: a store, asked with plain calls."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from tokentrail.api.check import recorded_mint
from tokentrail.api.loop import LoopThread
from tokentrail.app import open_store
from tokentrail.index.as_of import Basis
from tokentrail.query.answers import Card, Found, Who
from tokentrail.query.pasted_text import resolve, resolve_search, resolve_subject
from tokentrail.query.queries import Bound, Duration, Horizons, Moment, Queries
from tokentrail.query.trace.trace_answer import Trace
from tokentrail.settings import Settings, load_settings

if TYPE_CHECKING:
    from tokentrail.query.features.feature_table import Features
    from tokentrail.recording.backfill import Summary
    from tokentrail.report.case import CaseSummary

Path = str | os.PathLike[str]
P = ParamSpec("P")
T = TypeVar("T")


def open(db: Path | None = None, *, create: bool = False, **settings: Any) -> Trail:
    """Opens a SQLite file or a mongodb:// URL. Any setting can be given by name.

    A store that does not exist is made by the first `record`, or at once with `create`.
    """
    return Trail(load_settings(db=db, **settings), create=create)


def _blocking(
    query: Callable[Concatenate[Queries, P], Coroutine[Any, Any, T]], doc: str
) -> Callable[Concatenate[Trail, P], T]:
    """A method of `Trail` with the arguments and answer of this query."""

    @wraps(query, assigned=("__name__", "__annotations__"))
    def call(self: Trail, /, *arguments: P.args, **options: P.kwargs) -> T:
        return self._loop.run(query(self._open(), *arguments, **options))

    call.__doc__ = doc
    return call


class Trail:
    """An open store. Its calls are plain, and work in a notebook too.

    `as_of` is a datetime or text, in UTC unless it says otherwise. The `known` basis uses only what the
    store held then, and `reconstructed` adds what was public then. Answers have the fields of `--json`, as
    attributes or by `["name"]`, and `to_dict()` gives them all.
    """

    def __init__(self, settings: Settings, *, create: bool = False) -> None:
        self._settings = settings
        self._loop = LoopThread()
        self._stack = AsyncExitStack()
        self._queries: Queries | None = None
        if create:
            try:
                self._open(create=True)
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the store. Leaving a `with` block does the same."""
        if not self._loop.closed:
            self._loop.run(self._stack.aclose())
            self._loop.close()

    def token(self, mint: str, *, as_of: Moment = None, basis: Basis = "reconstructed") -> Card:
        """A token's card, by its mint, curve or link in a terminal. It asks only the store.

        Raises an InputError, which is also a LookupError, if the token is not recorded.
        """
        queries = self._open()

        async def read() -> Card:
            return await queries.token(await resolve(self._store, mint), as_of=as_of, basis=basis)

        return self._loop.run(read())

    def check(self, text: str) -> Card:
        """The card of a pasted mint, pool or terminal's link. A token that is missing is recorded first."""
        queries = self._open(create=True)
        mint = self._loop.run(recorded_mint(self._settings, self._store, text))
        return self._loop.run(queries.token(mint))

    def who(
        self,
        query: str,
        limit: int | None = None,
        offset: int = 0,
        *,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
    ) -> Who:
        """The tokens that use a link, @handle, domain, wallet, tracking id or image hash, first to last."""
        return self._loop.run(
            self._open().who(resolve_subject(query), limit, offset, as_of=as_of, basis=basis)
        )

    trace = _blocking(
        Queries.trace,
        "The tokens within `depth` steps of a token or of anything that `who` takes, and what they share.",
    )

    def write_trace(self, seed: str, path: Path, **options: Any) -> Trace:
        """Does what `trace` does, and writes the trace to a .graphml, .csv or .json file."""
        from tokentrail.report.graph_files import write_trace

        write_trace(trace := self.trace(seed, **options), os.fspath(path))
        return trace

    def write_evidence(self, seed: str, path: Path, **options: Any) -> CaseSummary:
        """A ZIP file with a trace's report, rows and captures. `options` are those of `trace`."""
        from tokentrail.net.evidence_archive import EvidenceArchive
        from tokentrail.report.case import write_case

        archive = EvidenceArchive.of(self._settings)
        return self._loop.run(write_case(self._open(), archive, seed, os.fspath(path), **options))

    top = _blocking(
        Queries.top,
        "The posts, accounts, venues and sites that most tokens used in a `period`, such as `24h`.",
    )
    tokens = _blocking(
        Queries.tokens,
        """A page of tokens, newest first, each with its findings.

        `where` is a filter over the feature columns, as they stand or as they stood `at` after launch.
        With `since`, the page holds the tokens that were recorded or linked after that time, and has no cursor.
        """,
    )

    def search(
        self,
        text: str,
        limit: int = 20,
        *,
        offset: int = 0,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
    ) -> Found:
        """The `tokens` with a ticker or name, oldest first, and their `total`. `hits` adds links and handles."""
        queries = self._open()
        text = self._loop.run(resolve_search(self._store, text))
        return self._loop.run(queries.search(text, limit, offset=offset, as_of=as_of, basis=basis))

    def features(
        self,
        at: Horizons = "60s",
        *,
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
    ) -> Any:
        """An Arrow table, one row for each token as of its launch plus `at`, or for each of several.

        `where` keeps the rows that match. `since` and `until` bound launches, by a time or as in `24h`.
        """
        import pyarrow as pa

        features = self._open().features(at, where=where, since=since, until=until, as_of=as_of, basis=basis)
        table = pa.Table.from_batches(self._loop.iterate(features.batches()), features.schema)
        _note(features, _warn)
        return table

    def write_features(
        self,
        path: Path | None,
        at: Horizons = "60s",
        *,
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
        progress: Callable[[int], None] | None = None,
        note: Callable[[str], None] | None = None,
    ) -> int:
        """Streams the feature table to a file in the format of its extension, and returns the number of
        rows.
        """
        features = self._open().features(at, where=where, since=since, until=until, as_of=as_of, basis=basis)
        count = _write(self._loop.iterate(features.batches()), path, progress, features.schema)
        _note(features, note or _warn)
        return count

    def token_features(
        self, mint: str, at: Duration | None = "60s", *, as_of: Moment = None, basis: Basis = "reconstructed"
    ) -> dict[str, Any]:
        """One token's row of the feature table. With `at=None` the row describes the present."""
        queries = self._open()
        mint = self._loop.run(resolve(self._store, mint))
        return self._loop.run(queries.token_features(mint, at, as_of=as_of, basis=basis))

    backtest = _blocking(
        Queries.backtest,
        "How often the tokens that matched `where`, `at` after launch, graduated within 24 hours, beside the rest.",
    )

    def outcomes(self, *, as_of: Moment = None, basis: Basis = "reconstructed") -> Any:
        """An Arrow table of labels, one row for each token: graduation, peak, and market cap at fixed ages."""
        import pyarrow as pa

        batches, schema = self._outcomes(as_of, basis)
        return pa.Table.from_batches(batches, schema)

    def write_outcomes(
        self,
        path: Path | None,
        *,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
        progress: Callable[[int], None] | None = None,
    ) -> int:
        """Streams the outcome table to a file in the format of its extension, and returns the number of
        rows.
        """
        batches, schema = self._outcomes(as_of, basis)
        return _write(batches, path, progress, schema)

    def _outcomes(self, as_of: Moment, basis: Basis) -> tuple[Iterator[Any], Any]:
        from tokentrail.query.features.outcome_table import SCHEMA

        return self._loop.iterate(self._open().outcomes(as_of=as_of, basis=basis)), SCHEMA

    def export(
        self, collection: str, *, as_of: Moment = None, basis: Basis = "reconstructed"
    ) -> Iterator[dict[str, Any]]:
        """A collection's rows, streamed."""
        batches = self._loop.iterate(self._open().export(collection, as_of=as_of, basis=basis))
        return (row for batch in batches for row in batch)

    def write_export(
        self,
        collection: str,
        path: Path | None,
        *,
        as_of: Moment = None,
        basis: Basis = "reconstructed",
        progress: Callable[[int], None] | None = None,
    ) -> int:
        """Writes a collection to a file in the format of its extension, or with no path to standard output."""
        batches = self._loop.iterate(self._open().export(collection, as_of=as_of, basis=basis))
        return _write(batches, path, progress)

    def record(
        self,
        mints: str | Iterable[str] = (),
        *,
        file: Path | None = None,
        launch_links: bool = False,
        columns: Mapping[str, str | Iterable[str]] | None = None,
        dry_run: bool = False,
    ) -> Summary:
        """Records mints, the tokens of a file, or both, with this trail's settings. See `tokentrail.record`."""
        from tokentrail.api.recording import record_with

        return self._loop.run(
            record_with(
                self._settings, mints, file, launch_links=launch_links, columns=columns, dry_run=dry_run
            )
        )

    def _open(self, *, create: bool = False) -> Queries:
        async def opened() -> Queries:
            self._store = await self._stack.enter_async_context(open_store(self._settings, create=create))
            return Queries(self._store)

        if self._queries is None:
            self._queries = self._loop.run(opened())
        return self._queries


def _write(
    batches: Iterator[Any], path: Path | None, progress: Callable[[int], None] | None, schema: Any = None
) -> int:
    from tokentrail.files.table_writer import write_rows

    def watched() -> Iterator[Any]:
        done = 0
        for batch in batches:
            yield batch
            done += len(batch)
            if progress:
                progress(done)

    return write_rows(watched(), None if path is None else os.fspath(path), schema)


def _note(features: Features, tell: Callable[[str], None]) -> None:
    if note := features.note():
        tell(note)


def _warn(text: str) -> None:
    warnings.warn(text, stacklevel=4)
