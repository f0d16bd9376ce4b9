"""Repositories and folders that move, and a move to another machine."""

import shutil

import pytest

from tests.support.chat import eventually
from tests.support.real_agents import use_real_agent
from tests.support.repos import add_remote, commit_files, git, make_repo


async def release(person, thread):
    asked = len(await thread.find("Release the worktree of"))
    done = len(await thread.find("was released by"))
    await person.reply(thread, "!release")
    await person.click(await thread.wait_for("Release the worktree of", count=asked + 1), "Release")
    await thread.wait_for("was released by", count=done + 1)


async def begin_two(person):
    """One with a commit and a draft, and one that is released with a draft and an ignored file."""
    live = await person.mention("[[unasked git commit --allow-empty -m Own; echo one > draft.txt]]")
    await live.wait_for("1 file changed")
    released = await person.mention("[[unasked echo two > draft.txt; echo kept > run.log]]")
    await released.wait_for("1 file changed")
    await release(person, released)
    return live, released


async def expect_work_goes_on(person, live, released):
    await person.reply(live, "[[unasked git log -1 --format=%s; cat draft.txt]] [[recall]]")
    await live.wait_for("Own\none\nEarlier: From mina")
    await live.wait_for("No files changed")
    await person.reply(released, "[[unasked cat draft.txt run.log]]")
    await released.wait_for("The worktree is restored.")
    await released.wait_for("two\nkept")


@pytest.mark.parametrize("repaired", [True, False])
async def test_work_goes_on_after_the_repository_has_moved(platform, daemon, repaired):
    commit_files(daemon.repo, {".gitignore": "*.log\n"})
    await daemon.start()
    mina, ada = platform.person("mina"), platform.person("ada")
    live, released = await begin_two(mina)
    main = await ada.mention("worktree=off [[unasked echo three > main.txt]]")
    written = await main.wait_for("1 file changed", "Undo")
    await daemon.kill()  # So that a spare is left too.
    moved = daemon.repo.rename(daemon.folder / "moved")
    if repaired:
        git(moved, "worktree", "repair")
    await daemon.start(repos={"shop": {"path": str(moved)}})

    await expect_work_goes_on(mina, live, released)
    await ada.click(written, "Undo")
    await eventually(lambda: not (moved / "main.txt").exists())
    await mina.reply(live, "!commit Add the draft")
    await live.wait_for("Committed to")
    assert git(await daemon.worktree_of(live), "log", "-1", "--format=%s") == "Add the draft"
    await release(mina, live)
    await mina.click(await released.wait_for("Repository", "Delete"), "Delete")
    await mina.click(await mina.private.wait_for("transcript", "Delete"), "Delete")
    await released.wait_for("deleted this conversation")
    await daemon.wait_for_spare()
    assert "prunable" not in git(moved, "worktree", "list") and not daemon.repo.exists()


async def test_work_goes_on_after_all_three_folders_have_moved(platform, daemon):
    commit_files(daemon.repo, {".gitignore": "*.log\n"})
    await daemon.start()
    mina, disk = platform.person("mina"), daemon.folder / "disk"
    live, released = await begin_two(mina)
    await daemon.stop()
    disk.mkdir()
    for name in ("shop", "worktrees", "data"):
        (daemon.folder / name).rename(disk / name)
    daemon.data_dir, repos = disk / "data", {"shop": {"path": str(disk / "shop")}}
    await daemon.start(
        data_dir=str(disk / "data"), worktree_root=str(disk / "worktrees"), repos=repos
    )

    await expect_work_goes_on(mina, live, released)
    assert "prunable" not in git(disk / "shop", "worktree", "list")
    assert not (daemon.folder / "worktrees").exists()


@pytest.mark.parametrize("same_path", [True, False])
async def test_another_repository_is_refused_and_nothing_is_lost(platform, daemon, same_path):
    commit_files(daemon.repo, {".gitignore": "*.log\n"})
    await daemon.start()
    mina = platform.person("mina")
    live, released = await begin_two(mina)
    await daemon.stop()
    own = daemon.repo.rename(daemon.folder / "moved") if same_path else daemon.repo
    other = make_repo(daemon.repo if same_path else daemon.folder / "other", {"other.txt": ""})
    await daemon.start(repos={"shop": {"path": str(other)}})

    for thread in (live, released):
        await mina.reply(thread, "[[unasked rm draft.txt]]")
        await thread.wait_for("so nothing was done")
        await thread.wait_for("repos.shop.path", "Retry")
    await daemon.stop()
    await daemon.start(repos={"shop": {"path": str(own)}})
    await expect_work_goes_on(mina, live, released)


async def test_an_agent_whose_session_is_tied_to_its_folder_gets_a_recap(
    platform, daemon, model_url
):
    await daemon.start(**use_real_agent(daemon, "gemini", model_url), limits={"spares": 0})
    mina = platform.person("mina")
    thread = await mina.mention("[[say The word is pebble.]]")
    await thread.wait_for("No files changed")
    await daemon.stop()
    moved = (daemon.folder / "worktrees").rename(daemon.folder / "moved")
    await daemon.start(worktree_root=str(moved))
    await mina.reply(thread, "Go on")
    await thread.wait_for("No files changed", count=2)
    assert not await thread.find("Failed")


async def test_on_a_new_machine_only_what_was_pushed_is_called_restored(platform, daemon):
    remote, mina = add_remote(daemon.repo), platform.person("mina")
    await daemon.start()
    pushed, unpushed = [await mina.mention("[[unasked echo work > feature.txt]]") for _ in "ab"]
    for thread in (pushed, unpushed):
        await thread.wait_for("1 file changed")
        await mina.reply(thread, "!commit")
        await thread.wait_for("Committed to")
    await mina.reply(pushed, "!push")
    await pushed.wait_for("Pushed")
    await daemon.cli("backup", daemon.folder / "copy.db")
    await daemon.stop()
    for folder in (daemon.repo, daemon.data_dir, daemon.folder / "worktrees"):
        shutil.rmtree(folder)
    git(daemon.folder, "clone", "--quiet", "--no-local", "--single-branch", remote, daemon.repo)
    await daemon.cli("backup", "--restore", daemon.folder / "copy.db")
    await daemon.start()

    for thread in (pushed, unpushed):
        await release(mina, thread)
        await mina.reply(thread, "Go on")
    await pushed.wait_for("The worktree is restored. It comes from origin/agent/")
    assert (await daemon.worktree_of(pushed) / "feature.txt").exists()
    await unpushed.wait_for("made again from main. Work that was only in its lost folder")
    assert not await unpushed.find("is restored")


async def test_releasing_a_missing_folder_keeps_its_git_data(platform, daemon):
    await daemon.start(isolation="sandbox")
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked echo draft >> README.md; git stash]]")
    await thread.wait_for("No files changed")
    (await daemon.worktree_of(thread)).rename(daemon.folder / "unmounted")
    await release(mina, thread)
    said = (await thread.wait_for("Its folder was missing")).text
    assert str(next(daemon.repo.glob(".git/*-released/*/*/refs/stash")).parents[2]) in said
