"""Finding the commit that new work starts from."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from core.errors import Refusal
from core.worktrees.git import Checkout, GitError

_LONGEST_FETCH = 120
_FETCH_TRIES = 3
_fetches: dict[tuple[Path, str], asyncio.Task[bool]] = {}


@dataclass(frozen=True)
class Base:
    branch: str
    commit: str
    warning: str = ""


async def current_branch(checkout: Checkout) -> str | None:
    return await checkout.ask("symbolic-ref", "--quiet", "--short", "HEAD")


async def fetch_base(repo: Checkout, wanted: str | None, patience: float) -> Base:
    """The branch as its remote has it now, or as it is here when it has no remote."""
    remotes, branch = await asyncio.gather(repo.git("remote"), _branch_name(repo, wanted))
    remote, branch = await _remote_of(repo, branch, remotes.split())
    fresh = await _fetch(repo, remote, branch, patience) if remote else True
    refs = [f"refs/heads/{branch}"]
    if remote:
        refs.insert(0, f"refs/remotes/{remote}/{branch}")
    for ref in refs if branch != "HEAD" else ["HEAD"]:
        if found := await repo.ask(
            "log", "-1", "--no-show-signature", "--format=%H %ct", ref, "--"
        ):
            commit, committed_at = found.split()
            if fresh:
                return Base(branch, commit)
            days = (time.time() - int(committed_at)) / 86_400
            age = f"{days:.0f} days" if days >= 2 else f"{days * 24:.0f} h"
            return Base(branch, commit, f"Could not fetch `{branch}`; the base is {age} old.")
    if await repo.git("rev-list", "-1", "--all"):
        raise Refusal(
            f"`{branch}` is not a branch of `{repo.folder.name}`.",
            fix="Check `branch=`, or the repository's `base` in the config.",
        )
    raise Refusal(
        f"`{repo.folder.name}` has no commits, so a worktree has nothing to start from.",
        fix="Make a first commit there, then retry.",
    )


async def branch_from_remote(
    repo: Checkout, branch: str, remote: str, ref: str, commit: str
) -> None:
    """Make the branch at that commit, which `ref` leads to, unless the branch is there."""
    if await repo.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}") is None:
        await repo.git("fetch", "--quiet", "--no-tags", remote, ref, timeout=_LONGEST_FETCH)
        await repo.git("branch", "--no-track", branch, commit)


async def fetch_tracking_branch(repo: Checkout, remote: str, branch: str, seconds: float) -> bool:
    """Bring `refs/remotes/REMOTE/BRANCH` up to date. False if the remote has no such branch."""
    refspec = f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"
    for tries_left in reversed(range(_FETCH_TRIES)):
        try:
            await repo.git("fetch", "--quiet", "--no-tags", remote, refspec, timeout=seconds)
            break
        except GitError as error:
            if "couldn't find remote ref" in error.output:
                return False
            # Of two fetches at once, the later finds that the ref has moved under it, and fails.
            if not tries_left or "cannot lock ref" not in error.output:
                raise
    return True


async def _branch_name(repo: Checkout, wanted: str | None) -> str:
    return wanted or await current_branch(repo) or "HEAD"


async def _remote_of(repo: Checkout, branch: str, remotes: list[str]) -> tuple[str | None, str]:
    if not remotes or branch == "HEAD":
        return None, branch
    first, _, rest = branch.partition("/")
    if rest and first in remotes:
        return first, rest
    tracked = await repo.ask("config", f"branch.{branch}.remote")
    return next(name for name in (tracked, "origin", remotes[0]) if name in remotes), branch


async def _fetch(repo: Checkout, remote: str, branch: str, patience: float) -> bool:
    """Conversations that start together share a fetch, which goes on after they stop waiting."""

    async def fetch() -> bool:
        try:
            await fetch_tracking_branch(repo, remote, branch, _LONGEST_FETCH)
        except GitError:
            return False
        finally:
            del _fetches[key]
        return True

    key = (repo.folder, f"{remote}/{branch}")
    if key not in _fetches:
        _fetches[key] = asyncio.create_task(fetch())
    done, _ = await asyncio.wait([_fetches[key]], timeout=patience)
    return any(task.result() for task in done)
