"""The history that a fork brings along."""

from tests.stories.test_deleting import ask_to_delete
from tests.stories.test_teamwork import nth_thread
from tests.support.chat import eventually, everywhere, in_chat
from tests.support.daemon import SCRIPTED_AGENT


async def export_of(person, daemon, thread):
    await person.reply(thread, "!export")
    return (await thread.wait_for_file(f"transcript-{await daemon.id_of(thread)}.md")).decode()


async def fork_of(person, platform, daemon, thread, task):
    ((known,),) = daemon.query("SELECT count(*) FROM listed_conversations")
    await person.reply(thread, f"!fork {task}")
    fork = await nth_thread(platform, daemon, known + 1)
    await fork.wait_for("No files changed")
    return fork


@everywhere
async def test_a_fork_of_a_fork_keeps_the_history_of_a_deleted_source(platform, daemon):
    await daemon.start(agents={"other": {"command": SCRIPTED_AGENT}})
    mina = platform.person("mina")
    first = await mina.mention("Kettle [[say Steel.]]")
    await first.wait_for("No files changed")
    second = await fork_of(mina, platform, daemon, first, "Lid [[say Copper.]]")
    await mina.click(await ask_to_delete(mina, first), "Delete")
    await eventually(lambda: len(daemon.query("SELECT 1 FROM listed_conversations")) == 1)
    third = await fork_of(mina, platform, daemon, second, "Handle [[say Oak.]]")

    history = (await third.wait_for("Before the fork")).text
    assert history.index("Kettle") < history.index("Lid") and "Handle" not in history
    await mina.reply(third, "!agent other")
    await mina.reply(third, "[[echo]]")
    recap = (await third.wait_for("You are taking over")).text
    for told in (recap, await export_of(mina, daemon, third)):
        places = [told.rindex(word) for word in ("Kettle", "Steel", "Lid", "Copper", "Handle")]
        assert places == sorted(places)


@in_chat
async def test_a_fork_in_a_wider_channel_gets_only_what_was_asked_there(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    platform.channel("secret", ["mina"])
    private = await mina.mention("Plans\nBuy Globex [[say Noted.]]", "secret")
    await private.wait_for("No files changed")
    public = await mina.mention(f"!continue {await daemon.id_of(private)}")
    await public.wait_for("The agent last said")
    await mina.reply(public, "Order tea [[say Ordered.]]")
    await public.wait_for("No files changed")

    fork = await fork_of(mina, platform, daemon, public, "[[echo]]")
    await fork.wait_for("only what was asked in this channel")
    for told in (await fork.text(), await export_of(mina, daemon, fork)):
        assert "Order tea" in told and "Globex" not in told
