"""What a person chose last is a guess, and never outweighs what they say now."""

import json

import pytest

from tests.support.chat import everywhere
from tests.support.repos import commit_files, git, make_repo


@pytest.fixture
def flask(daemon):
    return {"flask": {"path": str(make_repo(daemon.folder / "flask"))}}


async def repo_of(daemon, thread):
    sql = "SELECT repo FROM conversations WHERE id = ?"
    return daemon.query(sql, await daemon.id_of(thread))[0][0]


async def test_a_base_branch_holds_for_one_task(platform, daemon):
    git(daemon.repo, "switch", "-c", "stable")
    commit_files(daemon.repo, {"stable.txt": "old\n"})
    git(daemon.repo, "switch", "main")
    await daemon.start()
    mina = platform.person("mina")
    backport = await mina.mention("repo=shop branch=stable backport it")
    assert (await daemon.worktree_of(backport) / "stable.txt").exists()
    assert not (await daemon.worktree_of(await mina.mention("a feature")) / "stable.txt").exists()

    earlier = json.dumps({"repo": "shop", "branch shop": "stable"})
    daemon.query("REPLACE INTO settings VALUES (?, 'last_options', ?)", mina.key, earlier)
    assert not (await daemon.worktree_of(await mina.mention("another")) / "stable.txt").exists()


@everywhere
async def test_a_repository_that_the_task_names_comes_before_the_last_one(platform, daemon, flask):
    await daemon.start(repos=flask)
    mina = platform.person("mina")
    assert await repo_of(daemon, await mina.mention("repo=shop add a route")) == "shop"
    assert await repo_of(daemon, await mina.mention("in flask, where is it signed?")) == "flask"
    assert await repo_of(daemon, await mina.mention("tidy flask/app.py")) == "shop"

    unclear = await mina.mention("sign cookies as Flask does")
    await mina.click(await unclear.wait_for("Which repository", "shop"), "shop")
    assert await repo_of(daemon, unclear) == "shop"


async def test_a_channels_repository_is_doubted_only_when_another_is_meant(platform, daemon, flask):
    await daemon.start(repos=flask)
    mina = platform.person("mina")
    await (await platform.person("ada").mention("!channel repo=shop")).wait_for("repo=shop")
    assert await repo_of(daemon, await mina.mention("sign cookies as flask does")) == "shop"
    await (await mina.mention("flask: sign the cookie")).wait_for("Which repository", "flask")
