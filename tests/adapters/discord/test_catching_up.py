import time

import pytest

from adapters.discord import connection, listening
from core.delivery.cards import Card
from core.delivery.gaps import heard_until, set_heard
from core.delivery.places import Place
from core.delivery.surface import Unavailable
from core.delivery.threads import bind_thread
from core.store import Db
from tests.support.chat import eventually
from tests.support.discord.driver import ChannelFeed
from tests.support.discord.world import GUILD

DAY = 86_400


@pytest.fixture(autouse=True)
def often(monkeypatch):
    monkeypatch.setattr(listening, "_HEARD_SECONDS", 0.05)
    monkeypatch.setattr(connection, "_TOKEN_SECONDS", 0.1)


async def test_only_an_answered_heartbeat_shows_that_nothing_was_missed(rig):
    async def let_time_pass():
        checks = len(rig.server.calls_to("me"))
        await eventually(lambda: len(rig.server.calls_to("me")) > checks + 2)
        return await rig.store.run(heard_until, "discord")

    heard = await let_time_pass()
    assert await let_time_pass() == heard

    async def is_heard_later():
        await rig.adapter._client.ws.send_heartbeat({"op": 1, "d": None})
        return await let_time_pass() > heard

    # The platform's clock is read in whole seconds, so at first it may even step back.
    await eventually(is_heard_later)


async def test_a_reply_does_not_wait_for_400_archived_threads(rig):
    thread, place = await rig.thread()
    await rig.show(place, Card("Header"))
    await rig.stop()
    for number in range(400):
        other = Place("discord", place.channel, str(10**17 + number))
        await rig.store.run(bind_thread, other, "c1", time.time())
    await rig.store.run(
        Db.change, "UPDATE threads SET active_at = active_at - 60 WHERE place = ?", place.key
    )
    await rig.mina.reply(thread, "missed")
    rig.server.archive(thread.channel)
    await rig.start(catch_up=False)
    await eventually(lambda: rig.server.calls_to("history"))
    await rig.mina.reply(ChannelFeed(rig.server, thread.id), "live")
    await rig.received("live")
    assert [message.text for message in rig.messages] == ["task", "missed", "live"]
    assert len(rig.server.calls_to("history")) < 200


async def test_a_long_gap_reads_an_old_thread_that_was_archived_again(rig):
    thread, place = await rig.thread()
    await rig.show(place, Card("Header"))
    await rig.stop()
    await rig.store.run(Db.change, "UPDATE threads SET active_at = active_at - 60 * 86400")
    await rig.store.run(set_heard, "discord", time.time() - 4 * DAY)
    await rig.mina.reply(thread, "missed")
    rig.server.archive(thread.channel)
    await rig.start()
    await rig.received("missed")


async def test_a_revoked_token_is_noticed_by_an_idle_bot(rig):
    token, rig.server.token = rig.server.token, "another"
    await eventually(lambda: not rig.adapter.connected)
    rig.server.token = token
    await eventually(lambda: rig.adapter.connected)


async def test_a_server_in_an_outage_is_not_taken_for_having_no_roles(rig):
    rig.server.gateway.dispatch("GUILD_DELETE", {"id": GUILD, "unavailable": True})
    await eventually(lambda: rig.adapter._client.guilds[0].unavailable)
    with pytest.raises(Unavailable):
        await rig.adapter.fetch_groups(rig.mina.id)
