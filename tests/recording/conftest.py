import pytest

from tests.support.recording import rig_on


@pytest.fixture
async def rig(store_url):
    async with rig_on(store_url) as made:
        yield made
