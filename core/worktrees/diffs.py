"""The difference between two trees, file by file."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from core.worktrees.git import Checkout, printable
from core.worktrees.snapshot_store import with_snapshots

LARGEST_PATCH = 8 * 2**20
_KINDS = {"A": "added", "D": "deleted", "R": "renamed", "T": "changed type"}
_MODES = {"120000": "link", "160000": "submodule"}


@dataclass(frozen=True)
class FileDiff:
    paths: tuple[str, ...]
    """As git has them: one, or the old and the new."""
    kind: str
    """One of added, deleted, renamed, changed type and modified."""
    modes: tuple[str, str]
    blob: str
    added: int | None
    """None for a binary file."""
    removed: int | None
    hunks: str | None
    """None where the patch was cut off."""

    @property
    def path(self) -> str:
        return printable(self.paths[-1])

    @property
    def remarks(self) -> list[str]:
        """What line counts do not say."""
        old, new = self.modes
        said = [self.kind] if self.kind != "modified" else []
        if self.kind == "renamed":
            said = [f"renamed from `{printable(self.paths[0])}`"]
        if what := _MODES.get(old if self.kind == "deleted" else new):
            said.append(what)
        if {old, new} == {"100644", "100755"}:
            said.append("now executable" if new == "100755" else "no longer executable")
        if self.added is None:
            said.append("binary")
        return said


@dataclass(frozen=True)
class Diff:
    files: tuple[FileDiff, ...]
    patch: bytes
    is_cut: bool

    @property
    def added(self) -> int:
        return sum(file.added or 0 for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.removed or 0 for file in self.files)


async def read_diff(
    checkout: Checkout, old: str, new: str, paths: Sequence[str] = (), context: int = 3
) -> Diff:
    checkout = with_snapshots(checkout)
    what = ("-r", "-M", old, new, "--", *(f":(literal){path}" for path in paths))
    listing, patch = await asyncio.gather(
        checkout.fields("diff-tree", "-z", "--raw", "--numstat", *what),
        checkout.output("diff-tree", "-p", f"-U{context}", *what, most=LARGEST_PATCH),
    )
    if is_cut := len(patch) == LARGEST_PATCH:
        patch = patch[: patch.rfind(b"\ndiff --git ") + 1]
    return Diff(await asyncio.to_thread(lambda: tuple(_files(listing, patch))), patch, is_cut)


def _files(listing: list[str], patch: bytes) -> Iterator[FileDiff]:
    fields, entries = iter(listing), []
    while (field := next(fields, "")).startswith(":"):
        old, new, _, blob, status = field[1:].split()
        paths = tuple(next(fields) for _ in range(2 if status[0] == "R" else 1))
        entries.append((paths, status[0], (old, new), blob))
    sections = iter(re.split(rb"^diff --git ", patch, flags=re.M)[1:])
    for paths, status, modes, blob in entries:
        added, removed = (None if n == "-" else int(n) for n in field.split("\t")[:2])
        # The counts of a rename are followed by its two paths.
        field = [next(fields, "") for _ in range(3 if status == "R" else 1)][-1]
        # A change of type is shown as a deletion and an addition.
        own = [next(sections, None) for _ in range(2 if status == "T" else 1)]
        parts = [b"".join(part.partition(b"\n@@ ")[1:])[1:] for part in own if part is not None]
        hunks = b"".join(parts).decode(errors="replace") if len(parts) == len(own) else None
        yield FileDiff(paths, _KINDS.get(status, "modified"), modes, blob, added, removed, hunks)


async def fork_point(checkout: Checkout, head: str, base: str | None, cut_from: str) -> str:
    """The newest commit of the base that `head` has, so what `!sync` brought in is not a change."""
    patterns = (f"refs/remotes/*/{base}", f"refs/heads/{base}")
    tips = await checkout.git("for-each-ref", "--format=%(objectname)", *patterns) if base else ""
    return await checkout.ask("merge-base", head, cut_from, *tips.split()) or cut_from
