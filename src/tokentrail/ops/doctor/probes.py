"""Tries each token source, feed and provider once, on something well known. It stores nothing."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Iterator
from contextlib import aclosing
from datetime import timedelta
from functools import partial
from typing import NamedTuple, TypeVar

from tokentrail.model.errors import ContractError, FaultError, NotFoundError, UsageError
from tokentrail.model.reading import Moved
from tokentrail.model.route import Route
from tokentrail.model.status import Status
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.net.messages import Request, Service
from tokentrail.net.priority import FOREGROUND
from tokentrail.net.telegram import TELEGRAM_BOT, Telegram
from tokentrail.ops.doctor.checks import Check, attempt, collapse_no_network
from tokentrail.platforms.contract import Client, Provider, Witness
from tokentrail.platforms.provider_chain import Reader
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.platforms.routing import route
from tokentrail.platforms.web.rdap import PROBE_DOMAIN, Rdap
from tokentrail.platforms.web.urlscan import URLSCAN, count_technologies, latest_scan
from tokentrail.recording.target_read import outcome_of
from tokentrail.settings import Settings
from tokentrail.sources import witness_feeds
from tokentrail.sources.chain import pump
from tokentrail.sources.chain.feed import SOLANA_WS, Subscribed, chain_logs
from tokentrail.sources.chain.rpc_history import RpcNode
from tokentrail.sources.dexscreener import DEXSCREENER
from tokentrail.sources.ipfs import ARWEAVE_GATEWAYS, fetch_file, ipfs_gateways
from tokentrail.sources.jupiter import JUPITER, Jupiter
from tokentrail.sources.mint_metadata import SOLANA_RPC
from tokentrail.sources.pools import GECKOTERMINAL, ask_dexscreener, ask_geckoterminal
from tokentrail.sources.source import Source
from tokentrail.sources.token_sources import TokenSources

T = TypeVar("T")
_CHAIN_SAMPLE = 10
PROBE_MINT = "DezXAZ8z7PnrnRJjz3wXBoRgixCa6xjnB7YaB1pPB263"
"""Bonk."""
PROBE_POOL = "5zpyutJu9ee6jFymDGoK7F6S5Kczqtc9FomP3ueKuyA9"
"""Bonk against SOL, on Orca."""
PROBE_CID = "bafybeifx7yeb55armcsxwwitkymga5xf53dxiarykms3ygqic223w5sk3m"
"""The greeting that IPFS gateways are commonly checked with."""


class _Probe(NamedTuple):
    group: str
    name: str
    service: Service | None
    step: Callable[[], Awaitable[str]]

    @property
    def names(self) -> set[str]:
        return {self.group, self.name, self.service.name if self.service else self.name}


class _NoCache:
    """A remembered answer would say nothing of today."""

    async def remember(self, key: str, keep: timedelta, shape: type[T], ask: Callable[[], Awaitable[T]]) -> T:
        return await ask()


async def run_probes(http: Http, settings: Settings, names: Collection[str], *, paid: bool) -> list[Check]:
    """Those with one of the names for their group, their service or themselves. With no names, all."""

    async def check(probe: _Probe) -> Check:
        group, name, service, step = probe
        if service and (why := http.unusable(service)):
            lacks_key = service.needs_key and not http.has_key(service)
            return Check(group, name, "needs_key" if lacks_key else "skipped", why)
        if service and service.paid and not paid:
            return Check(group, name, "skipped", "it costs money: add --paid to try it")
        seconds = max(settings.request_timeout, (service and service.timeout) or 0)
        return await attempt(group, name, step, 2 * seconds)

    probes = list(_probes(http, settings))
    known = {name for each in probes for name in each.names}
    if unknown := sorted(set(names) - known):
        groups = dict.fromkeys(each.group for each in probes)
        raise UsageError(
            f"nothing is named {unknown[0]!r:.60}: name a service, or one of {', '.join(groups)}"
        )
    if names:
        return await asyncio.gather(*(check(each) for each in probes if not each.names.isdisjoint(names)))
    return collapse_no_network(await asyncio.gather(*map(check, probes)))


def _probes(http: Http, settings: Settings) -> Iterator[_Probe]:
    cache = _NoCache()
    for source in TokenSources(http, settings, cache).sources:
        yield _Probe("tokens", source.name, source.service, partial(_source, source))
    yield _Probe("tokens", "ipfs", None, partial(_ipfs, http))
    for gateway in ipfs_gateways(http):
        yield _Probe("tokens", gateway.name, gateway, partial(_ipfs_gateway, http, gateway))
    for gateway in ARWEAVE_GATEWAYS:
        yield _Probe("tokens", gateway.name, gateway, partial(_gateway, http, gateway))
    yield _Probe("outcomes", "jupiter-market", JUPITER, partial(_market, Jupiter(http)))
    yield _Probe("pools", "dexscreener-pairs", DEXSCREENER, partial(_pool, ask_dexscreener, http))
    yield _Probe("pools", GECKOTERMINAL.name, GECKOTERMINAL, partial(_pool, ask_geckoterminal, http))
    yield _Probe("bot", TELEGRAM_BOT.name, TELEGRAM_BOT, partial(_telegram_bot, settings))
    yield _Probe("feeds", "solana-ws", SOLANA_WS, partial(_chain_feed, http))
    yield _Probe("feeds", "solana-history", SOLANA_RPC, partial(_chain_history, RpcNode(http, FOREGROUND)))
    yield _Probe(
        "feeds", "pumpportal", witness_feeds.PUMPPORTAL, lambda: _feed(witness_feeds.pumpportal(http))
    )
    yield _Probe("feeds", "jupiter-recent", JUPITER, lambda: _feed(witness_feeds.jupiter_recent(http)))
    reader = Reader(http, settings, cache)
    for platform in PLATFORMS:
        for provider in reader.providers(platform):
            yield _Probe(platform, provider.name, provider.service, partial(_provider, provider))
        for witness in reader.witnesses(platform):
            yield _Probe(platform, witness.name, witness.service, partial(_witness, witness))
    yield _Probe("web", "rdap", None, partial(_rdap, Rdap(http, settings, cache)))
    yield _Probe("web", URLSCAN.name, URLSCAN, partial(_urlscan, http))


async def _source(source: Source) -> str:
    token_input = await source.lookup(TokenInput(mint=PROBE_MINT, source="doctor"))
    if token_input is None:
        raise NotFoundError(f"the mint {PROBE_MINT}")
    if not (token_input.name or token_input.symbol):
        raise ContractError("the token came with no name and no symbol")
    return f"found {token_input.symbol or token_input.name}, links: {len(token_input.links)}"


async def _market(jupiter: Jupiter) -> str:
    found = (await jupiter.read_batch([PROBE_MINT])).get(PROBE_MINT)
    if not (found and found.market and found.market.mcap_usd):
        raise ContractError("a well-known token came with no market cap")
    return f"read a market cap of ${found.market.mcap_usd:,.0f}"


async def _pool(ask: Callable[[Http, str], Awaitable[str | None]], http: Http) -> str:
    if await ask(http, PROBE_POOL) != PROBE_MINT:
        raise NotFoundError(f"the pool {PROBE_POOL}")
    return "found the mint of a pool"


async def _telegram_bot(settings: Settings) -> str:
    """It never polls, which would displace a running bot."""
    async with Telegram(settings) as telegram:
        client = telegram.client(settings.telegram_bot_token or "")
        me, webhook = await client.call("getMe", {}), await client.call("getWebhookInfo", {})
    if webhook.get("url"):
        raise FaultError(f"@{me['username']} has a webhook, so it cannot poll: call deleteWebhook")
    privacy = "" if me.get("can_read_all_group_messages") else "; in groups it needs /check or to be an admin"
    return f"@{me['username']}, chats: {len(settings.telegram_chats)}{privacy}"


async def _ipfs(http: Http) -> str:
    reply = await fetch_file(http, f"ipfs://{PROBE_CID}")
    if reply.status != 200:
        raise FaultError(f"no gateway has a well-known file (HTTP {reply.status})")
    return "a gateway served a file"


async def _ipfs_gateway(http: Http, gateway: Service) -> str:
    """Some serve only the files that they pin, so a refusal of this one is no fault."""
    reply = await http.fetch(Request(url=f"{gateway.base_url}/ipfs/{PROBE_CID}", service=gateway))
    if reply.status not in (200, 403, 404):
        raise FaultError(f"the gateway answered HTTP {reply.status}")
    return (
        "it served a file" if reply.status == 200 else f"it answers, and lacks our file (HTTP {reply.status})"
    )


async def _gateway(http: Http, gateway: Service) -> str:
    """No file is known to be on both gateways, so this shows only that one is up and does not refuse us."""
    reply = await http.fetch(Request(url=f"{gateway.base_url}/", service=gateway))
    if reply.status not in (200, 404):
        raise FaultError(f"the gateway answered HTTP {reply.status}")
    return "the gateway answers; no file was asked for"


async def _feed(items: AsyncGenerator[TokenInput | witness_feeds.Heartbeat, None]) -> str:
    heard = 0
    async with aclosing(items):
        async for item in items:
            if isinstance(item, TokenInput):
                return f"gave the launch of {item.mint}"
            if (heard := heard + 1) > 3:
                break
    raise ContractError("it sends messages, and none reads as a launch")


def _probed(client: Client) -> Route:
    target = route(client.probe or "")
    if not isinstance(target, Route):
        raise FaultError("it names nothing to be tried on")
    return target


async def _witness(witness: Witness) -> str:
    target = _probed(witness)
    await witness.confirm_exists(target)
    return f"knows {target.url}"


async def _chain_feed(http: Http) -> str:
    unreadable = 0
    async with aclosing(chain_logs(http)) as items:
        async for item in items:
            if isinstance(item, Subscribed):
                if item.refusal:
                    raise FaultError(item.refusal)
            elif launches := [each for each in item.decoded.events if isinstance(each, TokenInput)]:
                return f"gave the launch of {launches[0].mint}"
            elif item.stream == pump.LAUNCHES and (unreadable := unreadable + 1) > _CHAIN_SAMPLE:
                break
    raise ContractError("it sends pump.fun's logs, and none reads as a launch")


async def _chain_history(node: RpcNode) -> str:
    rows = await node.signatures(pump.LAUNCHES.address, limit=_CHAIN_SAMPLE)
    for row in rows:
        for event in [] if row.err else await node.events(row.signature, row):
            return f"listed and read the launch of {event.mint}"
    if rows:
        raise ContractError("none of pump.fun's latest transactions reads as a launch")
    raise FaultError("the node lists no launches, so gaps cannot be filled: set endpoints.solana_rpc")


async def _provider(provider: Provider) -> str:
    target = _probed(provider)
    found = await provider.read(target)
    if isinstance(found, Moved):
        raise ContractError(f"{target.url} now leads to {found.url}")
    objects = outcome_of(target, found, found.observed_at, attempted=True).objects
    if found.status is not Status.OK:
        raise ContractError(found.reason or f"{target.url} came out {found.status}")
    counts = sum(count is not None for count in (objects[0].metrics_latest or {}).values())
    return f"read {target.url}, objects: {len(objects)}, counts: {counts}"


async def _rdap(rdap: Rdap) -> str:
    registration = await rdap.look_up(PROBE_DOMAIN)
    if registration.created is None:
        raise ContractError(f"{PROBE_DOMAIN} came with no date of registration ({registration.status})")
    return f"{PROBE_DOMAIN} was registered on {registration.created:%Y-%m-%d}"


async def _urlscan(http: Http) -> str:
    scan = await latest_scan(http, PROBE_DOMAIN)
    if scan.uuid is None:
        raise NotFoundError(f"no scan of {PROBE_DOMAIN}")
    if not http.has_key(URLSCAN):
        return f"found a scan of {PROBE_DOMAIN}; tech_count needs TOKENTRAIL_URLSCAN_KEY"
    await count_technologies(http, scan.uuid)
    return f"found a scan of {PROBE_DOMAIN}, and read its result"
