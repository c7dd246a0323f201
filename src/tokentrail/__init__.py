"""Records what every Solana token links to, at first sight, and answers who used it first."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tokentrail.model.errors import InputError, StoreError, TokentrailError, UsageError
from tokentrail.model.version import __version__

if TYPE_CHECKING:
    from tokentrail.api.recording import record
    from tokentrail.api.trail import Trail, open
    from tokentrail.extract.page_reader import Page, read_page
    from tokentrail.extract.patterns import Pattern
    from tokentrail.model.claim import Claim, Ownership
    from tokentrail.model.route import Route, Unparseable
    from tokentrail.model.status import Status
    from tokentrail.model.token_input import BadRow, FileLayout
    from tokentrail.platforms.routing import route
    from tokentrail.query.answers import (
        Brief,
        Card,
        ChangeView,
        Coverage,
        Demand,
        EntryView,
        Finding,
        First,
        FirstLook,
        Found,
        Gap,
        Hit,
        Holder,
        LinkView,
        Listed,
        ListedAuthor,
        ListedPost,
        Listing,
        MarketPoint,
        Match,
        MetricRank,
        OutcomeView,
        Point,
        Post,
        ProviderFact,
        Related,
        Reuse,
        Series,
        Top,
        TopRow,
        TrackRecord,
        User,
        Who,
    )
    from tokentrail.query.features.backtest import Backtest, LeftOut, Peaks, Sample, Week
    from tokentrail.query.trace.trace_answer import (
        Trace,
        TraceEdge,
        TraceEvent,
        TraceOutcomes,
        TraceSubject,
        TraceToken,
    )
    from tokentrail.recording.backfill import Summary
    from tokentrail.report.case import CaseSummary

__all__ = [
    "Backtest",
    "BadRow",
    "Brief",
    "Card",
    "CaseSummary",
    "ChangeView",
    "Claim",
    "Coverage",
    "Demand",
    "EntryView",
    "FileLayout",
    "Finding",
    "First",
    "FirstLook",
    "Found",
    "Gap",
    "Hit",
    "Holder",
    "InputError",
    "LeftOut",
    "LinkView",
    "Listed",
    "ListedAuthor",
    "ListedPost",
    "Listing",
    "MarketPoint",
    "Match",
    "MetricRank",
    "OutcomeView",
    "Ownership",
    "Page",
    "Pattern",
    "Peaks",
    "Point",
    "Post",
    "ProviderFact",
    "Related",
    "Reuse",
    "Route",
    "Sample",
    "Series",
    "Status",
    "StoreError",
    "Summary",
    "TokentrailError",
    "Top",
    "TopRow",
    "Trace",
    "TraceEdge",
    "TraceEvent",
    "TraceOutcomes",
    "TraceSubject",
    "TraceToken",
    "TrackRecord",
    "Trail",
    "Unparseable",
    "UsageError",
    "User",
    "Week",
    "Who",
    "__version__",
    "open",
    "read_page",
    "record",
    "route",
]

# Loaded on first use, so that no caller pays for the parts that it leaves alone. The rest are in query.answers.
_HOMES = {
    "api.recording": ("record",),
    "api.trail": ("Trail", "open"),
    "extract.patterns": ("Pattern",),
    "extract.page_reader": ("Page", "read_page"),
    "model.claim": ("Claim", "Ownership"),
    "model.route": ("Route", "Unparseable"),
    "model.status": ("Status",),
    "model.token_input": ("BadRow", "FileLayout"),
    "platforms.routing": ("route",),
    "query.features.backtest": ("Backtest", "LeftOut", "Peaks", "Sample", "Week"),
    "query.trace.trace_answer": (
        "Trace",
        "TraceEdge",
        "TraceEvent",
        "TraceOutcomes",
        "TraceSubject",
        "TraceToken",
    ),
    "recording.backfill": ("Summary",),
    "report.case": ("CaseSummary",),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'tokentrail' has no attribute {name!r}")
    home = next((module for module, names in _HOMES.items() if name in names), "query.answers")
    value = globals()[name] = getattr(import_module(f"tokentrail.{home}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
