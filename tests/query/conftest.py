import pytest

from tests.query.scene import scene_on


@pytest.fixture
async def scene(db_url):
    async with scene_on(db_url) as made:
        yield made
