"""Recording a folder's files as a git tree, without touching its branch or its index."""

import asyncio
import shutil
import weakref
from dataclasses import dataclass
from pathlib import Path

from core.worktrees.git import Checkout

_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Change:
    path: str
    added: int | None
    """None for a binary file."""
    removed: int | None


async def take_snapshot(checkout: Checkout) -> str:
    """The id of a tree with every file that is not ignored."""
    assert checkout.git_dir
    index = checkout.git_dir / "threadhand-index"
    async with _locks.setdefault(index, asyncio.Lock()):
        index.with_suffix(".lock").unlink(missing_ok=True)
        if not index.exists() and (checkout.git_dir / "index").exists():
            await asyncio.to_thread(shutil.copy2, checkout.git_dir / "index", index)
        env = {"GIT_INDEX_FILE": str(index)}
        await checkout.git("add", "--all", env=env)
        return await checkout.git("write-tree", env=env)


async def changes_between(checkout: Checkout, old: str, new: str) -> list[Change]:
    if old == new:
        return []
    listing = await checkout.git("diff-tree", "-r", "-z", "--numstat", "--no-renames", old, new)
    printable = listing.encode(errors="surrogateescape").decode(errors="replace")
    rows = (line.split("\t", 2) for line in printable.split("\0") if line)
    return [
        Change(path, None, None) if added == "-" else Change(path, int(added), int(removed))
        for added, removed, path in rows
    ]
