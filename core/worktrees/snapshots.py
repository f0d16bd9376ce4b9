"""Recording a folder's files as a git tree, without touching its branch or its index.

A second index, beside the real one, remembers the files as they were last seen, so that only those
that changed are read again.
"""

import asyncio
import json
import os
import shutil
import stat
import tempfile
import time
import weakref
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from core.processes.view import common_dir
from core.worktrees.git import Checkout, GitError, printable
from core.worktrees.quirks import Quirk, find_quirks
from core.worktrees.snapshot_store import SnapshotStore, with_snapshots

Found = dict[str, os.stat_result]
LARGEST_NEW_FILE = 100 * 2**20
"""A larger file that git does not track is left out."""
_IGNORED_BUT_TRACKED = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
_NO_CRLF_ERRORS = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.safecrlf",
    "GIT_CONFIG_VALUE_0": "false",
}
_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Change:
    path: str
    added: int | None
    """None for a binary file."""
    removed: int | None


@dataclass(frozen=True)
class Snapshot:
    tree: str
    """Every file that is not ignored, as git would commit it."""
    quirks: Mapping[str, Quirk] = field(default_factory=dict)

    @property
    def roots(self) -> list[str]:
        """The objects from which all of it can be reached."""
        return [self.tree, *sorted({blob for _, blob in self.quirks.values() if blob})]

    def encode(self) -> str:
        return json.dumps([self.tree, self.quirks], sort_keys=True)

    @classmethod
    def decode(cls, text: str) -> Self:
        tree, quirks = json.loads(text)
        return cls(tree, {path: (mode, blob) for path, (mode, blob) in quirks.items()})


def files_lock(folder: Path) -> asyncio.Lock:
    """Held while the bot records or rewrites the folder's files. Take it after `git_access`."""
    return _locks.setdefault(folder, asyncio.Lock())


def own_index(checkout: Checkout) -> dict[str, str]:
    """The environment in which git sees the last snapshot as its index."""
    assert checkout.git_dir
    return {"GIT_INDEX_FILE": str(checkout.git_dir / "threadhand-index")}


async def take_snapshot(checkout: Checkout) -> str:
    """The id of a tree with every file that is not ignored."""
    async with files_lock(checkout.folder):
        return (await scan(checkout)).tree


async def scan(checkout: Checkout, also: Collection[str] = ()) -> Snapshot:
    """Hold `files_lock`. The files in `also` are recorded even if they are ignored."""
    index, store = _index_path(checkout), SnapshotStore(checkout)
    if not index.parent.is_dir():
        raise GitError(f"The git data of `{checkout.folder}` is missing.")
    if not store.objects.is_dir():
        forget_last_scan(checkout)
        await store.create(await checkout.ask("rev-parse", "--verify", "--quiet", "HEAD"))
    try:
        return await _scan(with_snapshots(checkout), index, also)
    except GitError:
        # A `git gc` may have pruned an object between git's finding it and the store's copying it.
        forget_last_scan(checkout)
        return await _scan(with_snapshots(checkout), index, also)


def forget_last_scan(checkout: Checkout) -> None:
    index = _index_path(checkout)
    index.unlink(missing_ok=True)
    index.with_suffix(".json").unlink(missing_ok=True)


def _index_path(checkout: Checkout) -> Path:
    return Path(own_index(checkout)["GIT_INDEX_FILE"])


async def scan_if_unchanged(checkout: Checkout) -> Snapshot | None:
    """The last snapshot, if the files are still those. It stores nothing. Hold `files_lock`."""
    last, stamp = await _last_scan(_index_path(checkout))
    if not last.snapshot.tree or not SnapshotStore(checkout).objects.is_dir():
        return None
    if any(await _differences(with_snapshots(checkout), last, stamp, ())):
        return None
    return last.snapshot if last.stamp == stamp else await scan(checkout)


async def measure_uncommitted(checkout: Checkout) -> list[Change]:
    """What a snapshot taken now would have that HEAD has not. It keeps no copy of any file."""
    async with files_lock(checkout.folder):
        view, index = with_snapshots(checkout), _index_path(checkout)
        last, stamp = await _last_scan(index)
        if not view.objects or not last.snapshot.tree:
            return await changes_between(checkout, "HEAD", (await scan(checkout)).tree)
        present, gone = await _differences(view, last, stamp, ())
        if not present and not gone:
            return await changes_between(view, "HEAD", last.snapshot.tree)
        with tempfile.TemporaryDirectory(dir=view.objects[0]) as scratch:
            view = replace(view, objects=(Path(scratch), *view.objects))
            env = {"GIT_INDEX_FILE": str(await asyncio.to_thread(shutil.copy2, index, scratch))}
            await _update_index(view, env | _NO_CRLF_ERRORS, present, gone)
            return await changes_between(view, "HEAD", await view.git("write-tree", env=env))


