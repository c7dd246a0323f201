"""Every way in which a token is known to be pasted. MINT and POOL stand for its addresses."""

MINT_FORMS = [
    "MINT",
    " CA: MINT 🚀\n",
    "ca:MINT.",
    "`MINT`",
    "\u200eMINT\u200b",
    "[chart](https://pump.fun/coin/MINT)",
    "https://pump.fun/coin/MINT",
    "pump.fun/MINT?include-nsfw=true",
    "https://axiom.trade/t/MINT/@ref",
    "https://gmgn.ai/sol/token/MINT",
    "https://gmgn.ai/sol/token/ref1_MINT?maker=WALLET",
    "https://dexscreener.com/solana/MINT?maker=WALLET",
    "https://photon-sol.tinyastro.io/en/lp/MINT",
    "https://photon-sol.tinyastro.io/en/r/@WALLET/MINT",
    "https://trade.padre.gg/trade/solana/MINT",
    "https://terminal.pump.fun/trade/solana/MINT",
    "https://neo.bullx.io/terminal?chainId=1399811149&address=MINT",
    "https://birdeye.so/solana/token/MINT",
    "https://www.birdeye.so/token/MINT?chain=solana",
    "https://www.geckoterminal.com/solana/tokens/MINT",
    "https://jup.ag/tokens/MINT?ref=WALLET",
    "https://jup.ag/swap/SOL-MINT",
    "https://jup.ag/swap/So11111111111111111111111111111111111111112-MINT",
    "https://jup.ag/swap?inputMint=EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v&outputMint=MINT",
    "https://jup.ag/swap?sell=MINT&buy=So11111111111111111111111111111111111111112",
    "https://solscan.io/token/MINT#holders",
    "https://solscan.io/account/MINT",
    "https://letsbonk.fun/token/MINT",
    "https://bonk.fun/token/MINT",
    "https://bags.fm/MINT",
    "https://t.me/some_bot?start=r-ref-MINT",
]
POOL_FORMS = [
    "POOL",
    "https://axiom.trade/meme/POOL?chain=sol",
    "https://dexscreener.com/solana/POOL",
    "https://dexscreener.com/solana/pool",
    "https://photon-sol.tinyastro.io/en/lp/POOL?handle=123",
    "https://trade.padre.gg/trade/solana/POOL",
    "https://bullx.io/terminal?chainId=1399811149&address=POOL",
    "https://www.geckoterminal.com/solana/pools/POOL",
]
WALLET = "4Nd1mBQtrMJVYVfKf2PJy9NZUZdTAsp7D4xWLs4gDB4T"


def filled(form, mint="", pool=""):
    form = form.replace("solana/pool", "solana/" + pool.lower()) if form.endswith("/pool") else form
    return form.replace("MINT", mint).replace("POOL", pool).replace("WALLET", WALLET)
