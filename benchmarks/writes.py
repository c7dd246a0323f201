"""Times the commands that change a store, on stores that benchmarks.synthetic built. It adds tokens to them.

    python -m benchmarks.writes /tmp/100.db /tmp/100k.db /tmp/1m.db

Each runs three times, against loopback providers that answer at once.
"""

import argparse
import os
import tempfile
from pathlib import Path
from uuid import uuid4

from benchmarks.providers import providers
from benchmarks.reads import HEADING, report, run
from tests.support.command import write_lines
from tests.support.stand_in import mint


def new_tokens(count):
    names = [uuid4() for _ in range(count)]
    rows = [{"mint": mint(name), "twitter": f"https://x.com/a/status/{name.int >> 66}"} for name in names]
    return str(write_lines(Path("tokens.jsonl"), rows))


COMMANDS = {
    "record, one token": lambda: ["record", "--from", new_tokens(1)],
    "record --offline, 1,000 tokens": lambda: ["record", "--offline", "--from", new_tokens(1000)],
    "retry, 10 tokens": lambda: ["retry"],
    "reconcile, 100 tokens": lambda: ["reconcile", "--from", new_tokens(100)],
    "refresh --limit 20": lambda: ["refresh", "--limit", "20"],
    "prune --account, not confirmed": lambda: ["prune", "--account", "x:1", "--json"],
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("stores", nargs="+", metavar="DB")
    stores = [db if "://" in db else os.path.abspath(db) for db in parser.parse_args().stores]
    with tempfile.TemporaryDirectory() as folder, providers() as world:
        os.chdir(folder)  # Away from any .env with real keys.
        os.environ |= world.env()
        for db in stores:
            print(f"\n{db}\n{HEADING}")
            for name, arguments in COMMANDS.items():
                wall, cpu, _ = zip(*(run(db, *arguments()) for _ in range(3)), strict=True)
                report(f"tokentrail {name}", wall, cpu)


if __name__ == "__main__":
    main()
