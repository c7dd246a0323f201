"""From a pool's address to its token's mint, through keyless services."""

from tokentrail.model.addresses import NOT_TOKENS, is_mint
from tokentrail.model.errors import ReadError
from tokentrail.net.client import Http
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.sources import loose_values
from tokentrail.sources.dexscreener import DEXSCREENER

GECKOTERMINAL = Service(name="geckoterminal", base_url="https://api.geckoterminal.com", rate=Rate(30, 60))


async def mint_of_pool(http: Http, pool: str) -> str | None:
    """None if it is no listed pool. Raises a ReadError if a service that could know did not answer."""
    failure = None
    # Only DexScreener takes an address in lower case.
    for ask in (ask_dexscreener,) if pool.islower() else (ask_dexscreener, ask_geckoterminal):
        try:
            if mint := await ask(http, pool):
                return mint
        except ReadError as fault:
            failure = failure or fault
    if failure:
        raise failure
    return None


async def ask_dexscreener(http: Http, pool: str) -> str | None:
    answer = await _get(http, DEXSCREENER, f"latest/dex/pairs/solana/{pool}")
    for pair in loose_values.mappings(answer.get("pairs")) or loose_values.mappings([answer.get("pair")]):
        if str(pair.get("pairAddress")).lower() == pool.lower():
            return _token(
                [loose_values.mapping(pair.get(side)).get("address") for side in ("baseToken", "quoteToken")]
            )
    return None


async def ask_geckoterminal(http: Http, pool: str) -> str | None:
    answer = await _get(http, GECKOTERMINAL, f"api/v2/networks/solana/pools/{pool}")
    related = loose_values.mapping(loose_values.mapping(answer.get("data")).get("relationships"))
    sides = [loose_values.mapping(related.get(side)).get("data") for side in ("base_token", "quote_token")]
    return _token([str(loose_values.mapping(side).get("id")).removeprefix("solana_") for side in sides])


async def _get(http: Http, service: Service, path: str) -> dict[str, object]:
    reply = await http.fetch(Request(url=f"{service.base_url}/{path}", service=service))
    return {} if reply.status == 404 else loose_values.mapping(loose_values.answer_of(service, reply))


def _token(sides: list[object]) -> str | None:
    """The base, unless that is SOL or a stablecoin."""
    return next((s for s in sides if isinstance(s, str) and is_mint(s) and s not in NOT_TOKENS), None)
