import asyncio

from core.access.people import Account
from core.delivery.events import Message
from core.delivery.intake import Intake
from core.delivery.places import Place
from core.store import Db, Store
from tests.support.chat import eventually

THREAD, MINA = Place("slack", "C1", "1"), Account("slack", "U1")


async def test_a_reply_that_comes_during_a_stop_still_follows_its_mention(tmp_path):
    store, begun, handled = Store(tmp_path / "store.db"), [], []

    async def never_finish_a_mention(incoming):
        begun.append(incoming.message.text)
        if incoming.message.addressed:
            await asyncio.Event().wait()

    async def handle(incoming):
        handled.append(incoming.message.text)

    stopping = Intake(store, never_finish_a_mention)
    stopping.open()
    await stopping.receive(Message("1", THREAD, MINA, "Fix it", 1, True))
    await eventually(lambda: begun)
    await stopping.close()
    await stopping.receive(Message("2", THREAD, MINA, "And test it", 2, False))
    await store.run(Db.value, "SELECT 1")
    await stopping.close()
    assert begun == ["Fix it"]

    restarted = Intake(store, handle)
    await restarted.resume()
    restarted.open()
    await eventually(lambda: handled == ["Fix it", "And test it"])
    await restarted.close()
    store.close()
