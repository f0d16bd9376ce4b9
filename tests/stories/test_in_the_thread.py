"""What people do in a thread while they work: the queue, steering, choices and moving on."""

import json

from tests.support.chat import eventually, everywhere, in_chat
from tests.support.daemon import SCRIPTED_AGENT


async def gone(feed, text):
    async def look():
        return not await feed.find(text)

    await eventually(look)


@everywhere
async def test_a_day_in_a_thread(platform, daemon):
    daemon.script_agent(steering=True)
    other = {"command": SCRIPTED_AGENT}
    await daemon.start(agents={"other": other})
    ada, mina, noor = (platform.person(name) for name in ("ada", "mina", "noor"))
    thread = await mina.mention("Begin\n[[say Working.]] [[steered]] [[wait go]]")
    await thread.wait_for("Working.")
    folder = await daemon.worktree_of(thread)

    await noor.reply(thread, "!Steer use tabs")
    await thread.wait_for("Steered: From noor:\nuse tabs")

    for word in ("first", "second", "third"):
        await mina.reply(thread, f"[[say Did {word}.]]")
    third = await thread.wait_for("Queued for the agent: [[say Did third.]]")
    await noor.click(third, "Remove")
    await noor.private.wait_for("Only its author")
    await mina.click(third, "Send next")
    await mina.private.wait_for("1. [[say Did third.]]")
    first = await thread.wait_for("Queued for the agent: [[say Did first.]]")
    form = await mina.open_form(first, "Edit")
    await mina.submit(form, {"Message": "[[say Did the edit.]]"})
    await thread.wait_for("Queued for the agent: [[say Did the edit.]]")
    await mina.reply(thread, "!queue remove 3")
    await gone(thread, "Queued for the agent: [[say Did second.]]")
    await mina.reply(thread, "!aside lunch?")
    await mina.reply(thread, "!mute")
    await thread.wait_for("Muted")
    await noor.reply(thread, "not for the agent")
    await noor.reply(thread, "[[recall]]", mention=True)
    await thread.wait_for("Queued for the agent: [[recall]]")
    (folder / "go").touch()
    heard = (await thread.wait_for("Did third.]] / From mina:\n[[say Did the edit.]]")).text
    assert not [word for word in ("second", "first", "lunch", "not for") if word in heard]
    await gone(thread, "Queued for the agent")

    await mina.reply(thread, "!mute off")
    await mina.reply(thread, "!verbose")
    await mina.reply(thread, "!model")
    await mina.click(await thread.wait_for("The model is small"), "large")
    await thread.wait_for("mina set the model to large")
    await mina.reply(thread, "!effort “HIGH”")
    await mina.reply(thread, "!effort extreme")
    await thread.wait_for("Choose from low, high")
    await mina.reply(thread, "!mode yolo")
    await thread.wait_for("for admins")
    await daemon.kill_and_restart()
    await mina.reply(thread, "[[think Pondering.]] [[settings]]")
    await thread.wait_for('"model": "large", "effort": "high", "mode": "default"')
    await thread.wait_for("Pondering.")

    await mina.reply(thread, "help")
    overview = await thread.wait_for("In a thread: !model")
    assert len(overview.text) < 900
    await mina.click(overview, "Running")
    await mina.private.wait_for("!sh COMMAND")
    await mina.reply(thread, "!modle")
    await thread.wait_for("Did you mean !mode or !model?")
    await noor.reply(thread, f"!owner {noor.mention_of()}")
    await thread.wait_for("That is for its owner")
    await mina.reply(thread, f"!owner {noor.mention_of()}")
    await thread.wait_for("handed this conversation to noor")

    await noor.reply(thread, "[[echo]] [[error 429]]")
    await thread.wait_for("out of quota", "Retry")
    await noor.reply(thread, "!agent Other")
    await thread.wait_for("You are taking over a conversation")
    await thread.wait_for("out of quota", count=2)
    await noor.reply(thread, "!handoff")
    assert f"cd {folder}" in (await thread.wait_for("Handed off")).text
    assert not daemon.agent_processes()

    elsewhere = await ada.mention(f"!continue {await daemon.id_of(thread)}")
    await elsewhere.wait_for("The agent last said")
    await ada.reply(elsewhere, "[[say In both.]]")
    await thread.wait_for("Done", count=6)
    assert await elsewhere.wait_for("In both.") and await thread.wait_for("In both.")


@in_chat
async def test_the_queue_follows_edits_and_survives_a_crash(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("Begin\n[[say Working.]] [[wait go]]")
    await thread.wait_for("Working.")
    edited = await mina.reply(thread, "a typo")
    deleted = await mina.reply(thread, "never mind")
    await mina.reply(thread, "!steer [[say Urgent.]]")
    await mina.edit(edited, "[[recall]]")
    await mina.delete(deleted)
    await thread.wait_for("Queued for the agent: [[recall]]")
    await thread.wait_for("Queued for the agent: [[say Urgent.]]")
    await gone(thread, "never mind")

    await daemon.kill_and_restart()

    await thread.wait_for("restarted during this turn", "Continue")
    heard = (await thread.wait_for("[[wait go]] / From mina:\n[[say Urgent.]]")).text
    assert "typo" not in heard and "never mind" not in heard
    assert "REPLAYED" not in await thread.text()

    # The thread is closed in the middle of a turn.
    await mina.reply(thread, "[[say Waiting.]] [[wait on]] [[say Unseen.]] [[run touch late]]")
    await thread.wait_for("Waiting.")
    platform.close_thread(thread)
    folder = await daemon.worktree_of(thread)
    (folder / "on").touch()
    await mina.private.wait_for("I could not post in the thread of “Begin")
    await mina.click(await mina.private.wait_for("touch late", "Allow once"), "Allow once")
    await mina.private.wait_for("mina: Allow once")
    await eventually((folder / "late").exists)
    await eventually(lambda: daemon.log.count("refused result"))
    assert len(await mina.private.find("I could not post")) == 1


async def test_an_agents_own_slash_commands(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    offered = [
        {"name": name, "description": name}
        for name in ("compact", "logout", "plugin", "plugin list")
    ]
    update = {"sessionUpdate": "available_commands_update", "availableCommands": offered}
    thread = await mina.mention(f"[[update {json.dumps(update)}]] [[say Ready.]]")
    await thread.wait_for("Done")
    await mina.reply(thread, "!/logout")
    await thread.wait_for("cannot be run here. The agent has !/compact, !/plugin.")
    await mina.reply(thread, "!/plugin list")
    await thread.wait_for("changes the agent itself, is for admins")
    await mina.reply(thread, "!/Compact [[echo]]")
    await thread.wait_for('"text": "/compact [[echo]]"')
    await mina.reply(thread, "/compact is only a word here [[echo]]")
    await thread.wait_for('"text": "From mina:\\n/compact is')

    await mina.reply(thread, "[[say Busy.]] [[wait go]]")
    await thread.wait_for("Busy.")
    sent = await mina.reply(thread, "!/compact later")
    form = await mina.open_form(
        await thread.wait_for("Queued for the agent: /compact later"), "Edit"
    )
    await mina.submit(form, {"Message": "/logout"})
    await mina.private.wait_for("cannot change the command")
    await mina.edit(sent, "!/logout")
    await gone(thread, "Queued for the agent")
