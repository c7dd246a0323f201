import asyncio
import sys
from functools import partial

import click
from msgspec.structs import replace

from tokentrail.app import open_app, open_store, use_domain_lists
from tokentrail.cli import options
from tokentrail.cli.terminal import plain, print_json
from tokentrail.model.errors import StoreError, TokentrailError, UsageError
from tokentrail.net.client import Http
from tokentrail.ops.doctor import setup
from tokentrail.ops.doctor.checks import Check, attempt
from tokentrail.ops.doctor.probes import run_probes
from tokentrail.settings import Settings, load_settings

_SERVER_SECONDS = 30


@click.command("doctor")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--paid", is_flag=True, help="Try the paid providers too. It is charged to the day's budget.")
@options.allow_private
@options.db
@options.as_json
def command(names: tuple[str, ...], paid: bool, as_json: bool, **flags: object) -> None:
    """Check the settings and your servers, then try each token source, feed and provider once.

    With NAME, it tries only that platform, service, group or line, such as `x`, `jupiter` or `feeds`.
    """
    try:
        settings = load_settings(**flags)
    except UsageError as fault:
        checks = [Check("setup", "settings", "failed", str(fault))]
    else:
        found = options.run(_examine(settings, names, paid))
        checks = [setup.without_secrets(check, settings) for check in found]
    faults = sum(check.is_fault for check in checks)
    if as_json:
        print_json({"ok": not faults, "checks": checks})
    else:
        for check in checks:
            colour = "red" if check.is_fault else "green" if check.state == "ok" else "yellow"
            state = click.style(check.state.replace("_", " ").ljust(12), fg=colour)
            click.echo(f"{state}{check.group:<11}{check.name:<21}{plain(check.detail)}")
        working = sum(check.state == "ok" for check in checks)
        click.echo(f"\n{working} ok, {faults} not ok, {len(checks) - working - faults} not tried.")
    if faults:
        sys.exit(1)


async def _examine(settings: Settings, names: tuple[str, ...], paid: bool) -> list[Check]:
    first = await attempt("setup", "settings", partial(_settings, settings), _SERVER_SECONDS)
    steps = {"store": partial(_store, settings)}
    if settings.redis_url:
        steps["redis"] = partial(setup.check_redis, settings.redis_url)
    if settings.amqp_url:
        steps["rabbitmq"] = partial(setup.check_rabbitmq, settings)
    servers, outside = await asyncio.gather(
        asyncio.gather(*(attempt("setup", name, step, _SERVER_SECONDS) for name, step in steps.items())),
        _outside(replace(settings, archive=None), names, paid),
    )
    return [first, *servers, *outside]


async def _settings(settings: Settings) -> str:
    use_domain_lists(settings)
    # The client judges endpoints, rate limits, the proxy and `resolve` as it opens.
    async with Http(replace(settings, archive=None, replay=[])):
        return await setup.check_settings(settings)


async def _store(settings: Settings) -> str:
    try:
        async with open_store(settings) as store:
            return await setup.describe_store(store)
    except StoreError as fault:
        if not str(fault).startswith("there is no store"):
            raise
        return str(fault).partition(": record")[0] + " yet: the first recording makes it"


async def _outside(settings: Settings, names: tuple[str, ...], paid: bool) -> list[Check]:
    if settings.offline or settings.replay:
        return [Check("network", "providers", "skipped", "the `offline` or `replay` setting is on")]
    try:
        if paid and settings.enable_paid:
            # Only the store's count of today's spending keeps this within the budget.
            async with open_app(settings) as app:
                return await run_probes(app.require_online().http, settings, names, paid=True)
        async with Http(settings) as http:
            return await run_probes(http, settings, names, paid=False)
    except TokentrailError as fault:
        return [Check("network", "providers", "failed", f"not tried: {fault}")]
