"""Agents' processes: shared or not, pinned, queued for, released, ended and accounted for."""

import io
import json
import shlex
import subprocess
import zipfile

import psutil

from tests.support.chat import eventually, everywhere
from tests.support.daemon import SCRIPTED_AGENT
from tests.support.repos import commit_files

CLOSES = {"loadSession": True, "sessionCapabilities": {"close": {}}}
COMMANDS = {
    "sessionUpdate": "available_commands_update",
    "availableCommands": [{"name": "fast", "description": "Pick one"}],
}
SAY_PID = "[[unasked printf p%sd-$PPID- i]]"


def agents_of(daemon):
    found = []
    for process in daemon.agent_processes():
        try:
            if SCRIPTED_AGENT[-1] in process.cmdline():
                found.append(process)
        except psutil.NoSuchProcess:
            pass
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def session_of(daemon, thread):
    sql = "SELECT session_id FROM conversations WHERE id = ?"
    return daemon.query(sql, await daemon.id_of(thread))[0][0]


async def agent_in(daemon, thread):
    folder = str(await daemon.worktree_of(thread))
    (agent,) = [process for process in agents_of(daemon) if process.cwd() == folder]
    return agent


async def pid_said(thread, count=1):
    """Only for `host`: a sandbox numbers its own processes."""
    said = await thread.wait_for("pid-", count=count)
    return int(said.text.rpartition("pid-")[2].partition("-")[0])


async def test_the_limit_queues_work_and_agents_come_back_as_they_were(platform, daemon):
    daemon.script_agent(capabilities=CLOSES)
    await daemon.start(limits={"live_agents": 1, "idle_seconds": 0.3})
    mina = platform.person("mina")
    first = await mina.mention(
        f"mode=plan First [[update {json.dumps(COMMANDS)} ]] [[say Waiting.]] [[wait go]]"
    )
    await first.wait_for("Waiting.")
    quiet = await agent_in(daemon, first)
    second = await mina.mention("Second")
    await second.wait_for("number 1 in line")
    third = await mina.mention("Third")
    await third.wait_for("number 2 in line")
    assert is_alive(quiet), "A quiet turn was taken for an idle agent."

    quiet.kill()
    await first.wait_for("stopped unexpectedly (signal 9)", "Continue")
    await third.wait_for("Completed")
    started = daemon.query("SELECT text FROM turns JOIN replies ON turn_id = turns.id")
    assert [row[0][:5] for row in started] == ["First", "Secon", "Third"]
    assert not await first.find("In progress")

    await eventually(lambda: not agents_of(daemon))
    for thread, closed in ((first, False), (second, True), (third, True)):
        home, session = await daemon.home_of(thread), await session_of(daemon, thread)
        assert (home / f".scripted/{session}.closed").exists() == closed
    await mina.reply(first, "!/fast [[pick model large]]")
    await first.wait_for("Picked large.")
    await eventually(lambda: not agents_of(daemon))
    await mina.reply(first, "[[recall]] [[settings]]")
    back = await first.wait_for("Settings")
    assert "Earlier: From mina:\nFirst" in back.text and '"mode": "plan"' in back.text
    assert '"model": "large"' in back.text

    await mina.click(await first.wait_for("Repository"), "Pin")
    await mina.private.wait_for("is pinned")
    await daemon.kill_and_restart()
    (warm,) = await eventually(lambda: agents_of(daemon))
    await mina.reply(first, "[[say Still warm.]]")
    await first.wait_for("Still warm.")
    assert await agent_in(daemon, first) == warm

    for text in ("[[wait on]]", "Two", "Three", "Four"):
        await mina.reply(third, text)
    await third.wait_for("Queued", count=3)
    await eventually(lambda: not is_alive(warm))
    await mina.reply(second, "Mine")
    await second.wait_for("number 1 in line")
    (await daemon.worktree_of(third) / "on").touch()
    sql = "SELECT text FROM turns WHERE state = 'ended' ORDER BY ended_at DESC LIMIT 3"
    await eventually(lambda: daemon.query(sql) == [("Four",), ("Mine",), ("Three",)])