async def scan_from_index(checkout: Checkout) -> Snapshot:
    """Slower than `scan`, which can miss a submodule that no `.gitmodules` names."""
    await scan(checkout)  # It notes the quirks of files that the real index already has.
    _index_path(checkout).unlink(missing_ok=True)
    return await scan(checkout)


async def _last_scan(index: Path) -> tuple["_Notes", str]:
    """The last scan's notes, and the stamp that notes made now would have."""
    try:
        stamp = _stamp(index.with_name("index"), common_dir(index.parent) / "info" / "exclude")
        return await asyncio.to_thread(_resume, index), stamp
    except OSError as error:
        raise GitError(f"The git data in `{index.parent}` cannot be used.") from error


async def _scan(checkout: Checkout, index: Path, also: Collection[str]) -> Snapshot:
    last, stamp = await _last_scan(index)
    lately = time.time_ns() - 2 * 10**9
    present, gone = await _differences(checkout, last, stamp, also)
    if last.snapshot.tree and not present and not gone and last.stamp == stamp:
        return last.snapshot

    async def record() -> str:
        await _update_index(checkout, own_index(checkout) | _NO_CRLF_ERRORS, present, gone)
        return await checkout.git("write-tree", env=own_index(checkout))

    # If this is cut off, the next scan knows that the index has moved on from the noted tree.
    _Notes("", Snapshot("", last.snapshot.quirks), dict.fromkeys(present, 0)).write(index)
    modes = {path: facts.st_mode for path, facts in present.items()}
    tree, quirks = await asyncio.gather(record(), find_quirks(checkout, modes))
    kept = {p: q for p, q in last.snapshot.quirks.items() if p not in present and p not in gone}
    snapshot = Snapshot(tree, dict(sorted((kept | quirks).items())))
    if snapshot != last.snapshot:
        new_roots = {*snapshot.roots} - {*last.snapshot.roots}
        await SnapshotStore(checkout).complete(new_roots, last.snapshot.tree)
    times = last.recent | {path: facts.st_ctime_ns for path, facts in present.items()}
    recent = {path: at for path, at in times.items() if at > lately and path not in gone}
    _Notes("" if also else stamp, snapshot, recent).write(index)

    marks = (checkout.folder / ".gitmodules", index.parent / "info" / "sparse-checkout")
    if last.snapshot.tree and last.stamp != stamp and any(map(os.path.lexists, marks)):
        # Only the real index knows a submodule or a file that is not checked out.
        index.unlink(missing_ok=True)
        return await _scan(checkout, index, also)
    return snapshot


async def _differences(
    checkout: Checkout, last: "_Notes", stamp: str, also: Collection[str]
) -> tuple[Found, set[str]]:
    env, folder = own_index(checkout), checkout.folder
    present, gone = await _look(checkout, env)
    if last.recent:
        again = await asyncio.to_thread(_recordable, folder, last.recent)
        present |= {p: facts for p, facts in again.items() if facts.st_ctime_ns != last.recent[p]}
    if last.stamp != stamp or any(path.endswith(".gitignore") for path in (*present, *gone)):
        ours, tracked = await asyncio.gather(
            checkout.fields(*_IGNORED_BUT_TRACKED, env=env), checkout.fields(*_IGNORED_BUT_TRACKED)
        )
        present |= await asyncio.to_thread(_recordable, folder, {*tracked} - {*ours})
        gone |= {*ours} - {*tracked}
    present |= await asyncio.to_thread(_recordable, folder, also) if also else {}
    gone -= set(also)
    if huge := {path for path, facts in present.items() if is_huge(facts)}:
        gone |= huge - set(await checkout.fields("ls-files", "-z"))
    return {path: facts for path, facts in present.items() if path not in gone}, gone


@dataclass(frozen=True)
class _Notes:
    """What goes with the second index."""

    stamp: str
    """Of the real index and the repository's own ignore rules."""
    snapshot: Snapshot
    recent: dict[str, int]
    """When files that had only just changed did so: git tells times apart only by the second."""

    def write(self, index: Path) -> None:
        # Renaming over a file makes ext4 write it out first, which takes milliseconds.
        notes, draft = index.with_suffix(".json"), index.with_suffix(".new")
        draft.write_text(json.dumps([self.stamp, self.snapshot.encode(), self.recent]))
        notes.unlink(missing_ok=True)
        draft.rename(notes)


