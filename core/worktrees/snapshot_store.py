"""Where a folder's snapshots are kept: in objects of their own, which no `git gc` looks at.

A store borrows the files of one commit, its floor, which a ref holds. It has everything else
itself, so nothing that is done in the main checkout can take a file from a snapshot.
"""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from core.processes.view import common_dir
from core.worktrees.git import Checkout
from core.worktrees.large_files import keep_large_files, return_large_files

_WALK = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing")


@dataclass(frozen=True)
class SnapshotStore:
    checkout: Checkout
    """Its worktree may have been released."""

    @cached_property
    def _common(self) -> Path:
        git_dir = self.checkout.git_dir
        assert git_dir
        is_released = not git_dir.exists() and git_dir.parent.name == "worktrees"
        return git_dir.parents[1] if is_released else common_dir(git_dir)

    @property
    def _name(self) -> str:
        """A conversation's id, as a rule. A configured path can be a worktree of any name."""
        is_main = self.checkout.git_dir == self._common
        return "checkout" if is_main else re.sub(r"[^\w-]", "_", self.checkout.folder.name)

    @property
    def objects(self) -> Path:
        return self._common / "threadhand" / "snapshots" / self._name

    @property
    def _floor(self) -> str:
        return f"refs/threadhand/snapshots/{self._name}"

    @property
    def repository(self) -> Checkout:
        return Checkout(self._common, self._common)

    def through(self, checkout: Checkout) -> Checkout:
        """The same checkout, seeing the snapshots too. What git writes there goes to the store.

        Never write a ref or the real index with it: `export` comes first.
        """
        if not self.objects.is_dir():
            return checkout
        return replace(checkout, objects=(self.objects, self._common / "objects"))

    async def create(self, floor: str | None) -> None:
        """`floor` is a commit that the folder's files are near to."""
        if floor:
            await self.repository.git("update-ref", self._floor, floor)
        (self.objects / "pack").mkdir(parents=True, exist_ok=True)

    async def complete(self, roots: Iterable[str], complete_tree: str = "") -> None:
        """Copy in what these trees and blobs borrow: git writes no object that it can find."""
        view = self.through(self.repository)
        known = [f"^{each}" for each in (f"{self._floor}^{{tree}}", complete_tree) if each]
        needed = (await view.git(*_WALK, "--stdin", lines=[*roots, *known])).split()
        if borrowed := await asyncio.to_thread(self._not_loose, needed):
            await view.git("pack-objects", "-q", str(self.objects / "pack/pack"), lines=borrowed)
        if needed and (large := self._common / "lfs/objects").is_dir():
            await keep_large_files(view, needed, large, self.objects / "lfs")

    async def give_large_files(self) -> None:
        """Call it before files are checked out: Git LFS may have pruned them since."""
        await return_large_files(self.objects / "lfs", self._common / "lfs/objects")

    def _not_loose(self, ids: Collection[str]) -> list[str]:
        objects = self.objects
        return [each for each in ids if not (objects / each[:2] / each[2:]).exists()]

    async def export(self, *roots: str) -> None:
        """Copy these trees and blobs into the repository, for a commit or a ref to name."""
        plain = replace(self.checkout, objects=())
        view = self.through(plain)
        if not view.objects:
            return
        needed = (await view.git(*_WALK, "--stdin", lines=[*roots, "^HEAD^{tree}"])).split()
        with tempfile.TemporaryFile(dir=self.objects) as pack:
            await view.git(
                "pack-objects", "-q", "--window=0", "--stdout", lines=needed, stdout=pack
            )
            pack.seek(0)
            await plain.git("unpack-objects", "-q", stdin=pack)

    async def drop(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self.objects, ignore_errors=True)
        await self.repository.ask("update-ref", "-d", self._floor)


def with_snapshots(checkout: Checkout) -> Checkout:
    if checkout.objects or not checkout.git_dir:
        return checkout
    return SnapshotStore(checkout).through(checkout)
