"""No turn ends in silence: each fault is named in the thread, and the next message works."""

import base64
import json

from tests.support.chat import eventually, everywhere
from tests.support.repos import git, make_repo


@everywhere
async def test_an_agent_that_fails_in_a_turn(platform, daemon):
    await daemon.start(limits={"stop_seconds": 0.3, "quiet_seconds": 1, "start_seconds": 3})
    mina = platform.person("mina")
    thread = await mina.mention("Remember the pebble [[say Started.]] [[crash out of cheese]]")
    crashed = await thread.wait_for("exit code 3", "Continue")
    assert "out of cheese" in crashed.text
    await mina.reply(thread, "[[say Back.]]")
    await thread.wait_for("Done")

    await mina.reply(thread, "[[nothing]]")
    await thread.wait_for("gave nothing", "Retry")
    await mina.reply(thread, "[[error -32000]]")
    await mina.click(await thread.wait_for("is not signed in", "Retry"), "Retry")
    await thread.wait_for("is not signed in", count=2)
    await mina.reply(thread, '[[raw not JSON]] [[raw {"id": 99}]] [[say Past the noise.]]')
    await thread.wait_for("Done", count=2)

    await mina.reply(thread, "[[say Long call.]] [[wait go]] [[say Worth the wait.]]")
    await thread.wait_for("has been quiet")
    (await daemon.worktree_of(thread) / "go").touch()
    await thread.wait_for("Done", count=3)
    await thread.wait_for("Worth the wait.")

    await mina.reply(thread, "[[say Listening.]] [[deaf]]")
    await thread.wait_for("Listening.")
    await mina.click(await thread.wait_for("Repository", "Stop"), "Stop")
    await thread.wait_for("its process was ended")

    daemon.script_agent(hang=["session/load"])
    await mina.reply(thread, "[[recall]]")
    stuck = await thread.wait_for("did not reload", "Go on from a recap")
    daemon.script_agent()
    await mina.click(stuck, "Retry")
    await thread.wait_for("Earlier: From mina:\nRemember the pebble")
    assert "REPLAYED" not in await thread.text()
    assert not daemon.query("SELECT 1 FROM entries WHERE text LIKE '%REPLAYED%'")


async def test_an_agent_that_cannot_start(platform, daemon):
    daemon.script_agent(results={"session/new": {"no": "session"}})
    agents = {"lost": {"command": ["no-such-program"]}}
    await daemon.start(agents=agents)
    mina = platform.person("mina")
    await (await mina.mention("agent=lost hello")).wait_for("no-such-program")

    thread = await mina.mention("agent=scripted Remember the pebble")
    broken = await thread.wait_for("broke the protocol", "Retry")
    daemon.script_agent()
    await mina.click(broken, "Retry")
    await thread.wait_for("Done")

    daemon.script_agent(capabilities={})
    await mina.click(await thread.wait_for("Repository"), "End the agent")
    await eventually(lambda: not daemon.agent_processes())
    await mina.reply(thread, "[[echo]]")
    unloadable = await thread.wait_for("cannot reload", "Go on from a recap")
    await mina.click(unloadable, "Go on from a recap")
    assert "Remember the pebble" in (await thread.wait_for("You are taking over")).text
    await mina.reply(thread, "Status")
    await thread.wait_for("Repository", count=2)


async def test_a_repository_that_cannot_give_a_worktree(platform, daemon):
    empty = make_repo(daemon.folder / "empty", files={})
    git(daemon.repo, "branch", "taken")
    await daemon.start(repos={"empty": {"path": str(empty)}})
    mina = platform.person("mina")
    await (await mina.mention("repo=shop name=taken hello")).wait_for("already a branch")
    thread = await mina.mention("repo=empty [[unasked pwd]]")
    failed = await thread.wait_for("has no commits", "Retry")
    git(empty, "commit", "--allow-empty", "-m", "First")
    await mina.click(failed, "Retry")
    await thread.wait_for(str(await daemon.worktree_of(thread)))


