"""Giving an agent that is isolated from now on what it had left in the real git folder.

Its private git folder begins with only the checked-out branch and the index. Here it also gets a
merge or rebase that is under way, its stashes and its other branches.
"""

import asyncio
import os
import re
from collections.abc import Iterator
from pathlib import Path

from core.processes.untrusted import UntrustedFolder
from core.worktrees.git import Checkout
from core.worktrees.lending import lend_objects
from core.worktrees.private_branches import has_unshared_commits, mark_private
from core.worktrees.private_git import Agreed, PrivateGit

_REBASES = ("rebase-merge", "rebase-apply")
_UNDER_WAY = (
    "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "MERGE_AUTOSTASH", "SQUASH_MSG", "ORIG_HEAD",
    "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "sequencer", *_REBASES,
)  # fmt: skip
_OBJECT_ID = re.compile(rb"\b[0-9a-f]{7,64}\b")
_CHECKED_OUT = re.compile(r"^\w+ checkout: moving from \S+ to (\S+)$", re.MULTILINE)
_COMMITTED = re.compile(r"^(\w+) (?!checkout:|reset:)", re.MULTILINE)
_DATED = re.compile(r"^(\w+) .*@\{(\d+)\}$", re.MULTILINE)


async def mark_side_branches(checkout: Checkout, since: float) -> list[str]:
    """Keep from other conversations those that were made and committed to in this worktree.

    They lie among the repository's own, so only git's logs tell. One that was pushed stays shared.
    """
    steps = await checkout.ask("log", "--walk-reflogs", "--format=%H %gs", "HEAD") or ""
    made, candidates = set(_COMMITTED.findall(steps)), []
    for branch in dict.fromkeys(_CHECKED_OUT.findall(steps)):
        log = ("log", "--walk-reflogs", "--date=unix", "--format=%H %gd", f"refs/heads/{branch}")
        entries = _DATED.findall(await checkout.ask(*log, "--") or "")
        if entries and entries[0][0] in made and int(entries[-1][1]) >= int(since):
            candidates.append(branch)
    marked: list[str] = []
    # One that another builds on looks shared until that other is marked.
    while own := [each for each in candidates if await has_unshared_commits(checkout, each)]:
        for branch in own:
            await mark_private(checkout, branch)
            candidates.remove(branch)
        marked += own
    return marked


async def bring_in_host_work(checkout: Checkout, branches: list[str]) -> None:
    """Once, before the first process starts there. If it is cut off, it can be run again."""
    private = PrivateGit(checkout)
    real, own = private.git_dir, private.folder
    named = await asyncio.to_thread(_copy_what_is_under_way, real, own)
    stashes = await _list_stashes(checkout, branches)
    refs = (f"refs/heads/{branch}" for branch in branches)
    tips = {ref: await checkout.ask("rev-parse", "--verify", "--quiet", ref) for ref in refs}
    wanted = await _find_objects(checkout, [*named, *(commit for commit, _ in stashes)])
    await lend_objects(checkout, own, [*wanted, *filter(None, tips.values())], "")
    for ref, tip in tips.items():
        if tip:
            own.write(ref, f"{tip}\n".encode())
    if stashes:
        _write_stashes(own, stashes)
    await _return_to_rebased_branch(private)
    for name in _UNDER_WAY:
        await asyncio.to_thread(UntrustedFolder(real).remove, name)


def _copy_what_is_under_way(real: Path, own: UntrustedFolder) -> set[str]:
    """Copy the state of an unfinished merge or rebase. Returns what may be object ids in it."""
    named = set()
    for file in (file for name in _UNDER_WAY for file in _files_at(real / name)):
        own.copy_in(file, file.relative_to(real))
        named |= {found.decode() for found in _OBJECT_ID.findall(file.read_bytes())}
    return named


def _files_at(path: Path) -> Iterator[Path]:
    return (each for each in (path, *path.rglob("*")) if each.is_file() and not each.is_symlink())


async def _find_objects(checkout: Checkout, names: list[str]) -> list[str]:
    answers = await checkout.git("cat-file", "--batch-check=%(objectname)", lines=names)
    return [line for line in answers.splitlines() if " " not in line]


async def _list_stashes(checkout: Checkout, branches: list[str]) -> list[tuple[str, str]]:
    """Each commit and its message, oldest first. All worktrees share one list, so by branch."""
    leads = tuple(f"{on} {branch}:" for on in ("WIP on", "On") for branch in branches)
    listing = await checkout.ask("log", "--walk-reflogs", "--format=%H %gs", "refs/stash") or ""
    entries = (line.partition(" ") for line in reversed(listing.split("\n")))
    return [(commit, message) for commit, _, message in entries if message.startswith(leads)]


def _write_stashes(own: UntrustedFolder, stashes: list[tuple[str, str]]) -> None:
    lines, last = [], "0" * len(stashes[0][0])
    for commit, message in stashes:
        lines.append(f"{last} {commit} Threadhand <threadhand@localhost> 1 +0000\t{message}\n")
        last = commit
    own.write("logs/refs/stash", os.fsencode("".join(lines)))
    own.write("refs/stash", f"{last}\n".encode())


async def _return_to_rebased_branch(private: PrivateGit) -> None:
    """A rebase detaches HEAD. Only the agent's stays so, and the branch gets what it makes."""
    for name in (private.git_dir / rebase / "head-name" for rebase in _REBASES):
        if name.is_file() and (ref := os.fsdecode(name.read_bytes()).strip()).startswith("refs/"):
            await private.checkout.git("symbolic-ref", "HEAD", ref)
            tip = await private.checkout.git("rev-parse", "HEAD")
            private.folder.write(ref, f"{tip}\n".encode())
            stamps = private.real_stamp(ref), private.private_stamp(ref)
            private.save_agreed(Agreed(ref, tip, *stamps))
