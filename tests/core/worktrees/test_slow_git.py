"""Git that hangs, is killed, or finds a lock in its way."""

import asyncio
import os
import shutil
import subprocess

import pytest

from core.worktrees import stale_locks
from core.worktrees.create import add_worktree, put_on_new_branch
from core.worktrees.git import Checkout, GitUnanswered
from core.worktrees.merging import is_merge_cut_off, merge_in, take_back_merge
from core.worktrees.publish import Author, commit_all
from tests.support.chat import eventually
from tests.support.repos import commit_files, git, make_repo

MINA = Author("mina")


@pytest.fixture
def repo(tmp_path):
    return Checkout(make_repo(tmp_path / "shop", {"a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n"}))


@pytest.fixture
async def work(repo, tmp_path, monkeypatch):
    monkeypatch.setattr(stale_locks, "_PAUSE_SECONDS", 0.02)
    checkout = await add_worktree(repo, tmp_path / "trees" / "one", "HEAD")
    await put_on_new_branch(checkout, "agent/one")
    return checkout


@pytest.fixture
async def silent():
    """A remote that takes connections and says nothing. Gives its address and their readers."""
    held = []
    server = await asyncio.start_server(lambda *ends: held.append(ends), "127.0.0.1", 0)
    yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/shop.git", held
    for _, writer in held:
        writer.close()
    server.close()


async def test_a_time_limit_ends_git_and_its_helpers_without_ps(
    repo, silent, tmp_path, monkeypatch
):
    (tools := tmp_path / "bin").mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tools))
    url, held = silent
    with pytest.raises(GitUnanswered, match="`git fetch` did not end within 2 s"):
        await repo.git("fetch", url, timeout=2)
    for reader, _ in held:
        await reader.read()
        assert reader.at_eof()


async def test_calls_to_a_silent_remote_hold_up_nothing_else(repo, silent, tmp_path):
    (url, held), other = silent, make_repo(tmp_path / "other")
    pushes = [asyncio.create_task(repo.git("push", url, "main")) for _ in range(40)]
    await eventually(lambda: len(held) == 32)

    assert await asyncio.to_thread(os.getpid) == os.getpid()
    assert await repo.git("log", "--format=%s") == "Add files"
    await repo.git("fetch", str(other), "main:other")
    await Checkout(other).git("push", str(repo.folder), "main:pushed")
    assert len(held) == 32

    for push in pushes:
        push.cancel()
    for reader, _ in held:
        await reader.read()
        assert reader.at_eof()


async def test_a_git_that_was_killed_is_not_taken_for_a_no(repo):
    git(repo.folder, "config", "alias.die", "!kill -9 $PPID")
    with pytest.raises(GitUnanswered, match="was killed"):
        await repo.ask("die")


@pytest.mark.parametrize(
    "locks",
    [["index.lock"], ["index.lock", "HEAD.lock", "../../refs/heads/agent/one.lock"]],
)
async def test_locks_that_a_killed_git_left_are_cleared(work, locks):
    for name in locks:
        (work.git_dir / name).touch()
    (work.folder / "new.txt").write_text("new\n")
    assert (await commit_all(work, "New", MINA)).files == 1
    assert git(work.folder, "status", "--porcelain") == ""


async def test_the_lock_of_a_git_that_is_at_work_is_left(work, tmp_path):
    (work.folder / "a.txt").write_text("edited\n")
    editor = f"sh -c 'until [ -e {tmp_path}/saved ]; do sleep 0.05; done; echo Mine > $0'"
    settings = ("-c", "user.name=A", "-c", "user.email=a@example.invalid")
    env = os.environ | {"GIT_EDITOR": editor}
    command = ["git", *settings, "commit", "-qae", "-m", "push"]
    with subprocess.Popen(command, cwd=work.folder, env=env) as mine:
        try:
            await eventually((work.git_dir / "COMMIT_EDITMSG").exists)
            with pytest.raises(GitUnanswered, match="Another git is at work"):
                await work.git("read-tree", "--reset", "HEAD")
        finally:
            (tmp_path / "saved").touch()
    assert mine.returncode == 0 and git(work.folder, "log", "-1", "--format=%s") == "Mine"


@pytest.mark.parametrize("index_written", [True, False])
async def test_a_merge_that_was_cut_off_is_taken_back(repo, work, monkeypatch, index_written):
    git(repo.folder, "rm", "c.txt")
    theirs = commit_files(repo.folder, {"a.txt": "A\n", "b.txt": "B\n", "new/d.txt": "d\n"})
    (work.folder / "mine.txt").write_text("mine\n")

    async def die(*_):
        raise asyncio.CancelledError

    with monkeypatch.context() as patched, pytest.raises(asyncio.CancelledError):
        patched.setattr("core.worktrees.merging.move_branch", die)
        await merge_in(work, theirs, "Merge", MINA)
    if not index_written:
        git(work.folder, "reset", "--quiet")
        (work.folder / "a.txt").unlink()
    (work.folder / "b.txt").write_text("edited since\n")

    await take_back_merge(work)
    assert git(work.folder, "status", "--porcelain") == "M b.txt\n?? mine.txt"
    assert (work.folder / "b.txt").read_text() == "edited since\n" and not is_merge_cut_off(work)
    git(work.folder, "checkout", "b.txt")
    assert await merge_in(work, theirs, "Merge", MINA) == 1