async def test_conversations_share_a_process_and_outlive_it(platform, daemon):
    daemon.script_agent(capabilities=CLOSES)
    await daemon.start(isolation="host", agents={"codex": {"command": SCRIPTED_AGENT}})
    ada, mina = platform.person("ada"), platform.person("mina")
    await (await ada.mention("!agents codex")).wait_for("A shared process is recommended")
    desk = await ada.mention("!agents process scripted shared")
    await ada.click(await desk.wait_for("Waiting for Apply", "Apply"), "Apply")
    await ada.private.wait_for("Applied")
    resting = await mina.mention(f"Resting {SAY_PID}")
    working = await mina.mention(f"Working {SAY_PID} [[run touch mine.txt]] [[wait go]]")
    leaving = await mina.mention(f"Leaving {SAY_PID} [[run touch theirs.txt]]")
    (pid,) = {await pid_said(thread) for thread in (resting, working, leaving)}

    await leaving.wait_for("touch theirs.txt", "Allow once")
    await mina.click(await leaving.wait_for("Repository"), "End the agent")
    await leaving.wait_for("Cancelled")
    await eventually(lambda: list(daemon.home.glob(".scripted/*.closed")))
    await mina.click(await working.wait_for("touch mine.txt", "Allow once"), "Allow once")
    await working.wait_for("Ran it")
    assert (await daemon.worktree_of(working) / "mine.txt").exists()

    await mina.reply(resting, "!export protocol")
    log = await resting.wait_for_file(f"protocol-{await daemon.id_of(resting)}.jsonl")
    assert b"Resting" in log and b"end_turn" in log and b"mine.txt" not in log

    (shared,) = [process for process in agents_of(daemon) if process.pid == pid]
    shared.kill()
    await resting.wait_for("conversations share has ended")
    await working.wait_for("whose process is shared, stopped unexpectedly", "Continue")
    for thread, word in ((resting, "Resting"), (working, "Working"), (leaving, "Leaving")):
        await mina.reply(thread, "[[recall]]")
        await thread.wait_for(f"Earlier: From mina:\n{word}")
    (old,) = agents_of(daemon)

    await ada.reply(resting, '!agents meta scripted {"tone": "dry"}')
    await mina.reply(working, "[[say Still at it.]] [[wait go]]")
    await working.wait_for("Still at it.")
    await ada.click(await resting.wait_for("Waiting for Apply", "Apply"), "Apply")
    await ada.private.wait_for("Applied", count=2)
    await mina.reply(resting, SAY_PID)
    assert await pid_said(resting, 2) == old.pid, "Its session is loaded in two processes."
    (await daemon.worktree_of(working) / "go").touch()
    await eventually(lambda: not is_alive(old))
    # More than a session's inbox holds, which a reload replays before it answers.
    (saved,) = [f for f in daemon.home.glob(".scripted/*.json") if "Resting" in f.read_text()]
    saved.write_text(json.dumps(["An old prompt"] * 700))
    await mina.reply(resting, "[[settings]]")
    await resting.wait_for('"_meta": {"tone": "dry"}')


