import pytest

from adapters.discord.connection import check_token
from core.config.platforms import DiscordConfig
from core.delivery.cards import Card
from core.errors import Refusal
from tests.support.chat import eventually
from tests.support.discord.driver import ChannelFeed
from tests.support.discord.world import BOT, BOT_ROLE, FORUM


async def test_a_bad_setup_is_refused_with_its_fix(unstarted):
    server = unstarted.server

    async def refusal(**config):
        with pytest.raises(Refusal) as raised:
            await unstarted.new_adapter(**config).start()
        return str(raised.value)

    bot = await check_token(DiscordConfig(**server.config()))
    assert f"client_id={BOT}" in bot.invite_link and "applications.commands" in bot.invite_link
    assert server.gateway.identifies == 0

    assert "Reset Token" in await refusal(token="wrong")
    server.fail("me", 503)
    assert "`discord.api_url`" in await refusal()
    assert "its gateway did not answer" in await refusal(gateway_url=f"{server.url}/nothing")
    server.message_content = False
    assert "Message Content Intent" in await refusal()
    with pytest.raises(Refusal, match="Message Content Intent"):
        await check_token(DiscordConfig(**server.config()))
    server.gateway.identifies = 990
    assert "would revoke" in await refusal()
    server.interactions_endpoint = "https://example.com/hook"
    assert "Interactions Endpoint URL" in await refusal()


async def test_the_slash_command_is_written_only_when_it_differs(rig):
    await eventually(lambda: rig.server.commands)
    await rig.stop()
    await rig.start()
    await eventually(lambda: len(rig.server.calls_to("commands")) == 2)
    await rig.thread()
    assert len(rig.server.calls_to("set_command")) == 1

    rig.server.commands["threadhand"]["options"] = []
    await rig.stop()
    await rig.start()
    await eventually(lambda: rig.server.commands["threadhand"]["options"])


@pytest.mark.parametrize("lose_events", [False, True])
async def test_a_reply_sent_while_the_socket_is_dead_runs_once(rig, lose_events):
    thread, place = await rig.thread()
    rig.server.gateway.cut(lose_events)
    await eventually(lambda: not rig.adapter.connected)
    await rig.show(place, Card("Posting still works"))
    await rig.mina.reply(thread, "missed")

    rig.server.gateway.restore()
    await eventually(lambda: rig.adapter.connected)
    await rig.mina.reply(thread, "live")
    await rig.received("live")
    assert [message.text for message in rig.messages] == ["task", "missed", "live"]
    assert rig.server.gateway.identifies == 1 + lose_events


async def test_a_restart_reads_what_was_said_meanwhile_in_order(rig):
    server = rig.server
    thread, place = await rig.thread()
    await rig.show(place, Card("Header"))
    await rig.mina.direct_message("hello")
    await rig.received("hello")
    quiet = rig.driver.named("quiet")
    await rig.stop()

    for number in range(130):
        await rig.mina.reply(thread, str(number))
    server.edit(thread.starter, f"<@{BOT}> task, changed")
    server.archive(thread.channel)
    await rig.mina.direct_message("direct")
    server.say(rig.driver.named("never used"), rig.noor.id, f"<@&{BOT_ROLE}> by role")
    server.add_forum_post(
        server.add_channel("help", kind=FORUM), rig.noor.id, "Bug", f"<@{BOT}> post"
    )
    server.fail("history", 503)
    await rig.start()
    await rig.mina.reply(ChannelFeed(server, thread.id), "live")
    await rig.received("live")

    in_thread = [message.text for message in rig.messages if message.place == place]
    assert in_thread == ["task", *map(str, range(130)), "live"]
    others = sorted(message.text for message in rig.messages if message.place != place)
    assert others == ["by role", "direct", "hello", "post"]
    assert [revision.text for revision in rig.revisions] == ["task, changed"]
    assert quiet.id not in [call.ids["channel"] for call in server.calls_to("history")]
