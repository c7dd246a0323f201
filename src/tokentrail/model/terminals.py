"""Where a person can open a token: on our dashboard, and in the usual terminals."""

from urllib.parse import urlencode


def open_links(public_url: str | None, mint: str | None, subject: str | None = None) -> dict[str, str]:
    """URLs by label, for a token or else for anything that `who` takes. Only the mint reaches another site."""
    links = {}
    if public_url and (mint or subject):
        path = f"token/{mint}" if mint else f"who?{urlencode({'q': subject}, errors='replace')}"
        links["Dashboard"] = f"{public_url.rstrip('/')}/{path}"
    if mint:
        if mint.endswith("pump"):
            links["pump.fun"] = f"https://pump.fun/coin/{mint}"
        links["Axiom"] = f"https://axiom.trade/t/{mint}"
        links["GMGN"] = f"https://gmgn.ai/sol/token/{mint}"
        links["DexScreener"] = f"https://dexscreener.com/solana/{mint}"
        links["Solscan"] = f"https://solscan.io/token/{mint}"
    return links
