"""Making a worktree on a new branch."""

import asyncio
import shutil
from collections import defaultdict
from pathlib import Path

from core.errors import Refusal
from core.worktrees.base import current_branch
from core.worktrees.git import Checkout

repo_locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
"""Held while a worktree is registered or removed: git fails on another's half-made folder."""


async def check_branch_name(repo: Checkout, name: str) -> None:
    valid = await repo.ask("check-ref-format", f"refs/heads/{name}") is not None
    if not valid or name.startswith("-") or name in ("HEAD", "@") or len(name.encode()) > 200:
        raise Refusal(
            f"`{name}` is not a valid branch name, so nothing was started.",
            fix="Use letters, digits, `-`, `_` and `/`, with no spaces and no `..`.",
        )


async def check_new_branch(repo: Checkout, name: str) -> None:
    await check_branch_name(repo, name)
    local, remote = await asyncio.gather(
        repo.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"),
        repo.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes"),
    )
    for taken in (*local.splitlines(), *remote.splitlines()):
        if f"{name}/".startswith(f"{taken}/") or taken.startswith(f"{name}/"):
            raise Refusal(
                f"`{taken}` is already a branch of `{repo.folder.name}`, so nothing was started.",
                fix="Choose another `name=`, or leave it out to get a new branch.",
            )


async def add_worktree(repo: Checkout, folder: Path, commit: str) -> Checkout:
    """A detached checkout. What an interrupted attempt left in `folder` is cleared first."""
    async with repo_locks[repo.folder]:
        if folder.exists():
            half_made = (
                await current_branch(Checkout(folder)) if (folder / ".git").exists() else None
            )
            await asyncio.to_thread(shutil.rmtree, folder)
            if half_made:
                await repo.ask("update-ref", "-d", f"refs/heads/{half_made}", commit)
        add = ("worktree", "add", "--force", "--force", "--no-checkout", "--detach")
        await repo.git(*add, str(folder), commit)
    pointer = (folder / ".git").read_text(encoding="utf-8").removeprefix("gitdir: ").rstrip("\n")
    checkout = Checkout(folder, (folder / pointer).resolve())
    await checkout.git("reset", "--quiet", "--hard")
    return checkout


async def put_on_new_branch(checkout: Checkout, branch: str) -> None:
    """The branch tracks nothing, so a bare `git push` cannot move its base."""
    await checkout.git("checkout", "--quiet", "--no-track", "-b", branch)
