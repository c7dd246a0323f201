"""Times every page and API route of `tokentrail run` while it records, on a store from benchmarks.synthetic.

    python -m benchmarks.pages_served /tmp/month.db [--rate 5] [--rounds 100]

Launches come from the made-up world, and the refresh is on. One client asks for each route in turn, about
tokens picked at random. A SQLite store is copied first; a MongoDB store is recorded into. Linux only.
"""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks.providers import providers
from benchmarks.synthetic import HOT_POST, mint_of
from tests.server.kit import served, until

WHERE = "post_rank == 1 and account_audience > 10000 and creator_graduated >= 1"


def _some(server, count, pick, kind):
    """What `who` takes, for things of a kind that random tokens link."""
    for _ in range(100_000):
        card = server.json(f"/api/v1/tokens/{mint_of(pick.randrange(count))}")
        yield from [use["subject"] for use in card["reuse"] if use["kind"] == kind][:1]


def requests(server, count, rounds):
    """Rounds of (name, path, query). The subjects are picked before any timing."""
    pick = random.Random()
    newest = server.json("/api/v1/tokens", limit=1)["tokens"][0]["launched_at"]
    then = server.json(f"/api/v1/tokens/{mint_of(count * 9 // 10)}")["launched_at"]
    account = next(row["subject"] for row in server.json("/api/v1/top")["rows"] if row["kind"] == "account")
    subjects = {kind: _some(server, count, pick, kind) for kind in ("post", "account", "venue", "site")}
    for _ in range(rounds):
        any_, other, third = (mint_of(pick.randrange(count * 9 // 10)) for _ in range(3))
        on_hot_post = mint_of(pick.randrange(count // 100) * 100 + 50)
        about = {kind: next(each) for kind, each in subjects.items()}
        yield "live", "/", {}
        yield "live, its margin", "/margin", {}
        yield "live, as of", "/", {"as_of": then}
        yield "live, filtered", "/", {"where": "post_rank == 1"}
        yield "live, Telegram only", "/", {"platform": "telegram"}
        for code in ("first_on_post", "reused_post", "recycled_account", "borrowed_site"):
            yield f"live, {code}", "/", {"findings": code}
        yield "token", f"/token/{any_}", {}
        yield "token, as of", f"/token/{other}", {"as_of": then}
        yield "token on the hot post", f"/token/{on_hot_post}", {}
        for kind, subject in about.items():
            yield kind, "/who", {"q": subject}
        yield "the hot post", "/who", {"q": HOT_POST}
        yield "the hot post, known as of", "/who", {"q": HOT_POST, "as_of": newest, "basis": "known"}
        yield "the most used account", "/who", {"q": account}
        yield "search for a ticker", "/search", {"q": "catdog"}
        yield "top", "/top", {}
        yield "top, 7 days", "/top", {"period": "7d"}
        yield "top, all time", "/top", {"period": "all"}
        yield "trace", "/trace", {"q": other}
        yield "backtest, the form", "/backtest", {}
        yield "operations, as of", "/operations", {"as_of": then}
        yield "operations", "/operations", {}
        yield "API tokens", "/api/v1/tokens", {}
        yield "API token", f"/api/v1/tokens/{third}", {}
        yield "API who", "/api/v1/who", {"q": next(subjects["post"])}
        yield "API search", "/api/v1/search", {"q": "catdog"}
        yield "API features", f"/api/v1/tokens/{third}/features", {}
        yield "API trace", "/api/v1/trace", {"q": third}
        yield (
            "API backtest, an hour",
            "/api/v1/backtest",
            {"where": WHERE, "since": f"{pick.randrange(3600, 3900)}s"},
        )
        yield "API top", "/api/v1/top", {}
        yield "API status", "/api/v1/status", {}
        yield "healthz", "/healthz", {}
        yield "metrics", "/metrics", {}


def cpu_clock(server):
    """In ms, of the thread that serves. It leaves out waits for the disk, a database server or a free core."""
    pid = server.process.pid
    child = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
    return lambda: int(Path(f"/proc/{child}/schedstat").read_text().split()[0]) / 1e6


def _figures(times):
    return statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]


def measure(server, world, options):
    stored = server.json("/api/v1/status")["tokens"]
    # Tokens that an earlier run added have other mints.
    count = next(n for n in range(stored // 100 * 100, 0, -100) if server.get(f"/token/{mint_of(n - 1)}").ok)
    asking, times = list(requests(server, count, options.rounds)), defaultdict(list)
    cpu, cpu_times = cpu_clock(server), defaultdict(list)
    until(lambda: world.ask("listeners"))
    world.plan(rate=options.rate)
    began = time.perf_counter()
    for name, path, query in asking:
        spent, asked = cpu(), time.perf_counter()
        reply = server.get(path, **query)
        times[name].append(1000 * (time.perf_counter() - asked))
        cpu_times[name].append(cpu() - spent)
        assert reply.ok, (name, reply.text)
    seconds = time.perf_counter() - began
    metrics = server.get("/metrics").text.splitlines()
    recorded = next(
        line.split()[1] for line in metrics if line.startswith("tokentrail_tokens_recorded_total")
    )
    print(f"{stored:,} tokens; {float(recorded):,.0f} more were recorded in these {seconds:.0f} s")
    print(f"{'ms':32}{'p50':>9}{'p95':>9}{'CPU p50':>9}{'CPU p95':>9}")
    for name, each in times.items():
        print(f"{name:32}" + "".join(f"{ms:9.1f}" for ms in (*_figures(each), *_figures(cpu_times[name]))))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("db")
    parser.add_argument("--rate", type=float, default=5, help="launches a second (about 0.35 are real)")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--in-place", action="store_true", help="record into the file, and not a copy")
    options = parser.parse_args()
    with ExitStack() as stack:
        db = options.db
        if "://" not in db and not options.in_place:
            db = shutil.copy(db, stack.enter_context(tempfile.TemporaryDirectory(dir=Path(db).parent)))
        world = stack.enter_context(providers(delay=0.2))
        env = world.env(site_archive_bytes=0)
        measure(stack.enter_context(served(db, "--feeds", env=env, command="run")), world, options)


if __name__ == "__main__":
    main()
