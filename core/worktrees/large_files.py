"""Keeping the files of Git LFS that only snapshots name, which `git lfs prune` would delete."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from core.worktrees.git import Checkout
from core.worktrees.history import link_file

_POINTER_BYTES = 1024
_DIGEST = re.compile(r"^oid sha256:([0-9a-f]{64})$", re.MULTILINE)


async def keep_large_files(view: Checkout, ids: Iterable[str], source: Path, kept: Path) -> None:
    """Link into `kept` those that any of these objects point to."""
    facts = "--batch-check=%(objectname) %(objecttype) %(objectsize)"
    small = []
    for line in (await view.git("cat-file", facts, lines=ids)).splitlines():
        match line.split():
            case [blob, "blob", size] if int(size) < _POINTER_BYTES:
                small.append(blob)
    digests = _DIGEST.findall(await view.git("cat-file", "--batch", lines=small))
    names = [Path(digest[:2], digest[2:4], digest) for digest in digests]
    await asyncio.to_thread(_link_all, names, source, kept)


async def return_large_files(kept: Path, target: Path) -> None:
    names = (path.relative_to(kept) for path in kept.glob("*/*/*"))
    await asyncio.to_thread(_link_all, names, kept, target)


def _link_all(names: Iterable[Path], source: Path, target: Path) -> None:
    for name in names:
        with suppress(FileNotFoundError):
            link_file(source / name, target / name)
