"""Made-up pages and replies."""

from collections import Counter

MINT = "7GCihgDB8fe6KNjn2MYtkzZcRjQy3t9GHdC8uHYmW2hr"
SEARCH = "/urlscan/api/v1/search/"
BOOTSTRAP = {
    "services": [[["com", "org", "uk"], ["http://registry.example/", "https://registry.example/v1/"]]]
}
RDAP_RECORD = {
    "events": [
        {"eventAction": "registration", "eventDate": "2026-01-02T03:04:05Z"},
        {"eventAction": "expiration", "eventDate": "2027-01-02T03:04:05Z"},
    ],
    "entities": [{"roles": ["Registrar"], "vcardArray": ["vcard", [["fn", {}, "text", "Names Ltd"]]]}],
}
PROSE = "<p>" + "A cat walked along the harbour wall and watched the boats come in. " * 6 + "</p>"
FEED_LINK = '<link rel="alternate" type="application/rss+xml" href="/feed.xml">'


def scan_of(host):
    page = {"domain": host, "ip": "192.0.2.7", "asn": "AS64500", "server": "scanned"}
    page |= {"tlsIssuer": "Scanned CA", "tlsValidFrom": "2026-01-03T00:00:00.000Z"}
    return {"results": [{"_id": "scan-1", "task": {"time": "2026-01-04T00:00:00.000Z"}, "page": page}]}


def html(head="", body=PROSE):
    return f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"


def og(**values):
    return "".join(f'<meta property="og:{name}" content="{value}">' for name, value in values.items())


def rss(*items):
    entries = "".join(
        f"<item><title>{title}</title><link>{link}</link><description>&lt;p&gt;About {title}&lt;/p&gt;</description>"
        "<pubDate>Mon, 05 Jan 2026 10:00:00 +0900</pubDate></item>"
        for link, title in items
    )
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>Feed</title>{entries}</channel></rss>'


_STORY = og(title="The harbour cat returns", description="It was away for a week.", image="/cat.png")
_DATED = '<meta property="article:published_time" content="2026-01-05T10:00:00+09:00">'
_TAGGED = '<meta property="article:tag" content="cats">'
PAGES = {
    "P1": html(FEED_LINK + _STORY + _DATED + _TAGGED),
    "P2": html(FEED_LINK + _STORY),
    "P3": html(FEED_LINK + "<title>The harbour cat returns</title>"),
    "P4": html(
        FEED_LINK + og(title="Harbour Gazette", site_name="Harbour Gazette", url="/"),
        "<p>Home of the Gazette, with stories from the quay, the market and the old town.</p>",
    ),
    "P5": html(FEED_LINK + "<title>Just a moment...</title>", "Enable JavaScript and cookies to continue"),
    "P6": html(FEED_LINK, '<div id="root"></div><script src="/app.js"></script>'),
    "P7": html(
        FEED_LINK + "<title>Welcome to nginx!</title>",
        "<h1>Welcome to nginx!</h1><p>If you see this page, the nginx web server is successfully installed.</p>",
    ),
}


def calls(server):
    """Requests by what they were for."""
    purposes = {"rdap-bootstrap": "bootstrap", "rdap": "rdap", "urlscan": "urlscan", "feed.xml": "feed"}
    purposes["app.js"] = "script"
    return Counter(purposes.get(each.path.split("/")[1], "page") for each in server.requests)


def content_of(reading):
    (group,) = reading.groups
    assert (group.creator, group.venue) == (None, None)
    return group.content
