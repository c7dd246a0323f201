import pytest

from tests.query.scene import scene_on


@pytest.fixture
async def scene(store_url):
    async with scene_on(store_url) as made:
        yield made
