"""Ownership verdicts on real token sites, against their labels.

    python -m benchmarks.sites FOLDER... [--repositories CLONES] [--misses]

Each FOLDER has gzipped documents and an `index.jsonl` of labels. CLONES holds a clone of each site's repository at
`OWNER+NAME/repo`, from which the site's scripts are read, as far as the recorder would read them. Without a clone,
only the document is read. Nothing is requested or run. Every third site of each folder is also scored apart: those
sites were held out while the rules for scripts and placeholders were written.
"""

import argparse
import gzip
import json
import posixpath
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tokentrail import read_page
from tokentrail.platforms.web.site_files import MOST_FILES

STRANGER = "7GCihgDB8fe6KNjn2MYtkzZcRjQy3t9GHdC8uHYmW2hr"
COLUMNS = ("own mint matched", "another's told", "placeholders found", "false other", "false placeholder")


def file_of(clone, label, url):
    """Empty if the repository lacks it, as after a 404."""
    inside = unquote(urlsplit(url).path).removeprefix(label["base_path"]).lstrip("/")
    path = posixpath.join(posixpath.dirname(label["source"].partition(":")[2]), inside)
    command = ["git", "-C", clone, "show", f"{label['commit']}:{path}"]
    return subprocess.run(command, capture_output=True, check=False).stdout


def claim_of(folder, label, clones):
    url = label.get("url") or f"https://{label['host'] or label['id'] + '.example'}{label['base_path']}"
    page = read_page(gzip.decompress((folder / label["file"]).read_bytes()), url)
    clone = clones and clones / label["source"].partition(":")[0].replace("/", "+") / "repo"
    if clone and "commit" in label and clone.exists():
        for _ in range(MOST_FILES):
            if urls := page.script_urls:
                page = page.with_scripts({urls[0]: file_of(clone, label, urls[0])})
    return page.claim


def outcomes(label, claim):
    """For each column that applies to this site, whether it counts."""
    mints = label.get("own_mints", label.get("contract_addresses"))
    has_slot, verdict = label.get("placeholder", label.get("ca_placeholder")), claim.verdict(STRANGER)
    found = {"false other": verdict == "other" and claim.presented[0] not in mints}
    if mints:
        found["own mint matched"] = claim.verdict(mints[0]) == "match"
        found["another's told"] = verdict == "other" and claim.presented[0] in mints
    if has_slot and not mints:
        found["placeholders found"] = verdict == "placeholder"
    elif has_slot is not None:
        found["false placeholder"] = verdict == "placeholder"
    return found


def scored(folder, clones=None):
    """(label, whether it was held out, outcomes) for each site."""
    for number, line in enumerate((folder / "index.jsonl").read_text(encoding="utf-8").splitlines()):
        label = json.loads(line)
        yield label, number % 3 == 2, outcomes(label, claim_of(folder, label, clones))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--repositories", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the wrong verdicts that are not held out")
    parser.add_argument("--no-held-out", action="store_true", help="leave the held-out sites out")
    options = parser.parse_args()
    counted, of = Counter(), Counter()
    rows = ["the rest"] if options.no_held_out else ["all", "held out"]
    for folder in options.folders:
        for label, is_held, found in scored(folder, options.repositories):
            for column, counts in found.items():
                for row in ("all", "held out" if is_held else "the rest"):
                    counted[row, column] += counts
                    of[row, column] += 1
                if options.misses and not is_held and counts == column.startswith("false"):
                    print(f"{column}: {folder / label['file']} {label.get('note', '')}")
    print(f"| sites | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    for row in rows:
        print(f"| {row} | {' | '.join(f'{counted[row, each]} of {of[row, each]}' for each in COLUMNS)} |")


if __name__ == "__main__":
    main()
