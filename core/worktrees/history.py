"""The repository's shared history: the copy of its objects that isolated agents borrow.

The repository itself also holds every conversation's commits, so it is never shown. The copy gets
only what the repository's own branches and tags reach, and never loses an object.
"""

import asyncio
import os
import secrets
import shutil
import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from core.processes.untrusted import UntrustedFolder
from core.processes.view import common_dir, history_dir
from core.worktrees.git import Checkout
from core.worktrees.private_branches import list_shared_refs

PACK_REACHED = (
    "pack-objects", "-q", "--revs", "--missing=allow-any", "--non-empty",
    "--delta-base-offset", "--window=0",
)  # fmt: skip
"""Packs what its input reaches. It looks for no new deltas, and fetches nothing that is missing."""
_MOST_PACKS = 30
_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


class History:
    def __init__(self, checkout: Checkout) -> None:
        assert checkout.git_dir
        self._checkout, self._common = checkout, common_dir(checkout.git_dir)
        self._root = history_dir(checkout.git_dir)
        self.objects = self._root / "objects"

    @property
    def beside_repository(self) -> Checkout:
        """Writes to the repository, and also finds what `git gc` has since removed from it."""
        return replace(self._checkout, objects=(self._common / "objects", self.objects))

    def read_id(self) -> str:
        """Differs for a copy that was deleted and made again. Empty while there is none."""
        return self._read("id")

    def read_tips(self) -> set[str]:
        """The objects whose whole history has been copied."""
        return set(self._read("tips").split())

    async def update(self) -> dict[str, str]:
        """Copy what is new. Returns the shared refs, each with its object."""
        async with _locks.setdefault(self._root, asyncio.Lock()):
            refs = await list_shared_refs(self._checkout)
            (self.objects / "pack").mkdir(parents=True, exist_ok=True)
            shallow = _read_text(self._common / "shallow")
            # A shallow clone that was deepened has more history behind the same tips.
            copied = self.read_tips() if shallow == self._read("shallow") else set()
            if new := set(refs.values()) - copied:
                await self._copy(new, copied)
                self._write("tips", "\n".join(set(refs.values())))
                self._write("shallow", shallow)
            await asyncio.to_thread(self._link_promised_packs)
            if not self.read_id():
                self._write("id", secrets.token_hex(8))
        return refs

    async def find_lacking(self, ids: Iterable[str]) -> list[str]:
        alone = await self._as_repository()
        answers = await alone.git("cat-file", "--batch-check=%(objectname)", lines=ids)
        return [line.split()[0] for line in answers.splitlines() if line.endswith(" missing")]

    async def _copy(self, new: set[str], copied: set[str]) -> None:
        into = replace(self._checkout, objects=(self.objects, self._common / "objects"))
        wanted = [*new, *(f"^{tip}" for tip in copied)]
        await into.git(*PACK_REACHED, str(self.objects / "pack/pack"), lines=wanted)
        if len([*self.objects.glob("pack/pack-*.pack")]) > _MOST_PACKS:
            # This kind of repack joins small packs, whether or not a ref reaches their objects.
            joined = ("repack", "-q", "-d", "-n", "--geometric=2", "--no-write-bitmap-index")
            await (await self._as_repository()).ask(*joined)

    async def _as_repository(self) -> Checkout:
        if not (self._root / "HEAD").exists():
            kind = await self._checkout.git("rev-parse", "--show-object-format")
            bare = ("init", "--quiet", "--bare", "--template=", f"--object-format={kind}")
            await Checkout(self._root).git(*bare)
        return Checkout(self._root, self._root)

    def _link_promised_packs(self) -> None:
        """A partial clone fetches files later than their commits, into packs that it marks."""
        packs = self.objects / "pack"
        marks = self._common.glob("objects/pack/pack-*.promisor")
        promised = {mark.stem.replace("pack-", "promised-"): mark for mark in marks}
        for name, mark in promised.items():
            (packs / f"{name}.keep").touch()
            for suffix in (".pack", ".idx"):
                with suppress(FileNotFoundError):
                    link_file(mark.with_suffix(suffix), packs / f"{name}{suffix}")
        # `git gc` moves their objects to a new pack, and drops none.
        for link in packs.glob("promised-*"):
            if link.stem not in promised:
                link.unlink()

    def _read(self, name: str) -> str:
        return _read_text(self._root / f"threadhand-{name}")

    def _write(self, name: str, text: str) -> None:
        if text != self._read(name):
            UntrustedFolder(self._root).write(f"threadhand-{name}", text.encode())


def link_file(source: Path, target: Path) -> None:
    """Hard-link a file, or copy it if it is another user's: only its owner may link to it."""
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        Path(shutil.copyfile(source, target.with_suffix(".draft"))).rename(target)


def _read_text(path: Path) -> str:
    return path.read_text() if path.exists() else ""
