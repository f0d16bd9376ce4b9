"""Merging into a branch. The merge is built aside and the branch moves last.

A note in the git folder covers the time in which the files have changed and the branch has not.
"""

import asyncio
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from core.errors import Refusal
from core.worktrees.git import Checkout, GitError, printable
from core.worktrees.publish import Author, count_commits, move_branch, tip_of, write_commit
from core.worktrees.rewinding import rewind
from core.worktrees.snapshot_store import with_snapshots
from core.worktrees.snapshots import files_lock, scan

_NAMES = ("diff-tree", "-r", "-z", "--name-only", "--no-renames")


class Conflict(Exception):
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


async def merge_in(checkout: Checkout, theirs: str, message: str, author: Author) -> int:
    """Returns how many commits came in. Uncommitted work in other files stays uncommitted."""
    async with files_lock(checkout.folder):
        head = await checkout.git("rev-parse", "--verify", "HEAD")
        if not (incoming := await count_commits(checkout, theirs, head)):
            return 0
        merged = theirs
        if await count_commits(checkout, head, theirs):
            tree = await _merge_trees(checkout, head, theirs)
            merged = await write_commit(checkout, tree, [head, theirs], message, author)
        if in_the_way := await _in_the_way(checkout, head, merged):
            raise Refusal(
                "Uncommitted work in these files is in the way, so nothing was merged.",
                fix="`!commit` first, then `!sync` again. Move an ignored file aside.",
                output="\n".join(in_the_way),
            )
        await checkout.ask("update-index", "-q", "--refresh")
        await checkout.git("read-tree", "--dry-run", "-m", "-u", head, merged)
        _note(checkout).write_text(f"{head} {merged}")
        await checkout.git("read-tree", "-m", "-u", head, merged)
        await move_branch(checkout, head, merged, "merge")
        _note(checkout).unlink()
    return incoming


def is_merge_cut_off(checkout: Checkout) -> bool:
    return checkout.git_dir is not None and _note(checkout).exists()


async def take_back_merge(checkout: Checkout) -> None:
    """Undo a merge that was cut off. A file that someone has edited since stays as it is."""
    async with files_lock(checkout.folder):
        match _note(checkout).read_text().split():
            case [head, merged] if head == await tip_of(checkout, "HEAD"):
                if await tip_of(checkout, merged):
                    await _put_back(checkout, head, merged)
        _note(checkout).unlink()


async def _put_back(checkout: Checkout, head: str, merged: str) -> None:
    current = await scan(checkout)
    view = with_snapshots(checkout)
    listing = await checkout.fields("diff-tree", "-r", "-z", "--no-renames", merged, head)
    as_in_head = {
        path: f"{entry.split()[1]} {entry.split()[3]}\t{path}"
        for entry, path in zip(listing[::2], listing[1::2], strict=True)
    }
    edited = set(await view.fields(*_NAMES, "--diff-filter=d", merged, current.tree))
    untouched = [entry for path, entry in as_in_head.items() if path not in edited]
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        await view.git("read-tree", current.tree, env=env)
        await view.git("update-index", "-z", "--index-info", env=env, stdin=untouched)
        tree = await view.git("write-tree", env=env)
    quirks = {
        path: quirk
        for path, quirk in current.quirks.items()
        if path in edited or path not in as_in_head
    }
    await rewind(checkout, current, replace(current, tree=tree, quirks=quirks))
    await checkout.git("update-index", "-z", "--index-info", stdin=as_in_head.values())
    await checkout.ask("update-index", "-q", "--refresh")


def _note(checkout: Checkout) -> Path:
    assert checkout.git_dir
    return checkout.git_dir / "threadhand-merging"


async def _merge_trees(checkout: Checkout, ours: str, theirs: str) -> str:
    if not await checkout.ask("merge-base", ours, theirs):
        raise Refusal("The two branches have no commit in common, so nothing was merged.")
    listing = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
    try:
        return (await checkout.fields(*listing))[0]
    except GitError as error:
        if not (said := await checkout.output(*listing)):
            raise Refusal("`!sync` needs git 2.38 or newer.", output=error.output) from None
        raise Conflict(said.decode(errors="replace").split("\0")[1:-1]) from None


async def _in_the_way(checkout: Checkout, head: str, merged: str) -> list[str]:
    """The local files that the merge would overwrite. Git does not protect ignored ones."""
    now = (await scan(checkout)).tree
    mine = set(await with_snapshots(checkout).fields(*_NAMES, head, now))
    coming = await checkout.fields(*_NAMES, head, merged)
    added = await checkout.fields(*_NAMES, "--diff-filter=A", head, merged)
    there = await asyncio.to_thread(
        lambda: {p for p in added if os.path.isfile(checkout.folder / p)}
    )
    return [printable(path) for path in coming if path in mine or path in there]
