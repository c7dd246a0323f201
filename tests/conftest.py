"""Servers, stores and isolation for every test."""

import gc
import os
from pathlib import Path

import pytest

from tests.support.old_release import unpack
from tests.support.servers import Mongo, Rabbit, Redis, ReplicaSet, quick_folder

_MOST_MEGABYTES = 500
_RESET = Path("/proc/self/clear_refs")
_LONGEST_FILES = [
    "store/test_same_answers.py",
    "scale/test_workers.py",
    "query/test_no_look_ahead.py",
    "query/test_real_tokens.py",
    "recording/test_command.py",
    "service/test_chain_feed.py",
    "server/test_browser.py",
    "server/test_pages.py",
    "scale/test_tls.py",
    "test_caps.py",
    "service/test_faults.py",
]
"""These start first, so that the run does not end with one worker busy and the others idle."""

# At import, so that fixtures of any scope are covered.
for _name in [name for name in os.environ if name.startswith("TOKENTRAIL_")]:
    del os.environ[_name]


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_checkout(tmp_path_factory):
    """Settings are read from the working folder's .env and tokentrail.toml, which may hold real keys."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(autouse=True)
def _no_settings_left_behind():
    before = dict(os.environ)
    yield
    # `tokentrail --db` sets a variable, which must not reach the next test.
    for name in [name for name in os.environ if name.startswith("TOKENTRAIL_") and name not in before]:
        del os.environ[name]


@pytest.fixture(autouse=True)
def _within_memory():
    """With the suite's time-out, this bounds every test of a limit. Only Linux can reset a process's peak."""
    if not os.access(_RESET, os.W_OK):
        yield
        return
    _RESET.write_text("5")
    before = _peak_megabytes()
    yield
    assert _peak_megabytes() - before < _MOST_MEGABYTES


def _peak_megabytes():
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


@pytest.fixture(scope="session")
def mongo():
    with quick_folder() as folder, Mongo(folder) as server:
        yield server


@pytest.fixture(scope="module")
def replica_set():
    with quick_folder() as folder, ReplicaSet(folder) as servers:
        yield servers


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def rabbit():
    with quick_folder() as folder, Rabbit(folder) as server:
        yield server


@pytest.fixture(scope="session")
def old_release(tmp_path_factory):
    """The variables that make `tokentrail` 0.1.0. Shared, so that its source is compiled once."""
    return unpack(tmp_path_factory.mktemp("old"))


@pytest.fixture
def mongo_url(mongo):
    with mongo.database() as url:
        yield url


@pytest.fixture(params=["sqlite", "mongo"])
def db_url(request, tmp_path):
    """Runs the test on a fresh SQLite path, and on a fresh MongoDB database."""
    return str(tmp_path / "trail.db") if request.param == "sqlite" else request.getfixturevalue("mongo_url")


@pytest.fixture(params=["sqlite", "mongo"])
def store_url(request, tmp_path):
    """A quicker `db_url`, for tests that only need a store with no rows: MongoDB's may exist already."""
    if request.param == "sqlite":
        yield str(tmp_path / "trail.db")
    else:
        with request.getfixturevalue("mongo").empty_store() as url:
            yield url


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Two more than the cores, since many tests wait for a timer, a lease or a disk."""
    return (yield) + 2


def pytest_collection_modifyitems(items):
    def turn(item):
        file = item.nodeid.partition("::")[0].removeprefix("tests/")
        return _LONGEST_FILES.index(file) if file in _LONGEST_FILES else len(_LONGEST_FILES)

    items.sort(key=turn)


def pytest_collection_finish():
    # Otherwise the collector walks every test and module again and again.
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and (skipped := reporter.stats.get("skipped")):
        reporter.write_line(f"\n{len(skipped)} skipped, and no test may skip when CI is set", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
