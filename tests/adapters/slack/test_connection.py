import time

import pytest

from adapters.slack.adapter import SlackAdapter
from adapters.slack.installation import check_installation
from core.config.platforms import SlackConfig
from core.delivery.events import Gap
from core.errors import Refusal
from tests.support.chat import eventually
from tests.support.slack.server import APP_TOKEN, BOT_TOKEN


@pytest.mark.parametrize(
    ("key", "token"),
    [
        ("bot_token", "xoxb-wrong"),
        ("app_token", "xapp-wrong"),
        ("bot_token", APP_TOKEN),
        ("app_token", BOT_TOKEN),
    ],
)
async def test_a_bad_token_is_named(slack, bot, key, token):
    adapter = SlackAdapter(SlackConfig(**slack.server.config() | {key: token}), bot)
    with pytest.raises(Refusal, match=f"slack.{key}") as refused:
        await adapter.start()
    assert token not in str(refused.value)
    assert not adapter.connected


async def test_checking_an_installation(slack):
    config = SlackConfig(**slack.server.config())
    assert (await check_installation(config)).team == "Test"
    slack.server.fail("auth.test", 503)
    with pytest.raises(Refusal, match="could not be reached"):
        await check_installation(config)
    slack.server.scopes.remove("files:read")
    with pytest.raises(Refusal, match=r"files:read.*reinstall"):
        await check_installation(config)


async def test_another_programs_variables_change_nothing(slack, bot, mina, monkeypatch):
    for name in ("SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET", "SLACK_BOT_TOKEN"):
        monkeypatch.setenv(name, "other")
    adapter = SlackAdapter(SlackConfig(**slack.server.config()), bot)
    await adapter.start()
    await mina.mention("hello")
    await adapter.close()
    assert bot.texts == ["hello"]


async def test_a_message_that_was_not_stored_is_not_acknowledged(bot, mina, thread, monkeypatch):
    async def fail_once(message):
        monkeypatch.delattr(bot, "receive")
        raise OSError("disk full")

    bot.receive = fail_once
    await mina.reply(thread, "again")
    await eventually(lambda: "again" in bot.texts)
    assert bot.texts == ["start", "again"]


async def test_a_refresh_opens_a_new_socket_and_closes_the_old(slack, adapter, bot, mina):
    sockets = slack.server.sockets
    await sockets.refresh()
    await eventually(lambda: sockets.connections == 2 and len(sockets.open) == 1)
    await mina.mention("hello")
    assert adapter.connected and bot.texts == ["hello"]


async def test_what_was_said_in_a_gap_is_read_in_order(slack, adapter, bot, mina, thread):
    sockets = slack.server.sockets
    bot.next_gap = Gap(time.time(), (thread.place,), ("CGONE", thread.place.channel))
    sockets.refusing = True
    sockets.cut()
    await eventually(lambda: not adapter.connected)
    heard = bot.times_heard
    missed = [f"reply {n}" for n in range(20)]
    for text in missed:
        await mina.reply(thread, text)
    await mina.reply(await mina.mention("new task"), "and its reply")
    await mina.direct_message("a first direct message")
    slack.server.fail("conversations.history", 429)
    slack.server.fail("conversations.replies", 500)
    sockets.refusing = False

    await eventually(lambda: adapter.connected and sockets.open)
    await mina.reply(thread, "live")
    assert bot.times_heard == heard
    await eventually(lambda: bot.times_heard > heard)
    assert [m.text for m in bot.messages if m.place == thread.place] == ["start", *missed, "live"]
    others = [m.text for m in bot.messages if m.place != thread.place]
    assert others == ["new task", "and its reply", "a first direct message"]
