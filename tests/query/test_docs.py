"""docs/features.md is true."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import tokentrail as api
from tests.support.command import tokentrail
from tokentrail.query.columns import COLUMNS

PAGE = (Path(__file__).parents[2] / "docs/features.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def test_the_dictionary_lists_exactly_the_real_columns(tmp_path):
    kinds = re.findall(r"`(\w+)`", re.search(r"KIND is each of (.*?)\.", PAGE)[1])
    listed = [
        (name.replace("KIND", kind), type, meaning)
        for name, type, meaning in re.findall(r"^\| `(\w+)` \| (\w+) \| (.*) \|$", PAGE, re.MULTILINE)
        for kind in (kinds if "KIND" in name else [""])
    ]
    assert sorted(listed) == sorted(COLUMNS)
    with api.open(tmp_path / "t.db", create=True) as trail:
        assert sorted(trail.features().column_names) == sorted(name for name, _, _ in listed)


def test_the_walk_through_runs_as_written(tmp_path):
    for name, text in zip(("launches.csv", "labels.csv"), blocks("csv"), strict=True):
        (tmp_path / name).write_text(text)
    for line in blocks("sh")[0].splitlines():
        tokentrail(*shlex.split(line)[1:], cwd=tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", *blocks("python")], cwd=tmp_path, text=True)
    assert [printed] == blocks("text")
