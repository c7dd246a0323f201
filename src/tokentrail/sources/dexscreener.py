"""DexScreener: a token's current profile, once somebody has set one up."""

from tokentrail.model.token_input import TokenInput
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.sources import loose_values
from tokentrail.sources.source import BatchedSource

DEXSCREENER = Service(name="dexscreener", base_url="https://api.dexscreener.com", rate=Rate(300, 60))


class DexScreener(BatchedSource):
    """An input is `complete` when the token has a profile. A pair's age is the pool's, so it is not used."""

    name = DEXSCREENER.name
    service = DEXSCREENER
    batch_size = 30

    async def fetch_many(self, mints: list[str]) -> dict[str, TokenInput]:
        url = f"{DEXSCREENER.base_url}/tokens/v1/solana/{','.join(mints)}"
        reply = await self.http.fetch(Request(url=url, service=DEXSCREENER, items=tuple(mints)))
        if reply.status == 404:
            return {}
        answer = loose_values.answer_of(DEXSCREENER, reply)
        pairs = answer.get("pairs", answer) if isinstance(answer, dict) else answer
        if not isinstance(pairs, list | None):
            raise loose_values.unexpected(DEXSCREENER)
        token_inputs: dict[str, TokenInput] = {}
        for pair in loose_values.mappings(pairs):
            # `info` describes the base token, also in a pair that was found by its quote token.
            base, info = loose_values.mapping(pair.get("baseToken")), loose_values.mapping(pair.get("info"))
            mint = base.get("address")
            if mint not in mints:
                continue
            name, symbol = loose_values.text(base.get("name")), loose_values.text(base.get("symbol"))
            token_input = token_inputs.setdefault(
                mint, TokenInput(mint=mint, source=self.name, name=name, symbol=symbol)
            )
            token_input.seen_at = reply.at
            token_input.image = token_input.image or loose_values.text(info.get("imageUrl"))
            token_input.links = loose_values.distinct(token_input.links + loose_values.links_in(info))
            token_input.complete |= bool(info)
        return token_inputs
