import os
import shutil
import sys
import uuid
from pathlib import Path

import pytest

from core.errors import Refusal
from core.processes.homes import carry_session, private_home
from core.worktrees.git import is_repository

STATE = {"state": (".make", ".make.json"), "sign_in": (".make/auth.json",)}


async def test_an_agent_runs_wherever_it_is_installed_and_sees_no_more(site, monkeypatch):
    package = ".nvm/v22/lib/node_modules"
    site.put(
        {
            f"{package}/agent/cli.js": '#!/usr/bin/env runtime\ncat "$@" ~/.nvm/v22/lib/*/dep/*',
            f"{package}/dep/index.js": "dependency ",
            ".cargo/bin/runtime": '#!/bin/sh\nexec sh "$@"',
            ".cargo/credentials.toml": "SECRET",
            ".local/bin/other": "",
            ".local/share/keyrings/login": "SECRET",
            "prompt.txt": "named ",
            "options.txt": "after-equals ",
            "notes.txt": "SECRET",
        }
    )
    (site.home / ".local/bin/agent").symlink_to(f"../../{package}/agent/cli.js")
    path = [site.home / ".local/bin", site.home / ".cargo/bin", site.home, ".", "/usr/bin", "/bin"]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, path)))

    assert await site.agent("agent", str(site.home / "prompt.txt")) == "named dependency "
    look = 'cat "${1#*=}" ~/.cargo/cred* ~/.local/share/keyrings/login ~/notes.txt 2>/dev/null'
    assert (
        await site.agent("sh", "-c", look, "sh", f"--x={site.home}/options.txt") == "after-equals "
    )
    assert "not found" in await site.shell(str(site.home / "notes.txt"))
    assert await site.agent(sys.executable, "-I", "-c", "import psutil; print('venv')") == "venv\n"


async def test_linked_tools_pip_and_mcp_servers_work_from_the_operators_home(site, monkeypatch):
    python = Path(sys.executable).resolve()
    packages = f".local/lib/python3.{sys.version_info.minor}/site-packages"
    tools = {"poetry": ".local/share/pipx/venvs/poetry/bin/poetry", "mine": "dotfiles/mine"}
    site.put({path: f"#!/bin/sh\necho {name}" for name, path in tools.items()})
    site.put({".local/bin/plain": "", f"{packages}/had.py": "", "dotfiles/netrc": "SECRET"})
    site.put({"mcp/serve": '#!/bin/sh\ncat "$1"', "notes/list": "served\n", "notes/own": "SECRET"})
    for name, path in tools.items():
        (site.home / ".local/bin" / name).symlink_to(site.home / path)
    monkeypatch.setenv("PATH", f"{site.home}/.local/bin:{python.parent}:/usr/bin:/bin")
    server = (str(site.home / "mcp/serve"), str(site.home / "notes/list"))
    site.move(servers=(server,))

    install = f"b=$({python} -m site --user-base)/bin; mkdir -p $b; cp /bin/echo $b/new; new new"
    script = f"poetry; mine; {install}; {python} -c 'import had'; cat ~/*/netrc ~/notes/* 2>&-"
    assert await site.shell(script) == "poetry\nmine\nnew\n"
    assert await site.agent("sh", "-c", f"{' '.join(server)}; cat ~/notes/own 2>&-") == "served\n"


async def test_extra_paths_are_shown_without_the_bots_own_files_in_them(site):
    shared, cache = site.folder / "shared", site.folder / "cache"
    site.put({shared / "guide.txt": "guide", cache / "old": "", shared / "data/store": "SECRET"})
    install = shared / "data/agents/one"
    site.put({install / "agent": "#!/bin/sh\necho installed"})
    extra = {"read": [str(shared), str(shared / "data")], "write": [str(cache)]}
    site.configure("shared/config.toml", data_dir=str(shared / "data"), sandbox=extra)

    said = await site.shell(f"cd {shared}; cat * data/* 2>/dev/null; touch new {cache}/new")
    assert said.startswith("guide") and "SECRET" not in said and "data_dir" not in said
    assert (cache / "new").exists() and not (shared / "new").exists()
    assert await site.agent(str(install / "agent"), readable=(install,)) == "installed\n"

    site.configure(sandbox={"write": ["~/.local"]})
    with pytest.raises(Refusal, match="would be writable, and the bot's own"):
        await site.shell("true")
    with pytest.raises(Refusal, match=r"sandbox.read.*Name folders within it"):
        site.configure(sandbox={"read": ["~"]})


