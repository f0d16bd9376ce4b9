"""Keeping guarded files out of commits, reviews and pushes."""

import asyncio
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from core.changes.guarded import base_commits, fetch_guard
from core.conversations.records import Conversation
from core.conversations.services import Services
from core.errors import Refusal
from core.worktrees.git import Checkout, printable
from core.worktrees.snapshot_store import with_snapshots

_RAW = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames")


@dataclass(frozen=True)
class _Entry:
    path: str
    old_mode: str
    old_blob: str
    blob: str

    @property
    def is_removal(self) -> bool:
        return not self.blob.strip("0")


@dataclass(frozen=True)
class Sifted:
    tree: str
    guarded: list[str]
    """The files whose changes it lacks."""


def _entries(listing: list[str]) -> Iterator[_Entry]:
    """Of git's raw format, which has a mode and a blob for each parent, then for the result."""
    for facts, path in zip(listing[::2], listing[1::2], strict=True):
        *modes_and_blobs, _ = facts.lstrip(":").split()
        blobs = modes_and_blobs[len(modes_and_blobs) // 2 :]
        yield _Entry(path, modes_and_blobs[0], blobs[0], blobs[-1])


async def sift(
    services: Services, conversation: Conversation, old: str, new: str, *, to_commit: bool
) -> Sifted:
    """The snapshot `new`, with each guarded file as `old` has it."""
    checkout = with_snapshots(conversation.checkout)
    entries = list(_entries(await checkout.fields("diff-tree", *_RAW, old, new)))
    guard = await fetch_guard(services, conversation, (entry.path for entry in entries))
    guard = guard.for_changes() if to_commit else guard

    def is_kept_out(entry: _Entry) -> bool:
        if to_commit and entry.is_removal:
            return guard.is_ruled(entry.path)
        return guard.covers(entry.path, entry.blob)

    if not (guarded := await asyncio.to_thread(lambda: list(filter(is_kept_out, entries)))):
        return Sifted(new, [])
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        await checkout.git("read-tree", "--no-sparse-checkout", new, env=env)
        as_before = (f"{entry.old_mode} {entry.old_blob}\t{entry.path}" for entry in guarded)
        await checkout.git("update-index", "-z", "--index-info", env=env, stdin=as_before)
        tree = await checkout.git("write-tree", "--missing-ok", env=env)
    return Sifted(tree, [printable(entry.path) for entry in guarded])


async def check_push(
    services: Services, conversation: Conversation, repo: Checkout, remote: str, tip: str
) -> None:
    """Every new commit is looked at: a file that a later one removes is published all the same."""
    known = (f"--remotes={remote}", *await base_commits(services, conversation))
    commits = (await repo.git("rev-list", tip, "--not", *known, "--")).split()
    asked = ("diff-tree", "--stdin", "--root", "-c", "--no-commit-id", *_RAW)
    listing = (await repo.git(*asked, lines=commits)).split("\0")[:-1]
    entries = [entry for entry in _entries(listing) if not entry.is_removal]
    guard = await fetch_guard(services, conversation, (entry.path for entry in entries))
    covers = guard.for_changes().covers
    if paths := await asyncio.to_thread(
        lambda: {e.path for e in entries if covers(e.path, e.blob)}
    ):
        raise Refusal(
            "The branch's commits hold these guarded files, so nothing was pushed.",
            fix="Have the agent rewrite the commits without them, then push again. A later commit"
            " that removes them is not enough. If one is only named like a key, an admin can list"
            " it in the repository's `unguarded`.",
            output=printable("\n".join(sorted(paths))),
        )
