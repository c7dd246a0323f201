"""Made-up pages of about 3 MB, each built to make some part of a reader slow."""

from tests.pages.made_up import MINT, address

SIZE = 3_000_000
HEAD = "<title>Cat lands</title><h1>Cat lands</h1>"
LINKED = '<script type="application/ld+json">'


def filled(piece, before="", after=""):
    return lambda: HEAD + before + piece * (SIZE // len(piece)) + after


def repeated(piece):
    return lambda: HEAD + "<script>" + "".join(piece(address(n % 30)) for n in range(3000))


HOSTILE = {
    "nested tags": filled("<div>"),
    "nested lists": filled("<li><ul>"),
    "formatting tags": lambda: HEAD + "".join(f"<b a={n}>" for n in range(50_000)) + "<p>x" * 500_000,
    "attributes": lambda: HEAD + "<meta " + " ".join(f"a{n}" for n in range(400_000)) + ">",
    "many attributes": lambda: HEAD + ("<meta " + " ".join(f"a{n}" for n in range(1400)) + ">") * 400,
    "metas": filled('<meta name="pubdate" content="x">'),
    "open metas": filled('<meta a="'),
    "links": filled("alternate ", "<link ", "hreflang>"),
    "brackets": filled("<"),
    "open tags": filled("<a "),
    "comments": filled("<!--"),
    "scripts": filled("<script>x</script>"),
    "open scripts": filled("<script "),
    "drawings": filled("<svg "),
    "headings": filled("<h2>a - "),
    "noscripts": filled("<noscript>"),
    "spaces": filled(" ", "<p>"),
    "entities": filled("&#" + "9" * 5000 + "&amp"),
    "deep JSON-LD": lambda: HEAD + LINKED + "[" * 900_000 + "</script>",
    "graphs": lambda: HEAD + (LINKED + '{"@graph":' * 400 + "1" + "}" * 400 + "</script>") * 600,
    "wide JSON-LD": lambda: (
        HEAD + LINKED + "[" + ('{"datePublished":[' + '"1 a 2020",' * 200 + "1]},") * 300 + "1]</script>"
    ),
    "years": filled("1 2020 "),
    "times": filled("<time " + "datetime='2020000' " * 15),
    "date classes": filled('class="date date date date '),
    "labels": filled("CA contract is is is is "),
    "fields": filled(" value='CA' "),
    "base58": filled("a"),
    "one address": filled(f"<p>CA: {MINT}"),
    "split addresses": filled("a1<b>"),
    "split by open tags": filled("a<b " + "x" * 290, f"CA: {MINT} "),
    "one split address": filled(f"<p>{MINT[:30]}<wbr>{MINT[30:]}"),
    "glued addresses": filled(f"CA:{MINT}Website "),
    "sections": lambda: (
        HEAD + "".join(f"<h2>Partners</h2>{'Aa (' * 400}CA: {address(n % 30)} " for n in range(1800))
    ),
    "pluses": filled("?a=" * 100 + f" +{MINT}+"),
    "crowded labels": lambda: HEAD + "".join(f"{'<h2>ca the ' * 200}{address(n % 30)} " for n in range(1300)),
    "many addresses": lambda: HEAD + " ".join(address(n) for n in range(500)) * 130,
    "tracking ids": filled(" G-AB12CD34EF", "<script>"),
    "a mint in code": filled(f'a="{MINT}",children:"CA: "+a,', "<script>"),
    "mints in code": repeated(lambda mint: f'{{ca:"{mint}"}},{"<a " * 300}'),
    "variables": lambda: (
        HEAD + "<script>" + "".join(f'aa="{address(n % 30)}";{"${aa}" * 200}' for n in range(2500))
    ),
    "slots in code": filled('"CA:"<b ', "<script>"),
    "backslashes": lambda: (
        HEAD + "<script>" + "".join("\\" * 2000 + f" {address(n % 30)} " for n in range(1400))
    ),
    "imports": filled('import "./a.js";', "<script>"),
    "frames": filled("<iframe src=a>"),
    "styles": filled("@media{.a{", f"<p class=a>CA: {MINT}</p><style>"),
    "invisibles": filled("a\u200b"),
    "past the cap": lambda: HEAD + "<p>cat " * 7_000_000,
}
