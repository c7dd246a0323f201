import logging
import sys
from contextlib import AsyncExitStack, aclosing, closing, nullcontext

import click

from tokentrail.alerts.watcher import watching
from tokentrail.api.check import checker_of
from tokentrail.app import open_app
from tokentrail.cli import options
from tokentrail.cli.logs import JsonLines, PlainLines, log_to
from tokentrail.cli.stopping import stop_on_signal
from tokentrail.net.telegram import Telegram
from tokentrail.server.hosting import serving
from tokentrail.service.event_file import EventFile
from tokentrail.service.service import RecordingService
from tokentrail.settings import Settings, load_settings

log = logging.getLogger(__name__)


@click.command("run")
@click.option(
    "--events", metavar="FILE", help="Read token.flow events, one a line; - for stdin. Exits at their end."
)
@click.option("--keep-running", is_flag=True, help="Go on after the last of --events.")
@click.option(
    "--feeds/--no-feeds", default=None, help="The live launch feeds. On, unless events come some other way."
)
@click.option(
    "--refresh/--no-refresh", default=None, help="Sample metrics and look for changes. On by default."
)
@click.option("--host", help="The address to serve on. Any but loopback needs an API token.")
@click.option("--port", type=int, help="The port to serve on; 0 picks a free one.")
@click.option("--no-server", is_flag=True, help="Serve no dashboard or API.")
@click.option(
    "--offline", is_flag=True, default=None, help="Store --events only. A later run reads the links."
)
@options.replay
@options.archive
@options.allow_private
@options.db
def command(events: str | None, keep_running: bool, no_server: bool, **flags: object) -> None:
    """Record launches as they happen, retry and refresh, and serve the dashboard. Ctrl-C drains and exits."""
    settings = load_settings(**flags)
    if settings.offline and not events:
        raise click.UsageError(
            "Offline, `run` only stores --events. To see the dashboard, use `tokentrail serve`."
        )
    log_to(logging.StreamHandler(), PlainLines() if sys.stderr.isatty() else JsonLines())
    with closing(EventFile(events)) if events else nullcontext() as event_file:
        counts = options.run(_run(settings, event_file, keep_running=keep_running, serve=not no_server))
    log.info("stopped", extra={"fields": counts})
    if counts.get("rejected_events"):
        sys.exit(1)


async def _run(
    settings: Settings, events: EventFile | None, *, keep_running: bool, serve: bool
) -> dict[str, int]:
    stop = stop_on_signal()
    async with AsyncExitStack() as stack:
        app = await stack.enter_async_context(open_app(settings))
        if settings.offline and events:
            service = RecordingService(app.recorder)
        else:
            online = app.require_online()
            service = RecordingService(app.recorder, online.http, online.sources, online.images)
        url = await stack.enter_async_context(serving(settings, app, service)) if serve else None
        telegram = await stack.enter_async_context(Telegram(settings))
        await stack.enter_async_context(watching(settings, app.context, telegram))
        if settings.amqp_features:
            from tokentrail.broker.feature_publisher import publishing_features

            await stack.enter_async_context(publishing_features(app.context))
        if settings.telegram_bot_token and not (settings.offline or settings.replay):
            from tokentrail.bot.bot import answering

            client = telegram.client(settings.telegram_bot_token)
            checker = await stack.enter_async_context(aclosing(checker_of(app)))
            await stack.enter_async_context(answering(app.context, checker, client))
        log.info("started", extra={"fields": {"dashboard": url}})
        if sys.stderr.isatty():
            from tokentrail.cli.run_display import live_view

            await stack.enter_async_context(live_view(app.context, service, url, stop))
        await service.run(stop, events, keep_running=keep_running)
        # Both feeds bring most launches, so their count would mislead.
        return {name: n for name, n in service.counts.items() if ":" not in name and name != "launches"}
