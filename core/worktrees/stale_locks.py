"""Removing a lock file that a killed git left. Git never does so itself."""

import asyncio
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

_HELD = re.compile(r"Unable to create '(.+\.lock)': File exists|lock config file (.+): File exists")
_LOOKS, _PAUSE_SECONDS = 10, 0.2
_TAKE_NO_LOCK = {"cat-file", "credential-cache--daemon", "fsmonitor--daemon", "log", "push"}
"""Those of them that run for long."""
_TAKE_A_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}


def lock_named_in(errors: str, folder: Path) -> Path | None:
    """The lock file that git, run in `folder`, names in its errors."""
    if not (found := _HELD.search(errors)):
        return None
    return (folder / (found[1] or f"{found[2]}.lock")).resolve()


async def clear_lock(lock: Path, folders: Collection[Path]) -> bool:
    """Wait for it to go, and remove it if it stays while no git works in any of the folders."""
    first = _identity(lock)
    was_unattended = False
    for _ in range(_LOOKS):
        await asyncio.sleep(_PAUSE_SECONDS)
        if not first or _identity(lock) != first:
            return True
        was_unattended = was_unattended or not await asyncio.to_thread(_is_git_at_work, folders)
    if was_unattended and _identity(lock) == first:
        lock.unlink(missing_ok=True)
    return was_unattended


def _identity(lock: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        found = lock.lstat()
        return found.st_ino, found.st_ctime_ns
    return None


def _is_git_at_work(folders: Collection[Path]) -> bool:
    for process in psutil.process_iter(["name"]):
        if process.info["name"] != "git":
            continue
        with suppress(psutil.NoSuchProcess):
            try:
                is_here = any(map(Path(process.cwd()).is_relative_to, folders))
            except psutil.AccessDenied:
                is_here = True
            if is_here and _subcommand(process.cmdline()) not in _TAKE_NO_LOCK:
                return True
    return False


def _subcommand(command: list[str]) -> str:
    words = iter(command[1:])
    for word in words:
        if word in _TAKE_A_VALUE:
            next(words, "")
        elif not word.startswith("-"):
            return word
    return ""