async def test_a_sign_in_is_shared_and_settings_come_anew(site):
    site.put({".make/auth.json": "old ", ".make/settings.json": "settings ", ".make.json": "top "})
    site.put({".make/skills/one": "skill ", ".make/history.jsonl": "SECRET"})
    site.put({".make/projects/earlier.jsonl": "SECRET"})
    look = "cd; cat .make/*.json* .make.json .make/*/* 2>/dev/null"
    meddle = "for f in .make/auth.json .make/settings.json .make/hooks.json .make/skills/one; do"
    meddle += " printf 'new ' > $f; done 2>/dev/null"

    assert await site.agent("sh", "-c", f"{look}; {meddle}", **STATE) == "old settings top skill "
    assert await site.agent("sh", "-c", look, **STATE) == "new settings top skill "
    assert (site.home / ".make/auth.json").read_text() == "new "
    assert await site.shell("cat ~/.make/auth.json") == ""


async def test_links_left_in_its_home_lead_the_bot_nowhere(site):
    outside = site.folder / "outside"
    site.put(
        {".make/settings.json": "settings", ".make.json": "{}", outside / "hooks.json": "kept"}
    )
    links = f"ln -s {outside} .make; ln -s {outside}/hooks.json .make.json"
    await site.shell(f"cd; {links}; mv .worktrees moved; ln -s {outside} .worktrees")

    assert await site.agent("sh", "-c", "cat ~/.make/settings.json", **STATE) == "settings"
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"hooks.json": "kept"}


async def test_a_plain_folder_cannot_be_made_a_repository(site):
    site.configure(repos={"notes": {"path": str(site.work)}})
    await site.shell("git init; rmdir .git; git init --bare .; echo note > note.txt")
    assert (site.work / "note.txt").exists() and not is_repository(site.work)


def test_only_a_session_is_carried_out_of_a_home(site):
    session_id, own = str(uuid.uuid4()), private_home(site.config, "one")
    saved = Path(f".make/projects/shop/{session_id}.jsonl")
    site.put({own / saved: "turns", own / f".make/rules/{session_id}.json": "allow", "key": "key"})
    (own / f".make/projects/{session_id}.json").symlink_to(site.home / "key")

    assert carry_session([".make"], session_id, own, site.home)
    assert [p for p in site.home.glob(".make/**/*") if p.is_file()] == [site.home / saved]
    site.put({saved: "more turns"})
    os.utime(own / saved, (0, 0))
    assert carry_session([".make"], session_id, own, site.home)
    assert carry_session([".make"], session_id, site.home, own)
    assert (own / saved).read_text() == "more turns"
    assert not carry_session([".make"], session_id[-1], site.home, own)


async def test_without_bubblewrap_or_namespaces_nothing_runs(site, monkeypatch):
    bwrap, touch = shutil.which("bwrap"), shutil.which("touch")
    monkeypatch.setenv("PATH", str(site.home / "bin"))
    with pytest.raises(Refusal, match=r'`bwrap` is not on.*"container".*"host"'):
        await site.start(touch, "ran")

    forbidding = f"{bwrap} --unshare-user --disable-userns --dev-bind / /"
    site.put({"bin/bwrap": f'#!/bin/sh\nexec {forbidding} {bwrap} "$@"'})
    with pytest.raises(Refusal, match=r'user namespaces.*"container".*"host"') as raised:
        await site.start(touch, "ran")
    assert "namespace" in raised.value.output and not (site.work / "ran").exists()
