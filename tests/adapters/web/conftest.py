import pytest

from tests.support.web.client import Client
from tests.support.web.rig import Rig


@pytest.fixture
async def rig(tmp_path):
    async with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture
async def stranger(rig):
    client = Client(rig.console_url)
    yield client
    await client.close()


@pytest.fixture
async def mina(rig):
    return await rig.driver.person("mina").client()
