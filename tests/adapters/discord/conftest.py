import pytest
from discord.gateway import DiscordWebSocket
from discord.http import Route

from adapters.discord import connection
from core.store import Store
from tests.support.discord.driver import Driver
from tests.support.discord.rig import Rig


@pytest.fixture
async def unstarted(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "IDENTIFY_SECONDS", 0)
    monkeypatch.setattr(Route, "BASE", Route.BASE)
    monkeypatch.setattr(DiscordWebSocket, "DEFAULT_GATEWAY", DiscordWebSocket.DEFAULT_GATEWAY)
    driver, store = Driver(), Store(tmp_path / "store.db")
    await driver.start()
    rig = Rig(driver, store)
    yield rig
    await rig.intake.close()
    store.close()
    await driver.close()


@pytest.fixture
async def rig(unstarted):
    await unstarted.start()
    yield unstarted
    await unstarted.stop()
