"""A worktree and an agent that are ready before the task, and never at the cost of a promise."""

import pytest

from tests.support.chat import eventually
from tests.support.daemon import SCRIPTED_AGENT
from tests.support.repos import add_remote, commit_files, git

READY = "SELECT id FROM conversations WHERE state = 'spare' AND agent = ? AND model IS NOT NULL"
LOOK = "Look\n[[unasked cat README.md .env built; git branch --show-current]]"


async def ready_spare(daemon, agent="scripted"):
    return (await eventually(lambda: daemon.query(READY, agent)))[0][0]


@pytest.mark.parametrize("isolation", ["host", "sandbox"])
async def test_a_spare_is_taken_only_when_it_is_as_good_as_new(platform, daemon, isolation):
    commit_files(daemon.repo, {".gitignore": ".env\nbuilt\n"})
    (daemon.repo / ".env").write_text("A=1\n")
    remote = add_remote(daemon.repo)
    git(daemon.folder, "clone", "--quiet", remote, "colleague")
    repo = {"copy": [".env"], "setup": ["sed 's/#/Built/' README.md > built"]}
    await daemon.start(isolation=isolation, limits={"spares": 1}, repos={"shop": repo})
    mina = platform.person("mina")

    spare = await ready_spare(daemon)
    assert spare not in (await daemon.cli("board", "--json"))[1]
    thread = await mina.mention(LOOK)
    await thread.wait_for(f"A=1\nBuilt Shop\nagent/{spare}")

    await ready_spare(daemon)
    commit_files(daemon.folder / "colleague", {"README.md": "# Moved\n"})
    git(daemon.folder / "colleague", "push", "--quiet")
    thread = await mina.mention(LOOK)
    await thread.wait_for("A=1\nBuilt Moved\nagent/")
    await mina.reply(thread, "[[unasked git log -1 --format=%H]]")
    await thread.wait_for(git(remote, "rev-parse", "main"))

    await ready_spare(daemon)
    (daemon.repo / ".env").write_text("A=2\n")
    await (await mina.mention(LOOK)).wait_for("A=2\nBuilt Moved")

    await ready_spare(daemon)
    await daemon.stop()
    assert len(git(daemon.repo, "worktree", "list").splitlines()) == 4
    assert len(git(daemon.repo, "branch").splitlines()) == 4


async def test_a_spare_follows_use_and_gives_up_its_slot(platform, daemon):
    other = {"command": SCRIPTED_AGENT}
    await daemon.start(limits={"spares": 1, "live_agents": 2}, agents={"other": other})
    mina = platform.person("mina")
    before_the_crash = await ready_spare(daemon)
    await daemon.kill_and_restart()
    await eventually(lambda: daemon.query(READY, "scripted") not in ([], [(before_the_crash,)]))
    assert before_the_crash not in git(daemon.repo, "branch")

    unsuited = await ready_spare(daemon)
    busy = await mina.mention("agent=other Wait\n[[say Waiting.]] [[wait go]]")
    await busy.wait_for("Waiting.")
    assert await daemon.id_of(busy) != unsuited

    kept = await ready_spare(daemon, "other")
    _, processes = await daemon.cli("ps")
    assert "a spare" in processes and kept not in processes
    named = await mina.mention("name=mine Hello\n[[say Got a slot.]]")
    await named.wait_for("Got a slot.")
    assert await daemon.id_of(named) != kept
