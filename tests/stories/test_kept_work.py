"""No button, command or crash loses work."""

import os
import shutil

from tests.support.chat import eventually, everywhere
from tests.support.real_agents import require
from tests.support.repos import commit_files, git

SIDE_BRANCH = (
    "git checkout -qb experiment; echo idea > idea.txt; git add .; git commit -qm 'The idea';"
    " git checkout -q -; git gc -q"
)


def files_in(worktree):
    return {path.name for path in worktree.glob("*.txt")}


@everywhere
async def test_a_late_redo_warns_and_can_be_reversed(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[write first.txt one]]")
    await mina.click(await thread.wait_for("first.txt", "Undo"), "Undo")
    undone, worktree = await thread.wait_for("Undone by", "Redo"), await daemon.worktree_of(thread)
    await mina.reply(thread, "[[write second.txt two]]")
    await thread.wait_for("second.txt", "Review")
    (worktree / "by-hand.txt").write_text("three")

    await mina.click(undone, "Redo")
    warning = await mina.private.wait_for("would replace later work in 2 files")
    assert "by-hand.txt" in warning.text and files_in(worktree) == {"second.txt", "by-hand.txt"}
    await mina.click(warning, "Redo anyway")
    redone = await thread.wait_for("Changes made since the undo went with it", "Undo")
    assert files_in(worktree) == {"first.txt"}

    await mina.click(redone, "Undo")
    await thread.wait_for("put back as before the redo", "Redo")
    assert files_in(worktree) == {"second.txt", "by-hand.txt"}
    await mina.click(redone, "Undo")
    await mina.private.wait_for("already been put back")


async def test_undo_is_refused_while_a_command_writes(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[write first.txt one]]")
    result, worktree = await thread.wait_for(button="Undo"), await daemon.worktree_of(thread)
    await mina.reply(thread, "!sh until [ -e go ]; do echo row >> out.txt; sleep 0.1; done")
    await eventually((worktree / "out.txt").exists)

    await mina.click(result, "Undo")
    await mina.private.wait_for("a command that may write here is running")
    assert files_in(worktree) == {"first.txt", "out.txt"}


async def test_undo_works_after_git_gc_in_the_main_checkout(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[say Hello.]]")
    await thread.wait_for("No files changed")
    worktree = await daemon.worktree_of(thread)
    (worktree / "by-hand.txt").write_text("an afternoon's work\n")
    await mina.reply(thread, "!diff")
    await thread.wait_for("by-hand.txt")
    git(daemon.repo, "gc", "--quiet", "--prune=now")

    await mina.reply(thread, "[[unasked rm by-hand.txt]]")
    await mina.click(await thread.wait_for("1 file changed", "Undo"), "Undo")
    await thread.wait_for("Undone by")
    assert (worktree / "by-hand.txt").read_text() == "an afternoon's work\n"


async def test_undo_and_redo_work_after_git_lfs_prune_in_the_main_checkout(platform, daemon):
    require(shutil.which("git-lfs"), "Install git-lfs.")
    git(daemon.repo, "lfs", "install", "--local")
    commit_files(daemon.repo, {".gitattributes": "*.bin filter=lfs -text\n"})
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[write logo.bin one]]")
    await thread.wait_for("1 file changed")
    await mina.reply(thread, "[[write logo.bin two]]")
    await thread.wait_for("1 file changed", count=2)
    logo = await daemon.worktree_of(thread) / "logo.bin"

    for label, said, text in (("Undo", "Undone by", "one"), ("Redo", "Redone by", "two")):
        git(daemon.repo, "lfs", "prune")
        await mina.click(await thread.wait_for(button=label), label)
        await thread.wait_for(said)
        assert logo.read_text().strip() == text


async def test_a_file_that_grows_past_100_mb_is_not_called_deleted(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked echo id > export.csv; truncate -s 9 export.db]]")
    first = await thread.wait_for("2 files changed", "Undo")
    await mina.reply(thread, "[[unasked truncate -s 101M export.csv export.db; touch done]]")
    await thread.wait_for("1 file changed")
    await mina.click(first, "Undo")
    await thread.wait_for("Undone by")
    assert (await daemon.worktree_of(thread) / "export.csv").stat().st_size == 101 * 2**20


async def test_a_side_branch_outlives_gc_a_renamed_repository_and_a_release(platform, daemon):
    await daemon.start(isolation="sandbox")
    mina = platform.person("mina")
    thread = await mina.mention(f"[[unasked {SIDE_BRANCH}]]")
    await thread.wait_for("No files changed")
    await daemon.kill_and_restart(repos={"shop": None, "store": {"path": str(daemon.repo)}})

    await mina.reply(thread, "!release")
    question = await thread.wait_for("1 commit outside the repository's branches")
    await mina.click(question, "Release")
    await thread.wait_for("Commits that were on no branch are on recovered/")
    assert "The idea" in git(daemon.repo, "log", "--branches", "--format=%s")


async def test_a_fork_that_has_no_worktree_yet_outlives_git_gc(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[write draft.txt unsaved]]")
    await thread.wait_for("1 file changed")
    kill_after(daemon, "update-ref refs/threadhand/forks/")
    await daemon.kill_and_restart()
    await killed_by(daemon, mina.reply(thread, "!fork"))
    git(daemon.repo, "gc", "--quiet", "--prune=now")

    await daemon.start()
    fork = (await eventually(lambda: more_than_one(platform)))[-1]
    await mina.reply(fork, "[[unasked cat draft.txt]]")
    await fork.wait_for("unsaved")


async def more_than_one(platform):
    threads = await platform.threads()
    return threads if len(threads) > 1 else None


async def test_a_sync_that_was_cut_off_can_be_asked_again(platform, daemon):
    kill_after(daemon, "read-tree -m -u")
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[write mine.txt mine]]")
    await thread.wait_for("1 file changed")
    commit_files(daemon.repo, {"theirs.txt": "A colleague's work\n"})
    await killed_by(daemon, mina.reply(thread, "!sync"))
    worktree = await daemon.worktree_of(thread)
    (daemon.repo / ".git/worktrees" / worktree.name / "index.lock").touch()

    await daemon.start()
    await thread.wait_for("It is safe to ask again")
    await mina.reply(thread, "!sync")
    await thread.wait_for("Synced")
    await mina.reply(thread, "[[unasked git status -s; echo Looked.]]")
    assert "theirs.txt" not in (await thread.wait_for("?? mine.txt")).text
    assert files_in(worktree) == {"mine.txt", "theirs.txt"}


def kill_after(daemon, words):
    """From the next start, a `git` on the PATH kills the daemon after a call with these words."""
    (tools := daemon.folder / "tools").mkdir()
    trap, real = daemon.folder / "trap", shutil.which("git")
    (tools / "git").write_text(
        f'#!/bin/sh\n[ -e {trap} ] || exec {real} "$@"\n'
        f'case "$*" in *"{words}"*) {real} "$@"; kill -9 $(cat {trap}); rm {trap}; exit;; esac\n'
        f'exec {real} "$@"\n'
    )
    (tools / "git").chmod(0o755)
    daemon.env["PATH"] = f"{tools}{os.pathsep}{daemon.env['PATH']}"


async def killed_by(daemon, action):
    (daemon.folder / "trap").write_text(str(daemon.process.pid))
    await action
    await daemon.process.wait()
