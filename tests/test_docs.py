"""The manual against the product."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import fields

from tests.support.command import tokentrail
from tokentrail.settings import Settings

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def follow(page, folder, env, files=()):
    """Does what the page says, in order, and gives the commands that it ran.

    A `text` block is what the step before it prints, with `...` for lines that are left out.
    """
    files, ran, printed = iter(files), [], None
    for language, text in blocks(DOCS / page):
        if language in ("csv", "toml"):
            (folder / next(files)).write_text(text)
        elif language == "python":
            printed = subprocess.check_output([sys.executable, "-c", text], cwd=folder, text=True)
        elif language == "text":
            pattern = "".join(
                "(?:.*\n)*" if line == "..." else re.escape(line) + " *\n" for line in text.splitlines()
            )
            assert re.fullmatch(pattern, printed), printed
        else:
            assert language == "sh"
            for line in text.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                if program == "export":
                    env.update([arguments[0].split("=")])
                elif program == "unset":
                    del env[arguments[0]]
                elif not line.endswith("# needs the network"):
                    assert program == "tokentrail"
                    printed = tokentrail(*arguments, env=env, cwd=folder, fresh=True).stdout
                    ran.append(arguments[0])
    return ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    contents = page.with_name("README.md") if page.parent != DOCS else PAGES[0]
    assert page == contents or f"({page.relative_to(contents.parent)})" in contents.read_text()


def test_every_setting_and_command_is_in_its_page():
    settings, commands = ((DOCS / "reference" / name).read_text() for name in ("settings.md", "commands.md"))
    assert [each.name for each in fields(Settings) if f"`{each.name}`" not in settings] == []
    names = re.findall(r"^  ([a-z][a-z-]+)  ", tokentrail("--help").stdout, re.MULTILINE)
    assert "record" in names
    assert [name for name in names if not re.search(rf"(`|# )(tokentrail )?{name}\b", commands)] == []


def test_the_tutorial_runs_as_written(tmp_path):
    ran = follow("tutorial.md", tmp_path, {}, ["tokentrail.toml"])
    assert ran == ["demo", "show", "who", "backtest", "features"]

    # `run` checks its rules and destinations at the start, with or without a network.
    offline = ("run", "--offline", "--no-server", "--events", "-")
    tokentrail(*offline, cwd=tmp_path, input="")
    rules = tmp_path / "tokentrail.toml"
    rules.write_text(rules.read_text().replace("post_rank", "post_rnak"))
    assert "post_rnak" in tokentrail(*offline, cwd=tmp_path, input="", expect=2).stderr


def test_the_import_runs_as_written(tmp_path):
    ran = follow("import-files.md", tmp_path, {}, ["launches.csv", "labels.csv"])
    assert ran == ["record", "record", "features"]


def test_the_investigation_runs_as_written(tmp_path):
    tokentrail("demo", "--db", "demo.db", cwd=tmp_path)
    follow("investigate.md", tmp_path, {"TOKENTRAIL_DB": "demo.db"})
    assert (tmp_path / "ring.graphml").exists() and (tmp_path / "case.zip").exists()


def test_the_files_that_contributors_are_sent_to_exist():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", (DOCS / "contributing.md").read_text())
    assert named
    assert [
        name for name in named if not any((top / name).exists() for top in (ROOT, ROOT / "src/tokentrail"))
    ] == []
