"""What a page loads from other services: analytics tags, and chart and swap widgets."""

import re

from tokentrail.extract.document import Document
from tokentrail.extract.literal_search import Scan, holds_any

_MOST_IDS = 20
"""Limit: the tracking ids that are kept of a page."""
_GOOGLE_ID = Scan(
    r"(?<=\W)(?:G-(?=[A-Z]*\d|[A-Z]{10})[A-Z0-9]{8,12}|GTM-[A-Z0-9]{5,9}|UA-\d{4,10}-\d{1,3}"
    r"|AW-\d{8,12}|ca-pub-\d{16})(?![\w-])",
    *("G-", "GTM-", "UA-", "AW-", "ca-pub-"),
)
_ACCOUNT_IDS = {
    "facebook": Scan(r"""fbq\(\s*["']init["']\s*,\s*["']?(\d{10,20})""", "fbq("),
    "tiktok": Scan(r"""ttq\.load\(\s*["'](\w{10,30})""", "ttq.load("),
    "clarity": Scan(r"""clarity["']\s*,\s*["']script["']\s*,\s*["'](\w{6,16})""", "clarity"),
    "hotjar": Scan(r"hjid\s*:\s*(\d{4,10})", "hjid"),
    "yandex": Scan(r"ym\((\d{5,10})\s*,", "ym("),
    "baidu": Scan(r"hm\.baidu\.com/hm\.js\?([0-9a-f]{32})", "hm.baidu.com"),
}
_SAMPLE_ID = re.compile(r"XXXX|000000|1234567|-MEASUREMENT")
_ANALYTICS = b"""
    googletagmanager.com google-analytics.com /fbevents.js plausible.io/js cloudflareinsights.com /_vercel/insights
    umami.is matomo.js piwik.js usefathom.com cdn.segment.com cdn.mxpnl.com posthog.init cdn.amplitude.com
    ads-twitter.com statcounter.com
""".split()
_FRAME = Scan(r"<iframe\s[^<>]{0,2000}", "<iframe")
_TOKEN_TOOLS = b"""
    dexscreener.com dextools.io birdeye.so geckoterminal.com gmgn.cc defined.fi jup.ag raydium.io tradingview.com
    widgets.coingecko.com coinmarketcap.com/static/widget moralis.com app.uniswap.org bubblemaps.io
""".split()


def tracking_ids(document: Document) -> list[str]:
    """Analytics and advertising accounts, which tie one operator's sites together."""
    ids = [found[0].decode() for found in _GOOGLE_ID.all(document.code)]
    for service, scan in _ACCOUNT_IDS.items():
        ids += [f"{service}:{found[1].decode()}" for found in scan.all(document.snippets)]
    return [each for each in dict.fromkeys(ids) if not _SAMPLE_ID.search(each)][:_MOST_IDS]


def loads_analytics(document: Document) -> bool:
    return holds_any(document.snippets, _ANALYTICS)


def has_token_tool(document: Document) -> bool:
    """A widget is embedded. A mere link to a chart is not one."""
    frames = [found[0] for found in _FRAME.all(document.markup)]
    return is_token_tool(b" ".join(document.script_attributes + frames))


def is_token_tool(tag: bytes) -> bool:
    return holds_any(tag, _TOKEN_TOOLS)
