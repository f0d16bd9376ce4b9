import time
from types import SimpleNamespace

from bot.dispatch import Dispatcher
from bot.features.wiring import REGISTRY
from bot.framework.app import App
from core.access.people import Account
from core.config import Config
from core.delivery.directory import Directory
from core.delivery.events import Message
from core.delivery.masking import Masker
from core.delivery.notices import get_notice
from core.delivery.places import Place
from core.delivery.plain import card_text
from core.delivery.surface import Channel, Unavailable
from core.store import Store
from tests.support.chat import eventually


async def test_a_message_outwaits_an_hour_without_the_web_api(tmp_path, monkeypatch):
    monotonic, outage = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + sum(outage))

    async def fetch_channel(channel):
        if sum(outage) < 3600:
            outage.append(1200)
            raise Unavailable("HTTP 503")
        return Channel("general")

    config = Config(data_dir=tmp_path, access={"members": ["slack:U1"]})
    store = Store(tmp_path / "store.db")
    app = App(config, store, REGISTRY, None, Directory(config, store), None, Masker([]))
    slack = SimpleNamespace(name="slack", fetch_channel=fetch_channel)
    app.directory.platforms["slack"] = app.outboxes["slack"] = slack
    dispatcher, place = Dispatcher(app), Place("slack", "C1", "1.0")
    dispatcher.intake.open()
    await dispatcher.receive(Message("1.0", place, Account("slack", "U1"), "!stopp", 1, True))

    answer = await eventually(lambda: store.run(get_notice, "1"), seconds=3660)
    store.close()
    assert "Did you mean `!stop`?" in card_text(answer)