def _stamp(*paths: Path) -> str:
    found = [path.stat() for path in paths if path.exists()]
    return str([(each.st_ino, each.st_mtime_ns) for each in found])


def _resume(index: Path) -> _Notes:
    real, draft = index.with_name("index"), index.with_suffix(".lock")
    draft.unlink(missing_ok=True)
    last = _Notes("", Snapshot(""), {})
    with suppress(FileNotFoundError, ValueError):
        stamp, snapshot, recent = json.loads(index.with_suffix(".json").read_text())
        last = _Notes(stamp, Snapshot.decode(snapshot), recent)
    if not index.exists():
        last = _Notes("", Snapshot("", last.snapshot.quirks), {})
        last.write(index)
        if real.exists():
            # Its time goes with it: git doubts the files that were written in that same second.
            shutil.copy2(real, draft)
            draft.rename(index)
    return last


async def _look(checkout: Checkout, env: Mapping[str, str]) -> tuple[Found, set[str]]:
    """What differs from an index: the files that are there, and those gone."""
    known, new = await asyncio.gather(
        checkout.fields("diff-files", "-z", "--name-status", env=env),
        checkout.fields("ls-files", "-z", "--others", "--exclude-standard", env=env),
    )
    if not known and not new:
        return {}, set()
    changed = [path for kind, path in zip(known[::2], known[1::2], strict=True) if kind != "D"]
    found = await asyncio.to_thread(_recordable, checkout.folder, [*changed, *new])
    # A nested repository, which git names with a slash, and a huge file count only if tracked.
    doubtful = {p for p in new if p in found and (p[-1] == "/" or is_huge(found[p]))}
    tracked = set(await checkout.fields("ls-files", "-z")) if doubtful else set()
    present = {
        path.removesuffix("/"): facts
        for path, facts in found.items()
        if path not in doubtful or path.removesuffix("/") in tracked
    }
    unreadable = {p for p in changed if p not in found and os.path.isfile(checkout.folder / p)}
    return present, set(known[1::2]) - present.keys() - unreadable


def is_huge(facts: os.stat_result) -> bool:
    return facts.st_size > LARGEST_NEW_FILE


def huge_among(folder: Path, paths: Iterable[str]) -> set[str]:
    return {path for path, facts in _recordable(folder, paths).items() if is_huge(facts)}


async def list_outgrown(checkout: Checkout, old: str, new: str) -> set[str]:
    """Files that `new` lacks only because they have become too large for a snapshot."""
    gone = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=D", old, new)
    paths = await with_snapshots(checkout).fields(*gone)
    return await asyncio.to_thread(huge_among, checkout.folder, paths)


def _recordable(folder: Path, paths: Iterable[str]) -> Found:
    """Files that can be read, links and repositories."""
    found = {}
    for path in paths:
        with suppress(OSError):
            facts = os.lstat(full := f"{folder}/{path}")
            readable = stat.S_ISREG(facts.st_mode) and os.access(full, os.R_OK)
            if readable or stat.S_ISLNK(facts.st_mode) or os.path.lexists(f"{full}/.git"):
                found[path] = facts
    return found


async def _update_index(
    checkout: Checkout, env: Mapping[str, str], present: Collection[str], gone: Collection[str]
) -> None:
    for paths, how in ((gone, ["--force-remove"]), (present, ["--add", "--remove", "--replace"])):
        if paths:
            await checkout.git("update-index", *how, "-z", "--stdin", env=env, stdin=sorted(paths))


async def changes_between(checkout: Checkout, old: str, new: str) -> list[Change]:
    if old == new:
        return []
    counted = ("diff-tree", "-r", "-z", "--numstat", "--no-renames", old, new)
    listing = await with_snapshots(checkout).fields(*counted)
    return [
        Change(path, None, None) if added == "-" else Change(path, int(added), int(removed))
        for added, removed, path in (printable(line).split("\t", 2) for line in listing)
    ]


async def export_snapshot(checkout: Checkout) -> str:
    """Like `take_snapshot`, but the repository itself has the tree, for a commit to be made."""
    tree = await take_snapshot(checkout)
    await SnapshotStore(checkout).export(tree)
    return tree
