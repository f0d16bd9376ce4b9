"""Setting aside what git does not hold of a released worktree, and moving it back.

Each move is one rename, so nothing is copied and a crash leaves every file in one place or the
other. No process runs in the worktree meanwhile.
"""

import asyncio
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from core.processes.view import private_git_dir
from core.worktrees.confined import remove_file
from core.worktrees.create import repo_locks
from core.worktrees.git import Checkout
from core.worktrees.private_git import PrivateGit

_CACHES = ("node_modules", "__pycache__", ".venv")


@dataclass(frozen=True)
class SetAside:
    files: Path
    git_dir: Path
    """The worktree's own git data, which holds its submodules' repositories."""

    @classmethod
    def beside(cls, checkout: Checkout, name: str) -> Self:
        assert checkout.git_dir
        released = checkout.git_dir.parents[1] / "threadhand-released"
        return cls(checkout.folder.parent / ".released" / name, released / name)


def is_cache(folder: Path) -> bool:
    """Whether a tool makes it again. The tag is that of https://bford.info/cachedir/."""
    is_marked = folder.name in _CACHES or os.path.isfile(folder / "CACHEDIR.TAG")
    return is_marked and folder.is_dir() and not folder.is_symlink()


async def shelve(repo: Checkout, checkout: Checkout, shelf: SetAside) -> None:
    """Move a worktree's files and git folder to the shelf. Safe to repeat after a crash."""
    assert checkout.git_dir
    async with repo_locks[repo.folder]:
        for source, target in ((checkout.folder, shelf.files), (checkout.git_dir, shelf.git_dir)):
            if source.exists() and not target.exists():
                target.parent.mkdir(exist_ok=True)
                source.rename(target)


async def thin_out(shelf: SetAside, recorded: Iterable[str], caches: Iterable[str]) -> None:
    """Delete from the shelf the files that git has recorded, and the caches."""

    def delete() -> None:
        for path in caches:
            delete_folder(shelf.files / path)
        for path in (".git", *recorded):
            # A snapshot has no newer state of a file that cannot be read.
            if os.access(shelf.files / path, os.R_OK) or os.path.islink(shelf.files / path):
                with suppress(OSError):
                    remove_file(shelf.files, path)
        with suppress(OSError):
            shelf.files.rmdir()

    await asyncio.to_thread(delete)


async def unshelve(shelf: SetAside, checkout: Checkout, *, overwrite: bool) -> bool:
    """False if something stays on the shelf, as the worktree now has another file by its name."""

    def move() -> bool:
        assert checkout.git_dir
        # An isolated agent's git folder has its other branches and its stashes.
        private = PrivateGit(Checkout(checkout.folder, shelf.git_dir))
        if private.borrows_todays_history():
            with suppress(OSError):
                private.folder.root.rename(private_git_dir(checkout.git_dir))
        for old, new in (
            (shelf.git_dir, checkout.git_dir),
            (private_git_dir(shelf.git_dir), private_git_dir(checkout.git_dir)),
        ):
            if os.path.lexists(old / "modules"):
                new.mkdir(exist_ok=True)
                (old / "modules").rename(new / "modules")
        with suppress(OSError):
            (shelf.files / ".git").unlink()
        return not shelf.files.exists() or _move_into(shelf.files, checkout.folder, overwrite)

    return await asyncio.to_thread(move)


def _move_into(source: Path, target: Path, overwrite: bool) -> bool:
    for old in list(source.iterdir()):
        new = target / old.name
        with suppress(OSError):
            if all(each.is_dir() and not each.is_symlink() for each in (old, new)):
                _move_into(old, new, overwrite)
            elif overwrite or not os.path.lexists(new):
                old.rename(new)
    with suppress(OSError):
        source.rmdir()
    return not source.exists()


def delete_folder(folder: Path) -> None:
    """Delete a folder, even one with read-only folders in it, as Go's module cache has."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for inner in folder.rglob("*"):
            if inner.is_dir() and not inner.is_symlink():
                with suppress(OSError):
                    inner.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
