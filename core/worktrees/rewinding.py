"""Making a folder's files those of a snapshot. The branch and the index stay as they are.

Hold `files_lock` from `prepare_rewind` to the end of `rewind`.
"""

import asyncio
import os
import tempfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from core.errors import Refusal
from core.worktrees.confined import remove_file
from core.worktrees.git import Checkout, GitError, printable
from core.worktrees.quirks import apply_quirk
from core.worktrees.snapshot_store import SnapshotStore, with_snapshots
from core.worktrees.snapshots import Snapshot, huge_among, scan

_ABSENT, _SUBMODULE = "000000", "160000"


async def prepare_rewind(checkout: Checkout, target: Snapshot) -> Snapshot:
    """The files as they are now, with any ignored ones that a rewind would write over."""
    current = await scan(checkout)
    writes, _ = await _plan(with_snapshots(checkout), current, target)
    new = [path for path, is_new in writes.items() if is_new]
    in_the_way = await asyncio.to_thread(_in_the_way, checkout.folder, new)
    if huge := await asyncio.to_thread(huge_among, checkout.folder, in_the_way):
        raise Refusal(
            f"`{printable(min(huge))}` is in the way and too large to keep a copy of, so no file"
            " was changed.",
            fix="Move it out of the way, then try again.",
        )
    return await scan(checkout, in_the_way) if in_the_way else current


async def rewind(checkout: Checkout, current: Snapshot, target: Snapshot) -> list[str]:
    """Returns the paths that were written or removed."""
    await SnapshotStore(checkout).give_large_files()
    checkout = with_snapshots(checkout)
    writes, removals = await _plan(checkout, current, target)
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        await checkout.git("read-tree", target.tree, env=env)

        async def apply(write: Collection[str], remove: Collection[str]) -> None:
            await asyncio.to_thread(_remove, checkout.folder, remove)
            if write:
                how = ("--force", "--ignore-skip-worktree-bits", "-z", "--stdin")
                await checkout.git("checkout-index", *how, env=env, stdin=write)

        # The rules go back first: a file that was ignored then is not in the target, and stays.
        await apply(*([path for path in paths if _is_rule(path)] for paths in (writes, removals)))
        spared = await _ignored(checkout, [path for path in removals if not _is_rule(path)])
        removals = [path for path in removals if path not in spared]
        await apply(
            *([path for path in paths if not _is_rule(path)] for paths in (writes, removals))
        )
    for path in writes.keys() & target.quirks.keys():
        await apply_quirk(checkout, path, target.quirks[path])
    return sorted(map(printable, [*writes, *removals]))


async def _plan(
    checkout: Checkout, current: Snapshot, target: Snapshot
) -> tuple[dict[str, bool], list[str]]:
    """The paths to write, each with whether it is new, and those to remove."""
    listing = await checkout.fields(
        "diff-tree", "-r", "-z", "--no-renames", current.tree, target.tree
    )
    writes = {path: False for path, _ in current.quirks.items() ^ target.quirks.items()}
    removals = []
    for entry, path in zip(listing[::2], listing[1::2], strict=True):
        old, new = entry[1:].split()[:2]
        writes.pop(path, None)
        if new not in (_ABSENT, _SUBMODULE):
            writes[path] = old in (_ABSENT, _SUBMODULE)
        elif old not in (_ABSENT, _SUBMODULE):
            removals.append(path)
    # An untracked file that has outgrown the snapshots looks absent, and is left alone.
    absent = [path for path, is_new in writes.items() if is_new]
    for path in await asyncio.to_thread(huge_among, checkout.folder, absent):
        del writes[path]
    return writes, removals


def _in_the_way(folder: Path, new: list[str]) -> set[str]:
    found = set[str]()
    for path in new:
        for step in (*reversed(PurePosixPath(path).parents[:-1]), PurePosixPath(path)):
            if (folder / step).is_symlink() or (folder / step).is_file():
                found.add(str(step))
                break
        else:
            for inner, folders, files in os.walk(folder / path):
                if ".git" in (*folders, *files):
                    raise Refusal(
                        f"`{printable(path)}` now holds a repository, so no file was changed.",
                        fix="Move it out of the way, then try again.",
                    )
                links = [name for name in folders if Path(inner, name).is_symlink()]
                found.update(str(Path(inner, n).relative_to(folder)) for n in (*files, *links))
    return found


def _is_rule(path: str) -> bool:
    return PurePosixPath(path).name in (".gitignore", ".gitattributes")


async def _ignored(checkout: Checkout, paths: list[str]) -> set[str]:
    """Those of `paths` that git ignores and does not track."""
    try:
        # With `./` in front, a name that starts with a colon is not taken for a pattern.
        asked = [f"./{path}" for path in paths]
        listing = await checkout.fields("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
    except GitError as error:
        if error.output:
            raise
        return set()
    tracked = await checkout.fields("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return {path.removeprefix("./") for path in listing} - set(tracked)


def _remove(folder: Path, paths: Collection[str]) -> None:
    for path in paths:
        remove_file(folder, path)
