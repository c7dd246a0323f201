"""docs/reference/columns.md is true of the table that users get."""

import re
from pathlib import Path

import tokentrail as api

PAGE = (Path(__file__).parents[2] / "docs/reference/columns.md").read_text()


def test_the_page_lists_exactly_the_real_columns(tmp_path):
    features = PAGE.partition("\n## Outcomes")[0]
    kinds = re.findall(r"`(\w+)`", re.search(r"KIND is each of (.*)", features)[1])
    listed = [
        name.replace("KIND", kind)
        for name in re.findall(r"^\| `(\w+)` \|", features, re.MULTILINE)
        for kind in (kinds if "KIND" in name else [""])
    ]
    with api.open(tmp_path / "t.db", create=True) as trail:
        assert sorted(trail.features().column_names) == sorted(listed)
