"""Demand, summed from the flow events that had come by a time."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from math import fsum
from typing import Any

from tokentrail.index.as_of import AsOf
from tokentrail.query.answers import Demand
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Range
from tokentrail.store.tables import FLOW_EVENTS

_FIELDS = ("mint", "recorded_at", "buy_usd", "sell_usd", "approximate")


async def read_flows(store: Store, view: AsOf, mints: Collection[str]) -> dict[str, list[tuple[Any, ...]]]:
    where = {"mint": OneOf(mints), "recorded_at": Range(le=view.at)}
    flows = defaultdict(list)
    for row in await store.plain_values(FLOW_EVENTS, _FIELDS, where):
        flows[row[0]].append(row)
    return flows


def demand_of(flows: Sequence[tuple[Any, ...]], at: int) -> Demand:
    events = [row for row in flows if row[1] <= at]
    buys = [row[2] for row in events if row[2] is not None]
    sells = [row[3] for row in events if row[3] is not None]
    return Demand(
        cumm_buy_usd=fsum(buys) if buys else None,
        cumm_sell_usd=fsum(sells) if sells else None,
        events=len(events),
        incomplete=sum(row[2] is None or row[3] is None for row in events),
        approximate=any(row[4] for row in events),
    )
