"""Jupiter's Tokens API v2."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from tokentrail.model.token_input import TokenInput
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.net.priority import request_priority
from tokentrail.sources import fields
from tokentrail.sources.source import BatchedSource

JUPITER = Service(
    name="jupiter",
    base_url="https://api.jup.ag/tokens/v2",
    rate=Rate(30, 60),
    keyed_rate=Rate(60, 60),
    key_setting="jupiter_key",
)
_LOOKUP_SHARE = 0.75


class Jupiter(BatchedSource):
    name = JUPITER.name
    service = JUPITER
    batch_size = 100

    async def fetch_many(self, mints: list[str]) -> dict[str, TokenInput]:
        # This runs in its batch's own task. The rest of the window is kept for the live feed.
        request_priority.set(
            replace(request_priority.get(), rate_share=min(request_priority.get().rate_share, _LOOKUP_SHARE))
        )
        url, query = f"{JUPITER.base_url}/search", {"query": ",".join(mints)}
        return inputs_in(
            await self.http.fetch(Request(url=url, service=JUPITER, params=query, items=tuple(mints)))
        )


def inputs_in(reply: Reply) -> dict[str, TokenInput]:
    rows = fields.answer_of(JUPITER, reply)
    if not isinstance(rows, list):
        raise fields.unexpected(JUPITER)
    return {
        row["id"]: _token_input(row, reply.at)
        for row in fields.mappings(rows)
        if fields.address(row.get("id"))
    }


def _token_input(row: dict[str, Any], at: datetime) -> TokenInput:
    # For a token older than Jupiter's index, `createdAt` is when it was indexed: later than its first pool.
    times = (row.get("createdAt"), fields.mapping(row.get("firstPool")).get("createdAt"))
    links = fields.links_in(row)
    return TokenInput(
        mint=row["id"],
        source=JUPITER.name,
        name=fields.text(row.get("name")),
        symbol=fields.text(row.get("symbol")),
        image=fields.text(row.get("icon")),
        creator=fields.address(row.get("dev")),
        created_at=min(filter(None, map(fields.moment, times)), default=None),
        seen_at=at,
        links=links,
        complete=bool(links),
    )
