import asyncio
import os
import subprocess
from contextlib import suppress

import pytest

from core.errors import Refusal
from core.worktrees.base import fetch_base
from core.worktrees.copying import copy_files, list_ignored
from core.worktrees.create import (
    add_worktree,
    check_new_branch,
    put_on_existing_branch,
    put_on_new_branch,
)
from core.worktrees.git import Checkout
from tests.support.repos import add_remote, commit_files, git, make_repo


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop")


async def make(repo, name):
    base = await fetch_base(Checkout(repo), "origin/main", 30)
    checkout = await add_worktree(Checkout(repo), repo.parent / "worktrees" / name, base.commit)
    await put_on_new_branch(checkout, name)
    return checkout.folder


def push_unseen(repo, branch):
    """A commit that the remote has and this checkout has not heard of."""
    other = repo.with_name("other")
    git(repo, "clone", "--quiet", "--branch", branch, repo.with_name("shop-origin.git"), other)
    commit = commit_files(other, {"new.txt": "new\n"})
    git(other, "push", "--quiet")
    return commit


async def test_eight_start_at_once_from_a_freshly_fetched_base(repo):
    add_remote(repo)
    newest = push_unseen(repo, "main")
    names = [f"agent/{number}" for number in range(8)]
    folders = await asyncio.gather(*(make(repo, name) for name in names))
    assert [git(folder, "branch", "--show-current") for folder in folders] == names
    assert {git(folder, "rev-parse", "HEAD") for folder in folders} == {newest}
    listing = git(repo, "for-each-ref", "--format=%(worktreepath)", "refs/heads/agent")
    assert listing.splitlines() == [str(folder) for folder in folders]


async def test_a_bare_push_cannot_move_the_base(repo):
    remote = add_remote(repo)
    git(repo, "config", "push.default", "upstream")
    git(repo, "config", "branch.autoSetupMerge", "always")
    before, folder = git(remote, "rev-parse", "main"), await make(repo, "work")
    commit_files(folder, {"a.txt": "a\n"})
    pushed = subprocess.run(["git", "-C", folder, "push"], capture_output=True, text=True)
    assert "no upstream" in pushed.stderr
    assert git(remote, "rev-parse", "main") == before


async def test_a_failed_or_slow_fetch_says_how_old_the_base_is(repo):
    remote, tip = add_remote(repo), git(repo, "rev-parse", "HEAD")
    gate = repo.with_name("gate")
    os.mkfifo(gate)
    git(repo, "config", "remote.origin.uploadpack", f"cat {gate}; git-upload-pack")
    slow = await fetch_base(Checkout(repo), None, 0.05)
    git(repo, "remote", "set-url", "origin", remote.with_name("gone.git"))
    await asyncio.to_thread(gate.write_text, "")
    git(repo, "config", "--unset", "remote.origin.uploadpack")
    git(repo, "update-ref", "refs/remotes/origin/old", tip)
    failed = await fetch_base(Checkout(repo), "old", 30)
    assert (slow.commit, slow.warning) == (tip, "Could not fetch `main`; the base is 0 h old.")
    assert (failed.commit, failed.warning) == (tip, "Could not fetch `old`; the base is 0 h old.")


@pytest.mark.parametrize("name", ["main", "main/x", "team", "a b", "a..b", "-x", "HEAD", "x.lock"])
async def test_a_taken_or_invalid_name_is_refused(repo, name):
    git(repo, "branch", "team/one")
    with pytest.raises(Refusal, match=r"already a branch|not a valid branch name"):
        await check_new_branch(Checkout(repo), name)


@pytest.mark.parametrize("diverged", [False, True])
async def test_an_existing_branch_catches_up_and_loses_no_commit(repo, diverged):
    add_remote(repo)
    git(repo, "switch", "--quiet", "-c", "feature")
    git(repo, "push", "--quiet", "origin", "feature")
    local = commit_files(repo, {"mine.txt": "mine\n"}) if diverged else None
    git(repo, "switch", "--quiet", "main")
    theirs, folder = push_unseen(repo, "feature"), repo.with_name("worktree")
    tip = await fetch_base(Checkout(repo), "feature", 30)
    for _ in ("first", "again, as after a crash"):
        checkout = await add_worktree(Checkout(repo), folder, tip.commit, keep_branch=True)
        warning = await put_on_existing_branch(checkout, "feature", tip.commit)
    assert (
        git(repo, "rev-parse", "feature") == git(folder, "rev-parse", "HEAD") == (local or theirs)
    )
    assert ("diverged" in warning) is diverged


async def test_only_listed_ignored_files_are_copied_and_no_link_is_followed(repo, tmp_path):
    commit_files(repo, {".gitignore": ".env*\nlocal/\n*.log\n"})
    (repo / "local").mkdir()
    (tmp_path / "outside").write_text("KEY=from-outside\n")
    (repo / ".env.shared").symlink_to("../outside")
    for name in ("local/run.sh", "other.log", ".env"):
        (repo / name).write_text("old")
    (repo / "local/run.sh").chmod(0o700)
    (repo / "untracked.txt").touch()
    paths = await list_ignored(Checkout(repo), ["./.env*", "local/", "*.txt", "absent"])
    assert sorted(map(str, paths)) == [".env", ".env.shared", "local/run.sh"]

    folder = make_repo(tmp_path / "worktree")
    copy_files(repo, folder, paths)
    assert (folder / "local/run.sh").stat().st_mode & 0o777 == 0o700
    assert (folder / ".env.shared").readlink() == tmp_path / "outside"

    # A retry brings what was mended at the source, and keeps what was mended in the worktree.
    (repo / ".env").write_text("mended")
    os.utime(folder / ".env", (0, 0))
    (folder / "local/run.sh").write_text("edited")
    copy_files(repo, folder, paths)
    assert [(folder / n).read_text() for n in (".env", "local/run.sh")] == ["mended", "edited"]

    linked, elsewhere = make_repo(tmp_path / "linked"), tmp_path / "elsewhere"
    elsewhere.mkdir()
    (linked / "local").symlink_to(elsewhere)
    with suppress(Refusal):
        copy_files(repo, linked, paths)
    assert not list(elsewhere.iterdir())
