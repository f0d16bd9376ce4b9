"""Undo, and the ways back from it."""

import json

import pytest

from core.changes.releasing import release_worktree
from core.changes.undoing import LaterWork, is_undone, last_undo, undo_turn
from core.conversations.prompt_notes import get_memos
from core.errors import Refusal
from tests.support.repos import git

BEFORE = {"menu.txt": "tea\n", "old.txt": "stale\n"}
AFTER = {"menu.txt": "coffee\n", "new.txt": "fresh\n"}


class Played:
    """A conversation whose one turn has made `AFTER` out of `BEFORE`."""

    def __init__(self, loop, chat, turn, folder):
        self.loop, self.chat, self.turn, self.folder = loop, chat, turn, folder

    @property
    def files(self):
        return {path.name: path.read_text() for path in self.folder.glob("*.txt")}

    async def undo(self, reverses=None, agreed=""):
        await undo_turn(self.loop.services, self.turn, "mina", reverses, agreed)
        return await self.loop.store.run(last_undo, self.turn.id)


@pytest.fixture
async def played(loop):
    loop.add_repo(BEFORE)
    await loop.start()
    chat = await loop.chat("shop")
    turn = await chat.play("[[unasked echo coffee > menu.txt; echo fresh > new.txt; rm old.txt]]")
    return Played(loop, chat, turn, await chat.folder())


async def test_undo_and_redo_go_back_and_forth_and_each_happens_once(loop, played):
    undo = await played.undo()
    assert played.files == BEFORE
    assert sorted(json.loads(undo.paths)) == ["menu.txt", "new.txt", "old.txt"]
    with pytest.raises(Refusal, match="already been undone"):
        await played.undo()

    redo = await played.undo(reverses=undo)
    assert played.files == AFTER and not await loop.store.run(is_undone, played.turn.id)
    with pytest.raises(Refusal, match="already been put back"):
        await played.undo(reverses=undo)

    await played.undo(reverses=redo)
    assert played.files == BEFORE
    told = (await played.chat.run(get_memos)).values()
    for memo, did in zip(
        told, ("undid a turn", "reversed an undo", "reversed a redo"), strict=True
    ):
        assert memo.startswith(f"[mina {did}")


async def test_what_was_written_after_the_turn_goes_with_it_and_comes_back_with_redo(played):
    (played.folder / "mine.txt").write_text("by hand\n")

    undo = await played.undo()
    assert played.files == BEFORE

    await played.undo(reverses=undo)
    assert played.files == AFTER | {"mine.txt": "by hand\n"}


async def test_redo_replaces_later_work_only_as_agreed_and_that_can_be_undone(played):
    undo = await played.undo()
    (played.folder / "menu.txt").write_text("milk\n")
    with pytest.raises(LaterWork) as first:
        await played.undo(reverses=undo)
    assert first.value.paths == ["menu.txt"]

    (played.folder / "menu.txt").write_text("oat milk\n")
    with pytest.raises(LaterWork) as second:
        await played.undo(reverses=undo, agreed=first.value.digest)
    redo = await played.undo(reverses=undo, agreed=second.value.digest)
    assert played.files == AFTER

    await played.undo(reverses=redo)
    assert played.files == BEFORE | {"menu.txt": "oat milk\n"}


async def test_commits_stay_and_the_files_that_now_differ_from_them_are_counted(played):
    git(played.folder, "commit", "--quiet", "-m", "Serve coffee", "menu.txt")
    head = git(played.folder, "rev-parse", "HEAD")

    undo = await played.undo()

    assert played.files == BEFORE and undo.committed == 1
    assert git(played.folder, "rev-parse", "HEAD") == head


async def test_nothing_is_undone_while_another_conversation_works_in_the_folder(loop, played):
    sharer = await loop.chat("shop", host=await played.chat.row())
    await sharer.hold()

    with pytest.raises(Refusal, match="another conversation that shares this folder"):
        await played.undo()

    assert played.files == AFTER


async def test_undo_and_redo_work_after_a_release(loop, played):
    await release_worktree(loop.engine, played.chat.id, "by mina")

    undo = await played.undo()
    assert played.files == BEFORE

    await played.undo(reverses=undo)
    assert played.files == AFTER
