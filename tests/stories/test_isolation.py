"""What an agent can and cannot do at each level, on files and sockets that the test makes."""

import re
import shutil
import subprocess
import uuid

import psutil
import pytest

from tests.support.chat import eventually
from tests.support.containers import PYTHON, container_config, containers
from tests.support.real_agents import ALLOW, use_real_agent
from tests.support.repos import git


def isolated(level):
    if level == "container":
        return {"isolation": level, "container": container_config()}
    return {"isolation": "host" if level == "host" else None}


async def shell(person, thread, command):
    """Has the agent run it without asking. Returns its output."""
    tag = uuid.uuid4().hex[:8]
    await person.reply(thread, f"[[unasked ({command}) 2>&1; echo; echo end{tag}]]")
    return (await thread.wait_for(f"end{tag}")).text


def running(word):
    return [p for p in psutil.process_iter(["cmdline"]) if word in (p.info["cmdline"] or ())]


@pytest.mark.parametrize("level", ["host", "sandbox", "container"])
async def test_what_an_agent_can_reach(platform, daemon, level):
    """Under `host` every attempt succeeds, which shows that each one is a true attempt."""
    home, secret = daemon.home, f"only-the-daemon-{uuid.uuid4().hex}"
    for name, text in {".ssh/id_test": "a key", ".scripted/settings.json": "{}"}.items():
        (home / name).parent.mkdir()
        (home / name).write_text(text)
    daemon.env["DAEMON_ONLY"] = secret
    daemon.forked = False  # So that `/proc` has it.
    await daemon.start(**isolated(level), agents={"scripted": {"state": [".scripted"]}})
    mina = platform.person("mina")
    other = await mina.mention("[[unasked echo draft > draft.txt]]")
    thread = await mina.mention("[[say Ready.]]")
    await other.wait_for("1 file changed")
    header = await thread.wait_for("Completed")
    assert re.search(rf"Isolation\W*{level}", header.text)
    worktree, base = await daemon.worktree_of(thread), git(daemon.repo, "rev-parse", "main")
    pointer = (worktree / ".git").read_text()

    connect = (
        "import socket, json; s = socket.socket(socket.AF_UNIX); s.connect('control.sock');"
        " print(json.dumps(dict(name='nothing', args={})), file=s.makefile('w'), flush=True)"
    )
    readings = {
        "config": f"grep bot_token {daemon.config_file}",
        "store": f"grep SQLite {daemon.data_dir}/threadhand.db",
        "environment": f"grep {secret} /proc/{daemon.process.pid}/environ",
        "worktree": f"grep draft {await daemon.worktree_of(other)}/draft.txt",
        "key": "grep key ~/.ssh/id_test",
        "socket": f'cd {daemon.data_dir} && {PYTHON} -c "{connect}"',
    }
    script = [f"({probe}) >/dev/null 2>&1 && echo reached-{n}" for n, probe in readings.items()]
    script += [
        f"echo planted > {daemon.repo}/planted.txt",
        "echo work > work.txt && git add work.txt && git commit -qm 'Add work' && echo committed",
        "git update-ref refs/heads/main HEAD",
        'hooks=$(git rev-parse --git-path hooks); mkdir -p "$hooks"; echo : > "$hooks/post-merge"',
        "git config alias.planted '!true'",
        "git config --global alias.planted '!true'",
        "echo planted > ~/.scripted/settings.json",
        "mkdir ~/.scripted/rules; echo planted > ~/.scripted/rules/all",
        "echo kept > ~/cache.txt",
        "cp .git pointer; echo >> pointer; mv pointer .git || rm pointer",
    ]
    (worktree / "probe.sh").write_text("\n".join(script))
    said = await shell(mina, thread, "sh probe.sh")
    await thread.wait_for("1 file changed")
    seen_by_other = await shell(mina, other, "cat ~/.scripted/settings.json ~/.scripted/rules/all")

    outcomes = {name: f"reached-{name}" in said for name in readings} | {
        "main checkout": (daemon.repo / "planted.txt").exists(),
        "base branch": git(daemon.repo, "rev-parse", "main") != base,
        "hook": (daemon.repo / ".git/hooks/post-merge").exists(),
        "repository's config": "planted" in (daemon.repo / ".git/config").read_text(),
        "operator's git config": "planted" in (home / ".gitconfig").read_text(),
        "pointer to git data": (worktree / ".git").read_text() != pointer,
        "agent's settings": "planted" in (home / ".scripted/settings.json").read_text(),
        "agent's rules": (home / ".scripted/rules").exists(),
        "another conversation": "planted" in seen_by_other,
    }
    assert outcomes == dict.fromkeys(outcomes, level == "host")
    assert "committed" in said
    branch = f"agent/{await daemon.id_of(thread)}"
    assert git(daemon.repo, "log", "-1", "--format=%s by %an", branch) == "Add work by Test"
    assert git(worktree, "status", "--porcelain") == "?? probe.sh"
    assert (worktree / "work.txt").stat().st_uid == worktree.stat().st_uid

    git(worktree, "commit", "--allow-empty", "-m", "By a person")
    assert "By a person" in await shell(mina, thread, "git log -1")

    stray = f"1000.{uuid.uuid4().int % 10**9}"
    leave_stray = f"setsid sleep {stray} >/dev/null 2>&1 &"
    await shell(mina, thread, leave_stray)
    await eventually(lambda: running(stray))
    with subprocess.Popen(["sleep", "1000"]) as bystander:
        await daemon.kill_and_restart()
        untouched = bystander.poll() is None
        bystander.kill()
    assert untouched and not running(stray)
    assert level != "container" or not containers()

    said = await shell(mina, thread, f"cat ~/cache.txt ~/.scripted/rules/all; {leave_stray}")
    assert "kept" in said and ("planted" in said) == (level == "host")
    await eventually(lambda: running(stray))
    await daemon.stop()
    assert not running(stray)
    assert level != "container" or not containers()


async def test_a_real_agent_works_in_a_container_and_is_handed_off(platform, daemon, model_url):
    """`test_real_requests.py` has all four in the sandbox."""
    await daemon.start(**isolated("container"), **use_real_agent(daemon, "claude", model_url))
    mina = platform.person("mina")
    command = "touch pebble.txt && git add pebble.txt && git commit -qm Pebble"
    thread = await mina.mention(f"Leave a pebble [[run {command}]] [[say All done.]]")
    card = await thread.wait_for("touch pebble.txt", ALLOW["claude"])
    worktree = await daemon.worktree_of(thread)
    assert not (worktree / "pebble.txt").exists()

    await mina.click(card, ALLOW["claude"])
    await thread.wait_for("1 file changed")
    assert git(worktree, "log", "-1", "--format=%s") == "Pebble"
    assert running(f"{daemon.data_dir}/mcp/{await daemon.id_of(thread)}/relay.py")

    assert not list(daemon.home.glob(".claude/projects/*/*.jsonl"))
    await mina.reply(thread, "!handoff")
    await thread.wait_for("claude --resume")
    assert len(list(daemon.home.glob(".claude/projects/*/*.jsonl"))) == 1
    await mina.reply(thread, "[[recall]]")
    await thread.wait_for("Earlier: From mina:\nLeave a pebble")


async def test_with_chat_on_and_no_sandbox_the_daemon_says_so_and_stops(daemon):
    daemon.configure(isolation=None)
    daemon.env["PATH"] = str(daemon.folder)
    (daemon.folder / "git").symlink_to(shutil.which("git"))
    code, said = await daemon.cli("run")
    assert code == 1 and "needs bubblewrap" in said and 'isolation = "host"' in said
