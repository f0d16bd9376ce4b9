"""Knowing that no file has changed since the last snapshot, without looking at any.

Linux queues a notice (inotify) before the write that causes it returns, so an empty queue is proof.
On other systems, on network drives and past the limits here, a folder is simply scanned.
"""

import asyncio
import os
import select
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from core.processes.view import common_dir
from core.tasks import Tasks
from core.worktrees.git import Checkout, GitError
from core.worktrees.snapshots import Snapshot, files_lock, scan, scan_if_unchanged

MOST_FOLDERS = 16
"""Each takes one of a user's inotify instances, of which there are usually 128."""
_MOST_RENEWALS = 100
"""Between two turns. A server may write to its ignored log for ever."""
_PAUSE_SECONDS = 0.2
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"}


@dataclass
class _Watch:
    descriptor: int
    size: int = 0
    snapshot: Snapshot | None = None

    def is_quiet(self) -> bool:
        poll = select.poll()
        poll.register(self.descriptor, select.POLLIN)
        return not poll.poll(0)


_watches: dict[Path, _Watch] = {}
_renewals_left: dict[Path, int] = {}
"""For folders that wait for their next checkpoint."""
_renewing = Tasks()


def get_known_snapshot(folder: Path) -> Snapshot | None:
    watch = _watches.get(folder)
    return watch.snapshot if watch and watch.is_quiet() else None


async def take_checkpoint(checkout: Checkout) -> Snapshot:
    _renewals_left.pop(checkout.folder, None)
    async with files_lock(checkout.folder):
        return get_known_snapshot(checkout.folder) or await scan(checkout)


async def watch_folder(checkout: Checkout, tree: str | None = None) -> None:
    """Have the next checkpoint ready until a file changes. `tree` is what the folder just held."""
    _renewals_left[checkout.folder] = _MOST_RENEWALS
    known = get_known_snapshot(checkout.folder)
    if not known or tree not in (None, known.tree):
        await _renew(checkout, scan)


async def _renew(
    checkout: Checkout, look: Callable[[Checkout], Awaitable[Snapshot | None]]
) -> None:
    folder, began = checkout.folder, time.monotonic()
    await _close(_watches.pop(folder, None))
    watch = await _begin(checkout)
    try:
        async with files_lock(folder):
            snapshot = await look(checkout)
            if snapshot and watch and folder not in _watches:
                watch.snapshot = snapshot
                _renew_after_edit(checkout, watch, _PAUSE_SECONDS + 5 * (time.monotonic() - began))
                _watches[folder], watch = watch, None
    finally:
        await _close(watch)
    while len(_watches) > MOST_FOLDERS or sum(w.size for w in _watches.values()) > _most_watches():
        await stop_watching(next(iter(_watches)))


def _renew_after_edit(checkout: Checkout, watch: _Watch, pause: float) -> None:
    """A write may leave the snapshot true, as one to an ignored file does."""
    loop, folder = asyncio.get_running_loop(), checkout.folder

    async def renew() -> None:
        await asyncio.sleep(pause)
        if _watches.get(folder) is watch and _renewals_left.get(folder):
            _renewals_left[folder] -= 1
            with suppress(GitError, OSError):  # The next checkpoint meets it too, and logs it.
                await _renew(checkout, scan_if_unchanged)

    def edited() -> None:
        loop.remove_reader(watch.descriptor)
        _renewing.spawn(renew())

    loop.add_reader(watch.descriptor, edited)


async def stop_watching(folder: Path) -> None:
    _renewals_left.pop(folder, None)
    await _close(_watches.pop(folder, None))


async def _close(watch: _Watch | None) -> None:
    if watch:
        asyncio.get_running_loop().remove_reader(watch.descriptor)
        # The kernel takes milliseconds over this.
        await asyncio.to_thread(os.close, watch.descriptor)


async def _begin(checkout: Checkout) -> _Watch | None:
    if sys.platform != "linux":
        return None
    skipped = await _ignored_folders(checkout)
    watch = await asyncio.to_thread(_watch_all, checkout, skipped)
    try:
        # The rules may have changed before the watches were in place.
        if watch and (not skipped or skipped <= await _ignored_folders(checkout)):
            ready, watch = watch, None
            return ready
        return None
    finally:
        await _close(watch)


async def _ignored_folders(checkout: Checkout) -> set[str]:
    """The folders that an ignore pattern names, and in which git tracks nothing."""
    how = ("--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=all")
    entries = await checkout.fields("status", *how)
    return {f"{checkout.folder}/{e[3:-1]}" for e in entries if e[:2] == "!!" and e.endswith("/")}


def _watch_all(checkout: Checkout, skipped: set[str]) -> _Watch | None:
    from inotify_simple import INotify, flags, masks  # It is installed only on Linux.

    # A write through mmap causes nothing but CLOSE_WRITE.
    writes = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
    names = masks.MOVE | flags.CREATE | flags.DELETE | flags.DELETE_SELF | flags.MOVE_SELF
    assert checkout.git_dir
    if not _is_local(checkout.folder):
        return None
    try:
        inotify = INotify(closefd=False)  # `_close` does it, off the event loop.
    except OSError:
        return None
    watch, waiting = _Watch(inotify.fileno()), [str(checkout.folder)]
    if (rules := common_dir(checkout.git_dir) / "info").is_dir():
        waiting.append(str(rules))
    try:
        while waiting:
            # A folder is watched before it is listed, so nothing can appear unseen in between.
            path, watch.size = waiting.pop(), watch.size + 1
            inotify.add_watch(path, writes | names)
            if watch.size > _most_watches():
                raise OSError("No watch is left.")
            with os.scandir(path) as entries:
                inner = [e for e in entries if e.is_dir(follow_symlinks=False)]
            waiting += [e.path for e in inner if e.name != ".git" and e.path not in skipped]
    except OSError:
        os.close(watch.descriptor)
        return None
    return watch


def _is_local(folder: Path) -> bool:
    real = folder.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if real.is_relative_to(m.mountpoint)]
    return bool(mounts) and max(reversed(mounts), key=lambda m: len(m.mountpoint)).fstype in _LOCAL


@cache
def _most_watches() -> int:
    """Editors and development servers need the rest. A watch costs the kernel about 1 KB."""
    limit = Path("/proc/sys/fs/inotify/max_user_watches")
    return min(int(limit.read_text()) // 4, 50_000) if limit.exists() else 0
