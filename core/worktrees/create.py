"""Making a worktree, on a new branch or on one that exists."""

import asyncio
import shutil
from collections import defaultdict
from pathlib import Path

from core.errors import Refusal
from core.worktrees.base import current_branch
from core.worktrees.git import Checkout
from core.worktrees.private_branches import (
    is_private,
    list_marked,
    mark_private,
    switch_to_new_branch,
)

repo_locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
"""Held while a worktree is registered or removed: git fails on another's half-made folder."""


async def check_branch_name(repo: Checkout, name: str) -> None:
    valid = await repo.ask("check-ref-format", f"refs/heads/{name}") is not None
    if not valid or name.startswith("-") or name in ("HEAD", "@") or len(name.encode()) > 200:
        raise Refusal(
            f"`{name}` is not a valid branch name, so nothing was started.",
            fix="Use letters, digits, `-`, `_` and `/`, with no spaces and no `..`.",
        )


async def list_branches(repo: Checkout, *, private: bool = False) -> list[str]:
    """Local ones and the remotes', without the remote's name. The bot's own come last.

    `private` adds the conversations' branches that no remote has.
    """
    listing = ("for-each-ref", "--sort=-committerdate", "--format=%(refname)")
    refs = (await repo.git(*listing, "refs/heads", "refs/remotes")).splitlines()
    if not private:
        marked = await list_marked(repo)
        refs = [ref for ref in refs if not is_private(ref, marked)]
    names = dict.fromkeys(
        ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in refs
    )
    return sorted((name for name in names if name != "HEAD"), key=lambda n: n.startswith("agent/"))


async def folder_on_branch(repo: Checkout, branch: str) -> str:
    """Empty when it is checked out nowhere."""
    return await repo.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")


async def check_new_branch(repo: Checkout, name: str) -> None:
    await check_branch_name(repo, name)
    for taken in await list_branches(repo, private=True):
        if f"{name}/".startswith(f"{taken}/") or taken.startswith(f"{name}/"):
            raise Refusal(
                f"`{taken}` is already a branch of `{repo.folder.name}`, so nothing was started.",
                fix="Choose another `name=`, or leave it out to get a new branch.",
            )


async def add_worktree(
    repo: Checkout, folder: Path, commit: str, *, keep_branch: bool = False
) -> Checkout:
    """A detached checkout. What an interrupted attempt left in `folder` is cleared first."""
    async with repo_locks[repo.folder]:
        if folder.exists():
            half_made = (
                await current_branch(Checkout(folder)) if (folder / ".git").exists() else None
            )
            await asyncio.to_thread(shutil.rmtree, folder)
            if half_made and not keep_branch:
                await repo.ask("update-ref", "-d", f"refs/heads/{half_made}", commit)
        add = ("worktree", "add", "--force", "--force", "--no-checkout", "--detach")
        await repo.git(*add, str(folder), commit)
    pointer = (folder / ".git").read_text(encoding="utf-8").removeprefix("gitdir: ").rstrip("\n")
    checkout = Checkout(folder, (folder / pointer).resolve())
    await checkout.git("reset", "--quiet", "--hard")
    return checkout


async def put_on_new_branch(checkout: Checkout, branch: str) -> None:
    """The branch tracks nothing, so a bare `git push` cannot move its base."""
    await switch_to_new_branch(checkout, branch)


async def put_on_existing_branch(checkout: Checkout, branch: str, commit: str) -> str:
    """`commit` is its remote's tip, and is checked out. Returns a warning, or nothing."""
    if await checkout.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}") is None:
        await put_on_new_branch(checkout, branch)
        return ""
    await checkout.git("switch", "--quiet", "--no-guess", branch)
    await mark_private(checkout, branch)
    if await checkout.ask("merge", "--quiet", "--ff-only", commit) is None:
        return f"`{branch}` and its remote have diverged. This is the local one."
    return ""
