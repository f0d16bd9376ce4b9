"""Agents that start, name and message each other, and conversations that fork and resume."""

import json

from tests.support.chat import eventually, everywhere
from tests.support.daemon import SCRIPTED_AGENT
from tests.support.real_agents import ALLOW, use_real_agent
from tests.support.repos import git


def tool(name, /, **given):
    """Escaped, so that directives meant for another agent do not end this one."""
    escaped = json.dumps(given).replace("[", "\\u005b").replace("]", "\\u005d")
    return f"[[tool {name} {escaped}]]"


async def thread_of(platform, daemon, conversation_id):
    if platform.name == "web":
        ((place,),) = daemon.query(
            "SELECT console FROM conversations WHERE id = ?", conversation_id
        )
        return await platform.open_thread(place.rpartition(":")[2])

    async def look():
        for thread in await platform.threads():
            if await thread.find("Repository") and await daemon.id_of(thread) == conversation_id:
                return thread
        return None

    return await eventually(look)


async def nth_thread(platform, daemon, number):
    sql = "SELECT id FROM listed_conversations ORDER BY created_at LIMIT 1 OFFSET ?"
    found = await eventually(lambda: daemon.query(sql, number - 1))
    return await thread_of(platform, daemon, found[0][0])


@everywhere
async def test_a_lead_gets_a_review_then_forks_and_resumes(platform, daemon):
    other = {"other": {"command": SCRIPTED_AGENT}}
    await daemon.start(agents=other, limits={"live_agents": 1})
    mina = platform.person("mina")
    review = {"task": "Review [[unasked cat draft.txt]]", "agent": "other", "folder": "shared"}
    start = tool("start_agent", name="Reviewer", **review)
    lead = await mina.mention(f"Lead the kettle work [[write draft.txt A first draft]] {start}")
    assert "A first draft" in (await lead.wait_for("Answer from Reviewer")).text
    reviewer = await nth_thread(platform, daemon, 2)
    assert "Reviewer" in (await reviewer.wait_for("Repository")).text
    await lead.wait_for("Started Reviewer")
    await mina.reply(lead, "!name @Lead")
    await lead.wait_for("is now Lead")

    question = tool("message_agent", to="reviewer", text="Ship it? [[run true]] [[say Ship it.]]")
    await mina.reply(lead, f"Ask @Reviewer. [[echo]] {question}")
    await lead.wait_for(f"@Reviewer is another agent, with the id {await daemon.id_of(reviewer)}")
    await reviewer.wait_for("Message from Lead")
    await mina.click(await reviewer.wait_for("true", "Allow once"), "Allow once")
    assert "Ship it." in (await lead.wait_for("Answer from Reviewer", count=2)).text
    await mina.reply(lead, f"[[recall]] {tool('post_file', path='draft.txt')}")
    await lead.wait_for("has answered your message")
    assert await lead.wait_for_file("draft.txt") == b"A first draft\n"

    worktree = await daemon.worktree_of(lead)
    git(worktree, "commit", "--allow-empty", "-m", "Only on this branch")
    await lead.wait_for("Posted draft.txt")
    await mina.reply(lead, "!fork Try copper [[echo]]")
    fork = await nth_thread(platform, daemon, 3)
    assert "Lead the kettle work" in (await fork.wait_for("is a fork of another")).text
    copy = await daemon.worktree_of(fork)
    assert git(copy, "log", "-1", "--format=%s") == "Only on this branch"
    assert copy != worktree and git(copy, "status", "--porcelain") == "?? draft.txt"

    again = await mina.mention("!resume")
    listed = await mina.private.wait_for("Past conversations", "Resume")
    assert listed.text.count("live in its own thread") == 1
    await mina.click(listed, "Resume", row="Lead the kettle")
    await lead.wait_for("took this up in another thread")
    await mina.reply(again, "[[say Back again.]]", mention=True)
    await lead.wait_for("Back again.")
    await mina.click(listed, "Resume", row="Lead the kettle")
    await mina.private.wait_for("live already")


