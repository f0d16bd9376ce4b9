"""Shell commands, tasks and checks beside the agent."""

import contextlib

import psutil

from tests.support.chat import eventually, everywhere
from tests.support.repos import commit_files

TASKS = """{
    // Made by an editor.
    "tasks": [
        {"label": "Say hello", "command": "echo", "args": ["hello   there"], "dependsOn": "first",},
        {"label": "first", "command": "pwd", "options": {"cwd": "${workspaceFolder}/.vscode"}},
    ],
}"""


def running(daemon, name, *arguments):
    found = []
    for child in daemon.agent_processes():
        with contextlib.suppress(psutil.Error):
            if child.name() == name and set(arguments) <= set(child.cmdline()):
                found.append(child)
    return found


@everywhere
async def test_commands_stream_and_can_be_stopped(platform, daemon):
    commit_files(daemon.repo, {".vscode/tasks.json": TASKS})
    rules = [{"action": "deny", "command": "rm *"}]
    await daemon.start(repos={"shop": {"tasks": {"port": "echo port $PORT"}, "rules": rules}})
    mina, noor = platform.person("mina"), platform.person("noor")
    thread = await mina.mention("Hello")
    await mina.reply(thread, "!sh `echo “a < b”'&&' | tr a A; echo go; sleep 600`")
    card = await thread.wait_for("A < b&&", "Stop")
    await noor.click(card, "Stop")
    assert "A < b&&" in (await thread.wait_for("Stopped by noor")).text
    await eventually(lambda: not running(daemon, "sleep"))

    await noor.reply(thread, "!sh touch mine")
    await thread.wait_for("owner")
    await mina.reply(thread, "!sh true && rm README.md")
    await thread.wait_for("denies that command")
    await noor.reply(thread, "!run Port")
    await thread.wait_for("port 2000")
    await mina.reply(thread, "!run “say hello”")
    done = await thread.wait_for("Task Say hello done")
    assert f"{await daemon.worktree_of(thread)}/.vscode" in done.text
    assert "hello   there" in done.text

    await mina.reply(thread, "!sh yes")
    await thread.wait_for("y\ny\ny", "Stop")
    await thread.wait_for("Repository", "Stop")
    await mina.reply(thread, "!stop")
    output = await thread.wait_for_file("output.txt")
    assert output.startswith(b"[Earlier output was left out.]\ny\n") and len(output) // 1000 == 200
    await eventually(lambda: not running(daemon, "yes"))
    assert await thread.find("Nothing is running") == []


async def test_runs_end_well_whatever_ends_them(platform, daemon):
    commit_files(daemon.repo, {"web/page.txt": "A page\n"})
    check = "echo begun; until test -e ../go; do sleep 0.05; done"
    projects = {"web": {"path": "web", "tasks": {"ready": check}}}
    await daemon.start(repos={"shop": {"projects": projects, "checks": "ready"}})
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked echo more >> page.txt]]")
    await thread.wait_for("begun", "Stop")
    await mina.reply(thread, "!sh exec tail -f page.txt")
    await thread.wait_for("A page", "Stop")
    await mina.reply(thread, "board")
    await mina.private.wait_for("background work")
    await mina.reply(thread, "!ps")
    listing = await mina.private.wait_for("tail -f page.txt", "Stop")
    await mina.click(listing, "Stop", row="Shell: ")
    await thread.wait_for("Its process was ended")
    await mina.reply(thread, "!run redy")
    await thread.wait_for("Did you mean ready?")

    await mina.reply(thread, "!sh echo serving; sleep 600")
    (sleeper,) = await eventually(lambda: running(daemon, "sleep", "600"))
    await daemon.kill_and_restart(limits={"check_seconds": 0.2})
    await thread.wait_for("restarted while this ran", count=2)
    assert not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE
    await thread.wait_for("ran past limits.check_seconds", "Fix it")
    (await daemon.worktree_of(thread) / "go").touch()
    await daemon.kill_and_restart(limits={"check_seconds": 60})
    await mina.reply(thread, "!run checks")
    await thread.wait_for("Checks passed")
    assert daemon.query("SELECT extras ->> 'background' FROM listed_conversations") == [(None,)]
