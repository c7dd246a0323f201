import gc
import sys

import click

from tokentrail.api.recording import record_with
from tokentrail.cli import file_options, options
from tokentrail.cli.progress_bar import progress_bar
from tokentrail.cli.summary import print_summary, print_troubles
from tokentrail.cli.terminal import print_json
from tokentrail.settings import load_settings


@click.command("record")
@click.argument("mints", nargs=-1, metavar="[MINT]...")
@click.option(
    "--from",
    "file",
    metavar="FILE",
    help="JSON Lines, JSON, CSV, Parquet, xlsx or a list of mints; - for stdin.",
)
@click.option(
    "--offline", is_flag=True, default=None, help="Store and route only. A later run reads the links."
)
@click.option(
    "--launch-links", is_flag=True, help="The file's links are those of launch, not of a later snapshot."
)
@file_options.columns
@file_options.dry_run
@options.replay
@options.archive
@options.allow_private
@options.db
@options.as_json
def command(
    mints: tuple[str, ...],
    file: str | None,
    launch_links: bool,
    columns: dict[str, list[str]],
    dry_run: bool,
    as_json: bool,
    **flags: object,
) -> None:
    """Record tokens and read what they link to. Running it again finishes what is left.

    It stores every token first, then reads the links, then fingerprints the images. A mint that no source
    knows yet is kept, and `run` tries it again.
    """
    if not mints and not file:
        raise click.UsageError("Give one or more mints, or --from FILE.")
    settings = load_settings(**flags)
    _tune_memory()
    with progress_bar() as progress:
        summary = options.run(
            record_with(
                settings,
                mints,
                file,
                launch_links=launch_links,
                columns=columns,
                dry_run=dry_run,
                progress=progress,
            )
        )
    if dry_run:
        file_options.end_dry_run(summary, as_json)
    if not as_json:
        file_options.print_layout(summary.layout, err=True)
    (print_json if as_json else print_summary)(summary)
    print_troubles(summary)
    if summary.rejected or (summary.waiting and not settings.offline):
        sys.exit(1)


def _tune_memory() -> None:
    # Rows are made by the million and hold no cycles, so the collector's default pace is wasted on them.
    gc.set_threshold(100_000)
    # glibc keeps up to twice the largest block freed so far (mallopt(3)). Without one of this size, it hands
    # each page's buffers back to the kernel and faults them in again for the next.
    bytes(16 * 1024 * 1024)
