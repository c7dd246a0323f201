"""`tokentrail record` beside Scrapy and Crawlee on real pages, in pages per CPU-second, start-up included.

    python -m benchmarks.crawl PAGES

PAGES is a folder with `html/*.html.gz`. They are served over loopback under as many addresses as it takes. The
peers save three OpenGraph fields. tokentrail does its whole job: route, lock, fetch, extract, ownership, graph and
a durable write. Every name resolves to the loopback server, so no real feed or image is requested.

The second row is nearer to real use, and is not like for like: tokentrail then opens a connection for each page and
makes two look-ups beside it, while the peers still make one request on a kept connection. The third row also
compresses and keeps a copy of each page, which the peers do not, so the first two run with the archive off.
"""

import argparse
import compileall
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from aiohttp import web

import tokentrail
from tests.support.command import COMMAND, write_lines
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import mint


def cpu_seconds(command, **options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def ours(server, urls, folder, *, archive=False):
    rows = write_lines(
        folder / "tokens.jsonl", [{"mint": mint(n), "website": url} for n, url in enumerate(urls)]
    )
    command = [*COMMAND, "record", "--from", rows, "--allow-private", "--json", "--db", folder / "trail.db"]
    env = os.environ | server.env() | ({} if archive else {"TOKENTRAIL_SITE_ARCHIVE_BYTES": "0"})
    seconds, out = cpu_seconds(command, env=env, cwd=folder)
    return seconds, json.loads(out)["entries"].get("web", {}).get("ok", 0)


def peer(name, urls, folder):
    (folder / "urls").write_text("\n".join(urls))
    seconds, _ = cpu_seconds(
        [sys.executable, "-m", "benchmarks.crawlers", name, folder / "urls", folder / "out"]
    )
    return seconds, len((folder / "out").read_text().splitlines())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pages", type=Path)
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    # pip compiled the peers as it installed them, which it does not do for a checkout.
    compileall.compile_dir(Path(tokentrail.__file__).parent, quiet=1)
    bodies = [gzip.decompress(file.read_bytes()) for file in sorted(options.pages.glob("html/*.html.gz"))]

    async def page(request):
        number = request.path.removeprefix("/page/")
        if not number.isdigit():
            return web.Response(status=404)
        return web.Response(body=bodies[int(number) % len(bodies)], content_type="text/html")

    with ThreadedLoopback() as server:
        server.handle("/page/*", page)
        server.reply("/rdap-bootstrap/*", {"services": [[["com"], ["https://rdap.example/"]]]})
        server.reply("/rdap/*", {"objectClassName": "domain", "events": []})
        server.reply("/urlscan/*", {"results": []})
        urls = [f"{server.url}/page/{n}" for n in range(options.count)]
        domains = [f"http://coin{n}.com/page/{n}" for n in range(options.count)]
        runners = {
            "tokentrail": lambda folder: ours(server, urls, folder),
            "tokentrail, each page on its own domain, with RDAP and urlscan": lambda folder: ours(
                server, domains, folder
            ),
            "tokentrail, each page on its own domain, and archived (the default)": lambda folder: ours(
                server, domains, folder, archive=True
            ),
            "Scrapy": lambda folder: peer("scrapy", urls, folder),
            "Crawlee": lambda folder: peer("crawlee", urls, folder),
            "a bare aiohttp and selectolax loop": lambda folder: peer("bare", urls, folder),
        }
        runs = {name: [] for name in runners}
        for _ in range(options.rounds):
            for name, runner in runners.items():
                with tempfile.TemporaryDirectory() as folder:
                    runs[name].append(runner(Path(folder)))
                server.requests.clear()

    best = {name: min(each) for name, each in runs.items()}
    fastest_peer = min(best["Scrapy"][0], best["Crawlee"][0])
    print(f"{options.count:,} pages, best of {options.rounds} rounds\n")
    print("| | saved | CPU-seconds | pages per CPU-second | against the faster peer |\n|---|---|---|---|---|")
    for name, (seconds, saved) in best.items():
        print(
            f"| {name} | {saved:,} | {seconds:.2f} | {options.count / seconds:,.0f} | {fastest_peer / seconds:.2f}x |"
        )


if __name__ == "__main__":
    main()
