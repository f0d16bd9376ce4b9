"""Snapshots lie outside the repository's objects, whole, and no more of them than are needed."""

import asyncio

import pytest

from core.errors import Refusal
from core.worktrees import snapshots, watching
from core.worktrees.create import add_worktree, put_on_new_branch
from core.worktrees.git import Checkout
from core.worktrees.publish import Author, commit_all
from core.worktrees.rewinding import prepare_rewind, rewind
from core.worktrees.snapshot_store import SnapshotStore
from core.worktrees.snapshots import Change, measure_uncommitted, scan
from tests.support.chat import eventually
from tests.support.repos import commit_files, git, make_repo


@pytest.fixture
def repo(tmp_path):
    files = {".gitattributes": "* text=auto\n", "README.md": "Hi\n"}
    return Checkout(make_repo(tmp_path / "sh:op é", files))


@pytest.fixture
async def work(repo, tmp_path):
    checkout = await add_worktree(repo, tmp_path / "trees" / "one", "HEAD")
    await put_on_new_branch(checkout, "agent/one")
    await scan(checkout)
    yield checkout
    await watching.stop_watching(checkout.folder)


def prune_all(repo):
    git(repo.folder, "reflog", "expire", "--expire=now", "--all")
    git(repo.folder, "gc", "--quiet", "--prune=now")


def stored(work):
    return sorted(path for path in SnapshotStore(work).objects.rglob("*") if path.is_file())


async def go_to(checkout, target):
    await rewind(checkout, await prepare_rewind(checkout, target), target)


async def test_a_snapshot_outlives_all_that_the_repository_had_of_it(repo, work):
    commit_files(work.folder, {"committed": "later taken back\n"})
    (work.folder / "staged").write_text("later unstaged\n")
    git(work.folder, "add", "staged")
    (work.folder / "loose").write_bytes(b"never added\r\n")
    before, snapshot = read(work), await scan(work)
    assert b"never added" not in await repo.output("cat-file", "--batch-all-objects", "--batch")

    git(repo.folder, "rm", "README.md")
    git(repo.folder, "commit", "--amend", "-m", "Rewritten")
    git(work.folder, "reset", "--hard", "main")
    (work.folder / "loose").unlink()
    prune_all(repo)
    await go_to(work, snapshot)
    assert read(work) == before


def read(work):
    return {path.name: path.read_bytes() for path in work.folder.iterdir()}


async def test_a_commit_needs_nothing_of_the_store(repo, work):
    (work.folder / "src").mkdir()
    (work.folder / "src/new.py").write_text("new\n")
    await scan(work)
    await commit_all(work, "New", Author("mina"))
    await SnapshotStore(work).drop()
    git(repo.folder, "fsck", "--strict")
    assert git(repo.folder, "show", "agent/one:src/new.py") == "new"
    assert git(repo.folder, "for-each-ref", "refs/threadhand") == ""
    assert (await scan(work)).tree == git(work.folder, "rev-parse", "HEAD^{tree}")


async def test_a_file_that_outgrows_the_snapshots_is_left_alone(work, monkeypatch):
    monkeypatch.setattr(snapshots, "LARGEST_NEW_FILE", 100)
    export, without = work.folder / "export.csv", await scan(work)
    export.write_text("id\n")
    small, kept = await scan(work), stored(work)
    export.write_text("x" * 101)

    assert await scan(work) == without and stored(work) == kept
    for target in (small, without):
        await go_to(work, target)
        assert export.read_text() == "x" * 101


async def test_a_huge_file_in_a_folders_place_stops_an_undo(work, monkeypatch):
    monkeypatch.setattr(snapshots, "LARGEST_NEW_FILE", 100)
    before = await scan(work)
    (work.folder / "README.md").unlink()
    (work.folder / "README.md").mkdir()
    (work.folder / "README.md/huge").write_text("x" * 101)
    with pytest.raises(Refusal, match="/huge` is in the way"):
        await go_to(work, before)


async def test_a_log_that_is_written_between_turns_is_never_copied(work, monkeypatch):
    monkeypatch.setattr(watching, "_PAUSE_SECONDS", 0)
    await watching.watch_folder(work)
    kept = stored(work)
    (work.folder / "nohup.out").write_text("GET /\nGET /\n")
    await eventually(lambda: work.folder not in watching._watches)
    await asyncio.gather(*watching._renewing._running)

    assert await measure_uncommitted(work) == [Change("nohup.out", 2, 0)]
    assert stored(work) == kept
    assert (await watching.take_checkpoint(work)).tree != git(work.folder, "write-tree")
