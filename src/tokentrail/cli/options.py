"""Options and plumbing that commands share."""

import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

import click

from tokentrail.cli.logs import PlainLines, log_to

T = TypeVar("T")

db = click.option("--db", metavar="PATH|URL", help="A SQLite file or a mongodb://host/database URL.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
as_of = click.option("--as-of", metavar="TIME", help="Answer as of this time (UTC unless it says otherwise).")
since = click.option(
    "--since", metavar="TIME", help="Only tokens launched from this time on, or in the last 24h, 7d..."
)
until = click.option(
    "--until", metavar="TIME", help="Only tokens launched before this time, or this long ago."
)
basis = click.option(
    "--basis",
    type=click.Choice(["reconstructed", "known"]),
    default="reconstructed",
    show_default=True,
    help="known: only what this store held by then. reconstructed: also what was public by then.",
)
allow_private = click.option(
    "--allow-private", is_flag=True, default=None, help="Admit private addresses. For tests and benchmarks."
)
archive = click.option("--archive", metavar="DIR", help="Keep every reply in this folder, as WARC.")
replay = click.option(
    "--replay",
    metavar="WARC",
    multiple=True,
    callback=lambda ctx, param, paths: list(paths) or None,
    help="Answer every request from this WARC file or folder, and never touch the network.",
)


def run(work: Coroutine[Any, Any, T]) -> T:
    import uvloop

    if not logging.root.handlers:
        log_to(logging.StreamHandler(), PlainLines())
    return uvloop.run(work)
