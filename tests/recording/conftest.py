import pytest

from tests.support.recording import rig_on


@pytest.fixture
async def rig(db_url):
    async with rig_on(db_url) as made:
        yield made