@everywhere
async def test_exports_hold_no_secret_and_ps_stops_what_runs(platform, daemon):
    token, key = "ghp_" + "a1B2" * 9, "a-key-of-no-known-shape"
    daemon.env["MODEL_API_KEY"] = key
    own = {"pass_env": ["MODEL_*"], "meta": {"auth": {"token": "meta-held-secret"}}}
    commit_files(daemon.repo, {"halves": f"{token[:9]}\n{token[9:]}\n"})
    await daemon.start(agents={"scripted": own})
    mina = platform.person("mina")
    half = "[[unasked printf %s $(sed -n {}p halves)]]".format
    thread = await mina.mention(
        f"Before the restart {half(1)} {half(2)} [[say  and ]] [[unasked env]] [[tools 2]]"
        f" [[crash it leaked {token}]]"
    )
    await thread.wait_for("stopped unexpectedly")
    conversation_id = await daemon.id_of(thread)
    await mina.reply(thread, "!Export")
    transcript = await thread.wait_for_file(f"transcript-{conversation_id}.md")
    assert b"- Read file 2 (completed)" in transcript and b"MODEL_API_KEY=[hidden]" in transcript

    await eventually(lambda: daemon.query("SELECT 1 FROM protocol_lines WHERE line LIKE '%leak%'"))
    if platform.name == "slack":  # What outlasts a restart is the same on all.
        await daemon.kill_and_restart()
        await mina.reply(thread, "!diagnostics")
    else:
        await mina.click(await thread.wait_for("Repository"), "Diagnostics")
    packed = await thread.wait_for_file(f"diagnostics-{conversation_id}.zip")
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        files = {name.partition("-")[0]: archive.read(name).decode() for name in archive.namelist()}
    lines = [json.loads(line) for line in files["protocol"].splitlines()]
    assert {"initialize", "session/new", "session/prompt"} < {line.get("method") for line in lines}
    assert "it leaked [hidden]" in [line.get("stderr") for line in lines]
    assert "Before the restart" in files["transcript"]
    assert "agent-client-protocol" in json.loads(files["versions.json"])
    chat = platform.config().get(platform.name, {})
    tokens = [value for name, value in chat.items() if name.endswith("token")]
    for secret in (token[:9], token[9:], key, "meta-held-secret", *tokens):
        assert secret not in "".join(files.values()) + transcript.decode()

    await mina.reply(thread, "[[say Up again.]]")
    await thread.wait_for("Up again.")
    await mina.reply(thread, "!sh echo st''arted; sleep 600")
    await thread.wait_for("600\nstarted")
    every = json.loads((await daemon.cli("ps", "--json"))[1])
    listed = [each for each in every if conversation_id in each["conversations"]]
    assert [each["kind"] for each in listed] == ["agent", "shell"]
    assert listed[0]["conversations"] == [conversation_id] and listed[0]["memory_mb"] > 1
    await mina.reply(thread, "!ps")
    card = await mina.private.wait_for("sleep 600", "Stop")
    await mina.click(card, "Stop", row="Shell")
    await mina.click(card, "Stop", row="Agent")
    await thread.wait_for("Its process was ended")
    await eventually(lambda: not any(psutil.pid_exists(each["pid"]) for each in listed))


async def test_no_process_is_left_and_no_stranger_is_touched(platform, daemon):
    """The launcher's child does the work, and leaves a child of its own in another session.

    Under `host` the daemon has to find them itself. `test_isolation.py` has the other levels.
    """
    launcher = ["sh", "-c", f"{shlex.join(SCRIPTED_AGENT)}; exit"]
    daemon.env["THREADHAND_SLACK__BOT_TOKEN"] = token = platform.config()["slack"]["bot_token"]
    daemon.env |= {"A_COPY": token, "WANTED": "yes"}
    await daemon.start(
        isolation="host", agents={"scripted": {"command": launcher, "pass_env": ["*"]}}
    )
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked env > env.txt]]")
    await thread.wait_for("Completed")
    worktree = await daemon.worktree_of(thread)
    given = (worktree / "env.txt").read_text()
    assert "WANTED=yes" in given and token not in given

    async def family(number):
        stray = f"setsid sh -c 'echo $$ > {number}.pid; exec sleep 600' > /dev/null 2>&1 &"
        await mina.reply(thread, f"[[unasked {stray}]] [[say Round {number}.]]")
        file = worktree / f"{number}.pid"
        pid = await eventually(lambda: file.exists() and file.read_text())
        await thread.wait_for("Done", count=number + 1)
        members = [psutil.Process(int(pid)), *daemon.agent_processes()]
        assert len(members) >= 3
        return members

    async def gone(members):
        await eventually(lambda: not any(map(is_alive, members)))

    members = await family(1)
    await mina.click(await thread.wait_for("Repository"), "End the agent")
    await gone(members)

    members = await family(2)
    await daemon.kill()
    # It has an agent's command and folder. The supervisor's tests give a stranger its id.
    with subprocess.Popen(
        launcher, cwd=worktree, stdin=subprocess.PIPE, start_new_session=True
    ) as stranger:
        assert is_alive(members[0])
        await daemon.start()
        await gone(members)
        members = await family(3)
        await daemon.stop()
        await gone(members)
        assert stranger.poll() is None
