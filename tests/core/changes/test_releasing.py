"""Releasing a worktree, and restoring it."""

import time

import pytest

from core.changes.releasing import StakesChanged, fetch_stakes, release_worktree
from core.changes.tidying import tidy_up
from core.conversations.services import Hooks
from core.errors import Refusal
from core.store import Db
from core.workspaces.prepare import prepare_folder
from core.workspaces.recoveries import restore_worktree
from core.worktrees.snapshot_store import SnapshotStore
from tests.support.repos import commit_files, git, make_repo


@pytest.fixture
async def chat(loop):
    """Its worktree has a commit of its own, and an uncommitted change."""
    loop.add_repo({".gitignore": "*.local\n", "menu.txt": "tea\n"})
    await loop.start(Hooks(restore=(lambda row: restore_worktree(loop.services, row),)))
    chat = await loop.chat("shop")
    folder = (await prepare_folder(loop.services, chat.id)).folder
    commit_files(folder, {"prices.txt": "3\n"})
    (folder / "menu.txt").write_text("coffee\n")
    return chat


async def release(loop, chat, agreed=None):
    await release_worktree(loop.engine, chat.id, "by mina", agreed)


async def restore(loop, chat):
    await restore_worktree(loop.services, await chat.row())


def state_of(folder):
    files = {path.name: path.read_text() for path in folder.iterdir() if path.name != ".git"}
    return files, git(folder, "rev-parse", "HEAD"), git(folder, "branch", "--show-current")


async def test_a_release_ends_the_agent_and_a_restore_brings_back_every_file(loop, chat):
    folder = await chat.folder()
    await chat.play("[[unasked echo draft > untracked.txt; echo mine > settings.local]]")
    before = state_of(folder)

    await release(loop, chat)
    assert not folder.exists() and chat.agent is None
    assert (await chat.row()).worktree == "released"
    assert "Uncommitted work is kept for 30 days" in await chat.notices()

    await restore(loop, chat)
    assert state_of(folder) == before
    assert (await chat.row()).worktree == "ready"


async def test_a_release_takes_only_what_was_listed(loop, chat):
    folder, listed = await chat.folder(), await fetch_stakes(loop.services, chat.id)
    (folder / "late.txt").write_text("new\n")

    with pytest.raises(StakesChanged) as changed:
        await release(loop, chat, listed.digest)
    assert (folder / "late.txt").exists()

    await release(loop, chat, changed.value.stakes.digest)
    with pytest.raises(Refusal, match="already released"):
        await release(loop, chat)


async def test_nothing_is_released_under_a_running_turn(loop, chat):
    await chat.hold()

    with pytest.raises(Refusal, match="A turn is running"):
        await release(loop, chat)

    assert chat.agent and (await chat.row()).worktree == "ready"


async def test_a_shared_folder_goes_with_the_last_of_its_conversations(loop, chat):
    sharer, folder = await loop.chat("shop", host=await chat.row()), await chat.folder()
    before = state_of(folder)

    await release(loop, chat)
    assert state_of(folder) == before
    await release(loop, sharer)
    assert not folder.exists()

    await restore(loop, chat)
    assert state_of(folder) == before


async def test_a_restore_moves_aside_what_it_finds_in_its_place(loop, chat):
    folder = await chat.folder()
    await release(loop, chat)
    folder.mkdir()
    (folder / "menu.txt").write_text("saved by an editor\n")

    await restore(loop, chat)

    (found,) = folder.parent.glob("*-found-*")
    assert (found / "menu.txt").read_text() == "saved by an editor\n"
    assert (folder / "menu.txt").read_text() == "coffee\n"
    assert str(found) in await chat.notices()


async def test_after_30_days_a_message_makes_it_again_from_its_branch(loop, chat):
    guest, folder = await loop.chat("shop", host=await chat.row()), await chat.folder()
    await release(loop, guest)
    make_repo(folder / "nested")
    await release(loop, chat)
    await loop.store.run(Db.change, "UPDATE recoveries SET released_at = released_at - 31 * 86400")

    await tidy_up(loop.engine, time.time())

    assert not await loop.store.run(Db.all, "SELECT 1 FROM recoveries WHERE ref NOT NULL")
    assert not git(loop.repo, "for-each-ref", "refs/threadhand/recovery")
    assert not [*folder.parent.glob(".released/*"), *loop.repo.glob(".git/*-released/*")]
    folder.mkdir()
    (folder / "saved late").touch()
    assert await guest.said((await guest.play("[[say Back.]]")).id) == "Back."
    told = await guest.notices()
    assert "Its uncommitted work is gone: the 30 days are over." in told
    assert str(next(folder.parent.glob("*-found-*/saved late")).parent) in told
    assert git(folder, "branch", "--show-current") == f"agent/{chat.id}"
    assert (folder / "prices.txt").exists() and (folder / "menu.txt").read_text() == "tea\n"


async def test_checkpoints_that_a_crash_in_delete_left_go_with_the_released_work(loop, chat):
    await chat.play("[[unasked echo draft > untracked.txt]]")
    snapshots = SnapshotStore((await chat.row()).checkout).objects
    await release(loop, chat)
    await loop.store.run(Db.change, "DELETE FROM conversations")
    await loop.store.run(Db.change, "UPDATE recoveries SET released_at = 0")
    assert snapshots.is_dir()

    await tidy_up(loop.engine, time.time())
    assert not snapshots.exists()