async def test_agents_reach_only_what_their_owner_could_and_not_for_ever(platform, daemon):
    await daemon.start(limits={"agent_hops": 3})
    mina, noor = platform.person("mina"), platform.person("noor")
    platform.channel("noors", ["noor"])
    platform.channel("minas", ["mina"])
    hidden = [await noor.mention("Salaries", "noors"), await mina.mention("Diary", "minas")]
    ping, pong, twin = [await mina.mention(word) for word in ("Ping", "Pong", "Twin")]
    for thread in (*hidden, pong, twin):
        await (noor if thread is hidden[0] else mina).reply(thread, "!name Bob")
        await thread.wait_for("is now Bob")
    ids = {thread: await daemon.id_of(thread) for thread in (*hidden, ping, pong)}

    (await daemon.worktree_of(ping) / "out").symlink_to(daemon.config_file)
    tries = [tool("message_agent", to=to, text="Hi") for to in (*map(ids.get, hidden), "bob")]
    await mina.reply(ping, " ".join([*tries, tool("post_file", path="out"), tool("list_agents")]))
    said = (await ping.wait_for('"makes"')).text
    assert said.count("You can reach no other agent") == 2 and "2 agents are called" in said
    assert "outside your working folder" in said
    assert "Pong" in said and "Salaries" not in said and "Diary" not in said

    text = "[[say Never reached.]]"
    for to in (pong, ping, pong, ping, pong):
        text = tool("message_agent", to=ids[to], text=text)
    await mina.reply(ping, text)
    for thread in (ping, pong):
        await thread.wait_for("were stopped from messaging each other")
    await eventually(lambda: not daemon.query("SELECT 1 FROM errands WHERE NOT answered"))
    assert daemon.query("SELECT count(turn_id) FROM errands") == [(3,)]

    await mina.reply(ping, tool("message_agent", to=ids[pong], text="[[wait go]]"))
    await pong.wait_for("[[wait go]]")
    await mina.click(await ping.wait_for("Repository"), "End the agent")
    await ping.wait_for("mina ended the agent")
    await pong.wait_for("In progress", "Stop")
    await daemon.kill_and_restart()
    await ping.wait_for("Its turn did not finish. Threadhand restarted")


async def test_real_agents_of_two_makes_work_together_and_fork(platform, daemon, model_url):
    codex = use_real_agent(daemon, "codex", model_url)["agents"]
    config = use_real_agent(daemon, "claude", model_url)
    config["agents"] |= codex
    await daemon.start(**config, isolation="sandbox")
    mina = platform.person("mina")
    start = tool("start_agent", task="Wait [[say Ready.]]", agent="codex", name="Reviewer")
    lead = await mina.mention(f"Remember the kettle {start}")
    await mina.click(await lead.wait_for("start_agent", ALLOW["claude"]), ALLOW["claude"])
    await lead.wait_for("Answer from Reviewer")
    await lead.wait_for("Done", count=2)
    await mina.reply(lead, tool("message_agent", to="Reviewer", text="Well? [[say Ship it.]]"))
    await mina.click(await lead.wait_for("message_agent", ALLOW["claude"]), ALLOW["claude"])
    assert "Ship it." in (await lead.wait_for("Answer from Reviewer", count=2)).text
    reviewer = await nth_thread(platform, daemon, 2)
    assert "codex" in (await reviewer.wait_for("Repository")).text
    await reviewer.wait_for("Message from claude")
    await lead.wait_for("Done", count=4)

    for number, thread, word in ((3, lead, "Remember the kettle"), (4, reviewer, "Well?")):
        await mina.reply(thread, "!fork Look back [[recall]]")
        fork = await nth_thread(platform, daemon, number)
        await fork.wait_for("Done")
        assert word in (await fork.wait_for("Earlier: From")).text


async def test_an_admin_resumes_a_session_from_the_terminal(platform, daemon, model_url):
    config = use_real_agent(daemon, "claude", model_url)
    await daemon.start(**config, isolation="host")  # The session is saved as in a terminal.
    ada, mina = platform.person("ada"), platform.person("mina")
    assert (await daemon.cli("task", "--wait", "worktree=off Polish the kettle"))[0] == 0
    await daemon.stop()
    for stored in daemon.data_dir.glob("threadhand.db*"):
        stored.unlink()
    await daemon.start(isolation="sandbox")
    for name in ("codex", "gemini", "opencode"):  # Each would be started and asked.
        await ada.mention(f"!agents disable {name}")
    await eventually(lambda: daemon.query("SELECT count(*) FROM audit") == [(3,)])

    await mina.mention("!resume")
    await mina.private.wait_for("There are none yet")
    await ada.mention("!resume")
    listed = await ada.private.wait_for("The agents' own sessions", "Resume")
    await ada.click(listed, "Resume")
    thread = await nth_thread(platform, daemon, 1)
    await ada.reply(thread, "[[recall]]")
    await thread.wait_for("Earlier: From Operator:\nPolish the kettle")
    await ada.click(listed, "Resume")
    await ada.private.wait_for("is a conversation already")
    assert not await mina.private.find("own sessions")