@everywhere
async def test_whatever_the_agent_sends_arrives_whole_and_harmless(platform, daemon):
    token = "ghp_" + "a1B2" * 9
    secrets = {"THREADHAND_SLACK__BOT_TOKEN": "xoxb-test-bot"} if platform.name == "slack" else {}
    daemon.env |= secrets | {"UNRELATED_KEY": "hush"}
    await daemon.start(limits={"stop_seconds": 60})
    mina = platform.person("mina")
    thread = await mina.mention(
        "Is a < b && c > d &lt; e?\n"
        "[[unasked printf '@everyone <!channel> <@&42> a < b && c > d &lt; '; env]]"
        f" [[unasked printf {token[:9]}; printf {token[9:]}]] [[later Afterwards.]]"
    )
    await thread.wait_for("Done")
    said = await thread.wait_for("PATH=")
    assert "@everyone <!channel>" in said.text and "a < b && c > d" in said.text
    assert not [word for word in ("xoxb", "hush", token) if word in await thread.text()]
    assert not [message.pinged for message in await thread.messages() if message.pinged]
    (await daemon.worktree_of(thread) / "go").touch()
    await thread.wait_for("Read file 1")
    await thread.wait_for("Afterwards.")
    assert daemon.query("SELECT 1 FROM entries WHERE text LIKE '%Afterwards.%'")
    assert "Is a < b && c > d &lt; e?" in (await thread.wait_for("Repository")).text

    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(b"PNG").decode()}
    update = {"sessionUpdate": "agent_message_chunk", "content": image}
    await mina.reply(thread, f"[[update {json.dumps(update)}]] [[tools 200]]")
    assert await thread.wait_for_file("image.png") == b"PNG"
    await thread.wait_for("Read file 200")
    await thread.wait_for("Done", count=2)
    assert len(await thread.messages()) < 12

    # A stopped turn's late result neither ends nor fills the next one.
    folder = await daemon.worktree_of(thread)
    await mina.reply(
        thread, "[[unasked touch in; until [ -e out ]; do sleep .02; done; echo Late]]"
    )
    await eventually((folder / "in").exists)
    await mina.reply(thread, "stop")
    await thread.wait_for("Stopping")
    await mina.reply(thread, "[[wait on]] [[say Its own answer.]]")
    await thread.wait_for("Queued")
    (folder / "out").touch()
    await thread.wait_for("Stopped")
    await thread.wait_for("In progress", "Stop")
    (folder / "on").touch()
    await thread.wait_for("Done", count=3)
    assert "Late" not in (await thread.wait_for("Its own answer.")).text

    await platform.person("ada").reply(thread, "!sh printf %s 'a < b && c > d &lt;' > typed")
    await eventually(lambda: (folder / "typed").exists() and (folder / "typed").stat().st_size)
    assert (folder / "typed").read_text() == "a < b && c > d &lt;"


@everywhere
async def test_a_huge_protocol_message_arrives_whole(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked seq 700000]]")
    await mina.reply(thread, "[[say Second answer.]]")
    await thread.wait_for("Done", count=2)
    messages = await thread.messages()
    if platform.name == "web":
        assert "699999\n700000" in (await thread.text()).partition("Second answer.")[0]
        return
    (at, whole), *_ = [(n, d) for n, m in enumerate(messages) for d in m.files.values()]
    assert whole.split() == [str(n).encode() for n in range(1, 700_001)]
    assert [m.text for m in messages[at:]].count("Second answer.") == 1
    assert len(messages) < 16


async def test_lost_responses_and_a_dead_socket_double_nothing(platform, daemon):
    await daemon.start()
    mina, server = platform.person("mina"), platform.server
    server.fail("chat.postMessage", "lose_response", times=2)
    server.fail("chat.postMessage", 500)
    thread = await mina.mention("[[say Once.]]")
    await thread.wait_for("Done")
    connections = server.sockets.connections
    server.sockets.cut()
    await mina.reply(thread, "[[say While away.]]")
    await eventually(lambda: server.sockets.connections > connections)
    await thread.wait_for("Done", count=2)
    texts = [message.text for message in await thread.messages()]
    assert (len(texts), texts.count("Once."), texts.count("While away.")) == (5, 1, 1)


async def test_a_bad_token_is_named_at_start_up(platform, daemon):
    daemon.configure(slack={"app_token": "xapp-wrong"})
    code, output = await daemon.cli("run")
    assert code == 1
    assert "slack.app_token" in output and "xapp-wrong" not in output
