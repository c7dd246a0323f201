from contextlib import ExitStack

import pytest

from tests.support.command import tokentrail
from tests.support.servers import Redis
from tokentrail.app import open_store
from tokentrail.settings import Settings


@pytest.fixture
async def store(db_url):
    async with open_store(Settings(db=db_url), create=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def three_redis(tmp_path_factory):
    with ExitStack() as stack:
        yield [stack.enter_context(Redis(tmp_path_factory.mktemp("redis"))) for _ in range(3)]


@pytest.fixture(params=["file", "store", "redis", "redlock"])
def shared(request, tmp_path):
    """The settings of workers that share a store, for each back end of locks and limits."""
    if request.param == "file":
        return {"db": str(tmp_path / "trail.db")}
    settings = {"db": request.getfixturevalue("mongo_url")}
    if request.param == "redis":
        settings["redis_url"] = request.getfixturevalue("redis").url
    if request.param == "redlock":
        settings["redis_url"] = ", ".join(server.url for server in request.getfixturevalue("three_redis"))
    return settings


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A store that tests only read."""
    tokentrail("demo", "--db", db := str(tmp_path_factory.mktemp("demo") / "trail.db"))
    return db
