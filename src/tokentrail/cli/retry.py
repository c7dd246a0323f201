import sys

import click

from tokentrail.app import open_app
from tokentrail.cli import options
from tokentrail.cli.terminal import print_json
from tokentrail.model.status import Status
from tokentrail.model.times import parse_duration
from tokentrail.ops.retry import MOST_WHILE_PAID, RetryOutcome, RetryRequest, retry
from tokentrail.settings import Settings, load_settings

_REOPENED = [status.value for status in Status if status is not Status.OK]


@click.command("retry")
@click.argument("mints", nargs=-1, metavar="[MINT]...")
@click.option(
    "--reopen", multiple=True, metavar="STATUS", help=f"In place of the usual ones: {', '.join(_REOPENED)}."
)
@click.option("--min-interval", default="60m", show_default=True, help="Since an entry's last attempt.")
@click.option(
    "--limit",
    default=10,
    show_default=True,
    type=click.IntRange(min=1),
    help=f"In tokens. At most {MOST_WHILE_PAID} while paid providers are on.",
)
@click.option("--deadline", metavar="DURATION", help="Start no token after this long.")
@options.replay
@options.archive
@options.allow_private
@options.db
@options.as_json
def command(
    mints: tuple[str, ...],
    reopen: tuple[str, ...],
    min_interval: str,
    limit: int,
    deadline: str | None,
    as_json: bool,
    **flags: object,
) -> None:
    """Read pending, error, blocked and skipped_paid entries again: one batch."""
    statuses = [name.strip().lower() for names in reopen for name in names.split(",")]
    if wrong := [name for name in statuses if name not in _REOPENED]:
        raise click.BadParameter(f"{wrong[0]!r} is not one of {', '.join(_REOPENED)}.", param_hint="--reopen")
    request = RetryRequest(
        reopen=list(map(Status, statuses)),
        token_addresses=list(mints),
        min_interval_minutes=parse_duration(min_interval).total_seconds() / 60,
        limit=limit,
        deadline_seconds=parse_duration(deadline).total_seconds() if deadline else None,
    )
    outcome = options.run(_retry(load_settings(**flags), request))
    if as_json:
        print_json(outcome)
    else:
        click.echo(_described(outcome))
    if outcome.failed or outcome.stopped_by == "another_batch":
        sys.exit(1)


async def _retry(settings: Settings, request: RetryRequest) -> RetryOutcome:
    async with open_app(settings, create=False) as app:
        return await retry(app.recorder, request)


def _described(outcome: RetryOutcome) -> str:
    if outcome.stopped_by == "another_batch":
        return "Another retry batch is running."
    counts = {
        "processed": outcome.processed,
        "tried too lately (--min-interval)": outcome.skipped_by_interval,
        "held by another worker": outcome.locked_out,
        "failed": outcome.failed,
        f"left by the {outcome.stopped_by}": outcome.remaining,
    }
    parts = [f"{count:,} {name}" for name, count in counts.items() if count]
    return f"Tokens with entries to retry: {outcome.candidate_tokens:,}" + (
        f" ({', '.join(parts)})." if parts else "."
    )
