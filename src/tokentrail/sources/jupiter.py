"""Jupiter's Tokens API v2."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from tokentrail.model.outcomes import MarketReading
from tokentrail.model.times import to_ms
from tokentrail.model.token_input import TokenInput
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.net.priority import request_priority
from tokentrail.sources import loose_values
from tokentrail.sources.source import BatchedSource

JUPITER = Service(
    name="jupiter",
    base_url="https://api.jup.ag/tokens/v2",
    rate=Rate(5, 10),
    keyed_rate=Rate(10, 10),
    key_setting="jupiter_key",
)
BULK_SHARE = 0.8


class Jupiter(BatchedSource):
    name = JUPITER.name
    service = JUPITER
    batch_size = 100

    async def fetch_many(self, mints: list[str]) -> dict[str, TokenInput]:
        if len(mints) == self.batch_size:
            # This runs in its batch's own task. Bulk work leaves the last permit to live look-ups and the feed.
            usual = request_priority.get()
            request_priority.set(replace(usual, rate_share=min(usual.rate_share, BULK_SHARE)))
        url, query = f"{JUPITER.base_url}/search", {"query": ",".join(mints)}
        return inputs_in(
            await self.http.fetch(Request(url=url, service=JUPITER, params=query, items=tuple(mints)))
        )


def inputs_in(reply: Reply) -> dict[str, TokenInput]:
    rows = loose_values.answer_of(JUPITER, reply)
    if not isinstance(rows, list):
        raise loose_values.unexpected(JUPITER)
    return {
        row["id"]: _token_input(row, reply.at)
        for row in loose_values.mappings(rows)
        if loose_values.address(row.get("id"))
    }


def _token_input(row: dict[str, Any], at: datetime) -> TokenInput:
    created_at = loose_values.moment(row.get("createdAt"))
    first_pool_at = loose_values.moment(loose_values.mapping(row.get("firstPool")).get("createdAt"))
    if created_at and first_pool_at:
        # For a token older than Jupiter's index, `createdAt` is when it was indexed.
        created_at = min(created_at, first_pool_at)
    links, audit = loose_values.links_in(row), loose_values.mapping(row.get("audit"))
    graduated_at = loose_values.moment(row.get("graduatedAt"))
    return TokenInput(
        mint=row["id"],
        source=JUPITER.name,
        name=loose_values.text(row.get("name")),
        symbol=loose_values.text(row.get("symbol")),
        image=loose_values.text(row.get("icon")),
        creator=loose_values.address(row.get("dev")),
        created_at=created_at,
        first_pool_at=first_pool_at,
        seen_at=at,
        links=links,
        complete=bool(links),
        graduated=True if row.get("graduatedAt") or row.get("graduatedPool") else None,
        graduated_at=graduated_at,
        market=_market(row, at),
        dev_mints=loose_values.count(audit.get("devMints")),
        dev_migrations=loose_values.count(audit.get("devMigrations")),
    )


def _market(row: dict[str, Any], at: datetime) -> MarketReading:
    day = loose_values.mapping(row.get("stats24h"))
    volumes = [
        each
        for side in ("buyVolume", "sellVolume")
        if (each := loose_values.amount(day.get(side))) is not None
    ]
    return MarketReading(
        at_ms=to_ms(at),
        mcap_usd=_cents(loose_values.amount(row.get("mcap"))),
        liquidity_usd=_cents(loose_values.amount(row.get("liquidity"))),
        holders=loose_values.count(row.get("holderCount")),
        volume_24h_usd=_cents(sum(volumes) if volumes else None),
    )


def _cents(usd: float | None) -> float | None:
    return None if usd is None else round(float(usd), 2)
