"""The endpoints for operators: writes, health and Prometheus metrics."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec
from aiohttp import web
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from tokentrail.model.errors import StoreError
from tokentrail.ops.status import StatusReport
from tokentrail.server.bodies import MAX_BODY_BYTES, HealthReport, Pulse
from tokentrail.server.state import State
from tokentrail.store.tables import KEY_VALUES

WRITES = "/internal/social-recording/"
_STORE_SECONDS = 3
_COUNTS = {
    "launches": "Launches taken from the feeds",
    "events": "token.flow events taken",
    "incomplete_events": "Events that lacked an amount",
    "rejected_events": "Events that could not be understood",
    "tokens_recorded": "Tokens recorded from the feeds and from events",
    "faults": "Faults in recording a token",
}


def json_reply(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


async def write(state: State, request: web.Request) -> web.Response:
    """A write answers when its work is done, and the work goes on if the caller hangs up. A bad row is
    reported, and the other rows are recorded.
    """
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
    outcome = await state.recorder.call(request.path.removeprefix(WRITES), await request.read())
    return web.Response(body=outcome, content_type="application/json")


async def healthz(state: State, request: web.Request) -> web.Response:
    """The answer is 503 when the store does not answer in 3 s or the recorder in 5 s, or when a feed has
    been silent for 120 s, the scheduler for 60 s or the RabbitMQ consumer for 30 s.
    """
    parts = {"store": False, **(await state.pulse()).parts}
    with suppress(StoreError, TimeoutError):
        async with asyncio.timeout(_STORE_SECONDS):
            await state.store.get(KEY_VALUES, "healthz")
        parts["store"] = True
    ok = all(parts.values())
    return json_reply(HealthReport(ok, parts), 200 if ok else 503)


async def metrics(state: State, request: web.Request) -> web.Response:
    status = None
    # The recorder's own counters matter most just when the store is down.
    with suppress(StoreError, TimeoutError):
        async with asyncio.timeout(_STORE_SECONDS):
            status = await state.status()
    registry = CollectorRegistry()
    registry.register(Snapshot(await state.pulse(), status))
    return web.Response(
        body=generate_latest(registry), headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    )


class Snapshot(Collector):
    def __init__(self, pulse: Pulse, status: StatusReport | None) -> None:
        self._pulse = pulse
        self._status = status

    def collect(self) -> Iterator[Metric]:
        if self._pulse.parts:
            yield from _of_recorder(self._pulse)
        if self._status:
            yield from _of_store(self._status)


def _of_recorder(pulse: Pulse) -> Iterator[Metric]:
    for name, about in _COUNTS.items():
        yield CounterMetricFamily(f"tokentrail_{name}", about, pulse.counts.get(name, 0))
    tries = CounterMetricFamily(
        "tokentrail_entry_tries", "The service's own tries at an entry", labels=["platform", "status"]
    )
    for name, count in pulse.counts.items():
        if name.startswith("entries:"):
            tries.add_metric(name.split(":")[1:], count)
    yield tries
    yield GaugeMetricFamily("tokentrail_in_flight", "Tokens being read now", pulse.in_flight)
    yield _gauges("part_up", "0 when a feed, consumer or scheduler has stalled", "part", pulse.parts)
    up = {name: not health.down for name, health in pulse.providers.items()}
    yield _gauges("provider_up", "0 when a provider is down", "provider", up)
    trouble = GaugeMetricFamily(
        "tokentrail_provider_trouble_since_seconds",
        "The Unix time since which a provider has been failing, throttled or down",
        labels=["provider", "state", "reason"],
    )
    for name, health in pulse.providers.items():
        if health.unwell and health.since:
            trouble.add_metric([name, health.state, health.last_error or ""], health.since.timestamp())
    yield trouble
    for field, about in (
        ("requests", "Requests sent to a provider"),
        ("failures", "Requests to a provider that failed"),
        ("throttled", "Requests that a provider refused as too many"),
    ):
        family = CounterMetricFamily(f"tokentrail_provider_{field}", about, labels=["provider"])
        for name, health in pulse.providers.items():
            family.add_metric([name], getattr(health, field))
        yield family


def _of_store(status: StatusReport) -> Iterator[Metric]:
    for name, about, value in (
        ("status_timestamp_seconds", "When the store's figures were counted", status.at.timestamp()),
        ("tokens", "Tokens in the store", status.tokens),
        ("open_gaps", "Times in which launches may have been missed", status.open_gaps),
        ("refresh_due", "Objects that are due to be sampled", status.refresh.due),
        ("spend_today_usd", "Estimated spend today", status.spend.today_usd),
        ("daily_budget_usd", "The daily budget", status.spend.daily_budget_usd),
        ("store_bytes", "The store's size", status.store_bytes),
    ):
        yield GaugeMetricFamily(f"tokentrail_{name}", about, value)
    yield _gauges("entries", "Entries in the store", "status", status.by_status)
    yield _gauges("backlog", "Work that waits", "kind", msgspec.structs.asdict(status.backlog))
    lag = GaugeMetricFamily(
        "tokentrail_lag_seconds",
        "The time from a launch until it was stored, and until its links were read",
        labels=["until", "statistic"],
    )
    for until, each in (("stored", status.lag_to_stored), ("read", status.lag_to_read)):
        if each:
            lag.add_metric([until, "median"], each.median)
            lag.add_metric([until, "p95"], each.p95)
    yield lag


def _gauges(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"tokentrail_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
