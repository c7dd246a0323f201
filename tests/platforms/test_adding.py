"""The manual's example platform, added to a copy of the package as the manual says."""

import re
import shutil
from pathlib import Path

import pytest

import tokentrail as package
from tests.support.command import tokentrail, write_lines
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import mint
from tokentrail.platforms.shapes import Shape, Shapes, SourceType

MANUAL = Path(__file__).parents[2] / "docs" / "add-a-platform.md"


def test_one_folder_and_one_registry_line_are_enough(tmp_path):
    platforms = shutil.copytree(Path(package.__file__).parent, tmp_path / "tokentrail") / "platforms"
    (platforms / "purr").mkdir()
    for name, code in re.findall(r"## `(\w+\.py)`.*?```python\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        (platforms / "purr" / name).write_text(code)
    registry = platforms / "registry.py"
    registry.write_text(registry.read_text().replace('    "web",\n', '    "purr",\n    "web",\n'))

    rows = [
        {"mint": mint(n), "created_at": f"2026-01-0{n}T00:00:00Z", "website": "https://purr.example/@Cat"}
        for n in (1, 2)
    ]
    rows.append(
        {"mint": mint(3), "created_at": "2026-01-03T00:00:00Z", "website": "https://purr.example/dog/p/9"}
    )
    user = {"id": "7", "name": "Cat", "fans": "4321"}
    post = {"author": user, "text": f"CA: {mint(3)}", "posted_at": "2026-01-03T00:00:05Z", "paws": 12}
    with ThreadedLoopback() as server:
        server.reply("/purr/posts/9", post)
        server.reply("/purr/users/cat", user)
        env = server.env() | {"PYTHONPATH": str(tmp_path), "TOKENTRAIL_DB": str(tmp_path / "trail.db")}
        tokentrail("record", "--from", write_lines(tmp_path / "tokens.jsonl", rows), env=env)
        tokentrail("refresh", "--now", mint(1), env=env)
        assert sum(seen.path == "/purr/users/cat" for seen in server.requests) == 2
    assert "4,321" in tokentrail("show", mint(2), env=env).stdout
    users = tokentrail("who", "@cat", "--json", env=env).stdout
    assert all(mint(n) in users for n in (1, 2, 3))
    assert "@dog" in tokentrail("show", mint(3), env=env).stdout


def test_a_post_url_with_a_handle_is_refused_without_its_anonymous_form():
    with pytest.raises(ValueError, match="anonymous_url"):
        SourceType("post", "content", "https://purr.example/{handle}/p/{id}")


def test_accounts_are_refused_if_who_could_not_find_them_by_name():
    profile = Shape("profile", SourceType("profile", "account", "https://purr.example/{id}"), r"/(?P<id>\w+)")
    with pytest.raises(ValueError, match="`fields`"):
        Shapes("purr", home="https://purr.example", hosts=["purr.example"], shapes=[profile])
