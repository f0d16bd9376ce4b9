import pytest

from bot.features.wiring import REGISTRY, make_hooks
from bot.framework.app import App
from core.delivery.directory import Directory
from core.delivery.masking import Masker


@pytest.fixture
async def make_app(loop):
    """Makes the bot, with all its features and no platform, on a `loop` that has started."""
    apps = []

    def make():
        config, store = loop.config, loop.store
        directory = Directory(config, store)
        apps.append(App(config, store, REGISTRY, make_hooks, directory, None, Masker()))
        return apps[-1]

    yield make
    for app in apps:
        await app.tasks.close()
        await app.engine.close()
