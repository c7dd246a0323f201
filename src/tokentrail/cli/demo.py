import shlex
import tempfile
from pathlib import Path

import click
from msgspec.structs import replace

from tokentrail.api.recording import record_with
from tokentrail.app import open_app, open_store
from tokentrail.cli import options
from tokentrail.cli.serve import serve
from tokentrail.cli.summary import print_summary
from tokentrail.cli.terminal import plain
from tokentrail.demo.sample import sample_outcomes, write_sample
from tokentrail.model.tokens import Priority
from tokentrail.query.queries import Queries
from tokentrail.query.words import outcome
from tokentrail.recording.ingest import ingest
from tokentrail.settings import Settings

_COLOURS = {"alert": "red", "warning": "yellow", "note": None}


@click.command("demo")
@click.option("--serve", "serves", is_flag=True, help="Then serve the dashboard on it.")
@click.option("--port", type=click.IntRange(0, 65535), default=Settings().port, help="0 picks a free one.")
@click.option("--db", metavar="PATH|URL", help="Where to keep it. By default, a new temporary folder.")
def command(serves: bool, port: int, db: str | None) -> None:
    """Record a made-up sample through the real pipeline, with no network, and show what it found."""
    # None of the user's settings apply, so that made-up tokens cannot reach their store or their alerts.
    db = db or click.get_current_context().find_root().params["db"]
    settings = Settings(
        db=db or str(Path(tempfile.mkdtemp(prefix="tokentrail-demo-")) / "demo.db"), port=port
    )
    options.run(_demo(settings))
    if serves:
        options.run(serve(settings))


async def _demo(settings: Settings) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tokens, archive = write_sample(Path(folder))
        summary = await record_with(replace(settings, replay=[str(archive)]), (), tokens, launch_links=True)
    async with open_app(replace(settings, offline=True)) as app:
        await ingest(app.context, sample_outcomes(), Priority.BACKFILL)
    click.echo("A made-up hour of launches, recorded by replay.\n")
    print_summary(summary)
    async with open_store(settings) as store:
        queries = Queries(store)
        launches = (await queries.tokens(limit=summary.tokens)).tokens
        reused = (await queries.top("all", "post", 1)).rows
    for token in reversed(launches):
        launched = f"{token.launched_at:%H:%M:%S}" if token.launched_at else ""
        click.echo(
            f"\n{launched}  {click.style(plain(token.symbol), bold=True)}  {token.mint}  {outcome(token.outcome)}"
        )
        for finding in token.findings:
            click.secho(f"    {plain(finding.text)}", fg=_COLOURS[finding.severity])
    fullest = max(launches, key=lambda token: len(token.findings))
    questions = [["show", fullest.mint], *(["who", row.url or row.subject] for row in reused), ["serve"]]
    store_name = "URL" if "://" in settings.db else settings.db
    click.echo("\nAsk it more:")
    for question in questions:
        click.echo("  " + plain(shlex.join(["tokentrail", *question, "--db", store_name])))
