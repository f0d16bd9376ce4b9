"""A message that a crash interrupted is handled again, in the threads that it had opened."""

import pytest

from tests.support.chat import eventually

OPENERS = {
    "!new Add a cart": "mina: Add a cart",
    "!fork Add a cart": "mina: Add a cart",
    "!review": "mina: Review",
    "!new agent=scripted:2 Add a cart": "(race, 1. scripted)",
}


@pytest.mark.parametrize("command", OPENERS)
async def test_a_crash_leaves_no_empty_thread(platform, daemon, command):
    await daemon.start()
    mina, channel = platform.person("mina"), platform.channel_feed("general")
    thread = await mina.mention("[[write a.txt a]]")
    await thread.wait_for("1 file changed")

    platform.server.delay = 1  # The post has been made, and the bot has not heard so.
    await mina.reply(thread, command)
    await channel.wait_for(OPENERS[command])
    await daemon.kill()
    platform.server.delay = 0
    await daemon.start()

    await eventually(lambda: len(daemon.query("SELECT 1 FROM listed_conversations")) > 1)
    assert len(await channel.find(OPENERS[command])) == 1
