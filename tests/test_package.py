"""The package as it is installed: its public names, and a wheel that works away from the checkout."""

import inspect
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import get_args, get_type_hints

import tokentrail

ROOT = Path(__file__).parent.parent


def test_the_public_names_are_the_calls_their_errors_and_every_type_that_they_return():
    public = {name: getattr(tokentrail, name) for name in tokentrail.__all__}
    received = {}

    def follow(hint):
        for argument in get_args(hint):
            follow(argument)
        if inspect.isfunction(hint):
            follow(get_type_hints(hint, localns=public).get("return"))
        elif inspect.isclass(hint) and hint.__module__.startswith("tokentrail"):
            if received.get(hint.__name__) is hint:
                return
            assert received.setdefault(hint.__name__, hint) is hint, "two public types have one name"
            for name, member in [*get_type_hints(hint).items(), *vars(hint).items()]:
                if not name.startswith("_"):
                    follow(getattr(member, "fget", None) or getattr(member, "func", member))

    calls = ("open", "read_page", "record", "route")
    for name in calls:
        follow(public[name])
    errors = ("InputError", "StoreError", "TokentrailError", "UsageError")
    assert received == {name: public[name] for name in public.keys() - {*calls, *errors, "__version__"}}


def test_the_public_names_are_loaded_on_first_use():
    program = (
        "import sys, tokentrail; print(*(name for name in sys.modules if name.startswith('tokentrail.')))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name.split(".")[1] for name in loaded} == {"model"}


def test_a_wheel_holds_every_file_and_runs_the_demo(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    installed = tmp_path / "installed"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed)
    assert _files(installed / "tokentrail") == _files(ROOT / "src" / "tokentrail")

    program = "import tokentrail.cli.main as cli; print(cli.__file__); cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "demo", "--db", tmp_path / "demo.db"],
        env=os.environ | {"PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.startswith(str(installed))
    assert "2nd token on this tweet, 41 s after the first" in done.stdout
    with tokentrail.open(tmp_path / "demo.db") as trail:
        platforms = {
            each.platform for token in trail.tokens().tokens for each in trail.token(token.mint).entries
        }
    assert platforms >= {
        "x",
        "telegram",
        "youtube",
        "tiktok",
        "instagram",
        "reddit",
        "github",
        "discord",
        "web",
    }


def _files(folder):
    return {
        path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"
    }


def test_the_library_leaves_its_process_as_it_found_it(tmp_path):
    program = """
import asyncio, gc, logging, os, pkgutil, resource, signal, sys
from importlib import import_module

def state():
    return (
        gc.get_threshold(), gc.isenabled(), gc.get_freeze_count(), sys.getswitchinterval(),
        sys.getrecursionlimit(), dict(os.environ), logging.root.handlers[:], logging.root.level,
        signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM),
        resource.getrlimit(resource.RLIMIT_NOFILE), asyncio.get_event_loop_policy(),
    )

before = state()
import tokentrail
for module in pkgutil.walk_packages(tokentrail.__path__, "tokentrail."):
    if module.name.split(".")[1] not in ("__main__", "cli"):
        import_module(module.name)
from tokentrail.demo.sample import write_sample
from pathlib import Path
tokens, replies = write_sample(Path.cwd())
with tokentrail.open("db", replay=[str(replies)]) as trail:
    assert trail.record(file=tokens).tokens == trail.features().num_rows > 0
    trail.top("all"), trail.outcomes(), trail.backtest("post_rank == 1")
assert state() == before, [(was, now) for was, now in zip(before, state()) if was != now]
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
