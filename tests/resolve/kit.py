"""Made-up pools."""

SOL = "So11111111111111111111111111111111111111112"


def list_pool(server, pool, base, quote=SOL):
    pair = {"pairAddress": pool, "baseToken": {"address": base}, "quoteToken": {"address": quote}}
    for spelling in (pool, pool.lower()):
        server.reply(f"/dexscreener/latest/dex/pairs/solana/{spelling}", {"pairs": [pair], "pair": pair})
