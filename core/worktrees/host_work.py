"""Giving an agent that is isolated from now on what it had left in the real git folder.

Its private git folder begins with only the checked-out branch and the index. Here it also gets a
merge or rebase that is under way, its stashes, its submodules and the conversation's own branch.
"""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from core.processes.launch import Workspace
from core.processes.untrusted import UntrustedFolder
from core.worktrees.git import Checkout
from core.worktrees.lending import lend_objects
from core.worktrees.private_git import Agreed, PrivateGit

_REBASES = ("rebase-merge", "rebase-apply")
_UNDER_WAY = (
    *("MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "MERGE_AUTOSTASH", "SQUASH_MSG", "ORIG_HEAD"),
    *("CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "sequencer", *_REBASES),
)
_OBJECT_ID = re.compile(rb"\b[0-9a-f]{7,64}\b")
_PASSWORD_IN_URL = re.compile(rb"(https?://)[^/\s]*@")


async def bring_in_host_work(workspace: Workspace, branch: str | None) -> None:
    """Once, before the first process starts there. If it is cut off, it can be run again."""
    checkout = Checkout(workspace.folder, workspace.git_dir)
    private = PrivateGit(checkout)
    real, own = private.git_dir, private.folder
    named = await asyncio.to_thread(_copy_what_is_under_way, real, own)
    stashes = await _list_stashes(checkout, branch)
    ref = f"refs/heads/{branch}"
    tip = await checkout.ask("rev-parse", "--verify", "--quiet", ref) if branch else None
    wanted = await _find_objects(checkout, [*named, *(commit for commit, _ in stashes)])
    await lend_objects(checkout, own, [*wanted, tip or ""], "")
    if tip:
        own.write(ref, f"{tip}\n".encode())
    if stashes:
        _write_stashes(own, stashes)
    await asyncio.to_thread(_copy_submodules, real, own)
    await _return_to_rebased_branch(private)
    for name in _UNDER_WAY:
        await asyncio.to_thread(UntrustedFolder(real).remove, name)


def _copy_what_is_under_way(real: Path, own: UntrustedFolder) -> set[str]:
    """Returns all in it that may name an object."""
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


async def _list_stashes(checkout: Checkout, branch: str | None) -> list[tuple[str, str]]:
    """Each commit and its message, oldest first. All worktrees share one list, so by branch."""
    current = await checkout.git("branch", "--show-current")
    leads = tuple(f"{on} {name}:" for on in ("WIP on", "On") for name in (branch, current) if name)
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


def _copy_submodules(real: Path, own: UntrustedFolder) -> None:
    """No process has yet run there, so the private folder can still be trusted."""
    if not (real / "modules").is_dir():
        return
    own.remove("modules")
    shutil.copytree(real / "modules", own.root / "modules", symlinks=True)
    for config in filter(Path.is_file, (own.root / "modules").rglob("config")):
        own.write(config.relative_to(own.root), _PASSWORD_IN_URL.sub(rb"\1", config.read_bytes()))


async def _return_to_rebased_branch(private: PrivateGit) -> None:
    """A rebase detaches HEAD. Only the agent's stays so, and the branch gets what it makes."""
    for name in (private.git_dir / rebase / "head-name" for rebase in _REBASES):
        if name.is_file() and (ref := os.fsdecode(name.read_bytes()).strip()).startswith("refs/"):
            await private.checkout.git("symbolic-ref", "HEAD", ref)
            tip = await private.checkout.git("rev-parse", "HEAD")
            private.folder.write(ref, f"{tip}\n".encode())
            stamps = private.real_stamp(ref), private.private_stamp(ref)
            private.save_agreed(Agreed(ref, tip, *stamps))
