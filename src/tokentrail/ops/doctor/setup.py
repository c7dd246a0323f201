"""Checks of the settings and of the user's own servers. They create and change nothing."""

import os
import re
from difflib import get_close_matches

from tokentrail.model.errors import StoreError, UsageError
from tokentrail.model.schedule import Schedule
from tokentrail.ops.doctor.checks import Check
from tokentrail.settings import Settings
from tokentrail.store.base import Store
from tokentrail.store.tables import TOKENS

_PREFIX = "TOKENTRAIL_"
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")


async def check_settings(settings: Settings) -> str:
    try:
        Schedule(settings.refresh_schedule)
    except UsageError as fault:
        raise UsageError(f"bad setting: refresh_schedule: {fault}") from None
    known = [_PREFIX + name.upper() for name in (*settings.__struct_fields__, "config")]
    for name in sorted(os.environ):
        if (
            name.startswith(_PREFIX)
            and name not in known
            and (near := get_close_matches(name, known, 1, 0.9))
        ):
            raise UsageError(f"{name} is no setting: did you mean {near[0]}?")
    if settings.enable_paid and not settings.daily_budget_usd:
        raise UsageError("enable_paid is on, and nothing can be spent: set daily_budget_usd")
    paid = f"up to ${settings.daily_budget_usd:g} a day" if settings.enable_paid else "off"
    return f"keys set: {len(settings.secrets())}; paid reads: {paid}"


async def describe_store(store: Store) -> str:
    return f"tokens: {await store.count(TOKENS, {}):,}; {await store.size() / 1e6:,.1f} MB"


async def check_redis(urls: str) -> str:
    from tokentrail.coordination.redis.connection import open_servers

    async with open_servers(urls, "doctor") as servers:
        down = []
        for server in servers:
            try:
                await server.run("return {}", [], [])
            except StoreError as fault:
                down.append(str(fault))
        if down:
            raise StoreError("; ".join(down))
        return ", ".join(server.name for server in servers)


async def check_rabbitmq(settings: Settings) -> str:
    from tokentrail.broker.connection import BrokerConnection

    link = BrokerConnection(settings)
    await link.open(declare=False)
    await link.close()
    return link.name


def without_secrets(check: Check, settings: Settings) -> Check:
    detail = _LOGIN.sub("", check.detail)
    for secret in settings.secrets():
        detail = detail.replace(secret.strip() or secret, "REDACTED")
    return Check(check.group, check.name, check.state, detail[:300], check.seconds)
