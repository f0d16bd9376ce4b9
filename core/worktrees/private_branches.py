"""Telling conversations' branches from the repository's own.

One that the bot names has a prefix. One that a person names is marked in git's config, where the
mark follows a rename and goes with the branch.
"""

from collections.abc import Collection

from core.worktrees.git import Checkout, GitError, GitUnanswered

SHARED_REFS = ("refs/heads", "refs/remotes", "refs/tags")
"""Where the repository's own history is, apart from the private branches."""
_PREFIXES = ("refs/heads/agent/", "refs/heads/recovered/")
_KEY = "threadhand"


def is_private(ref: str, marked: Collection[str]) -> bool:
    return ref.startswith(_PREFIXES) or ref in marked


async def list_marked(repo: Checkout) -> dict[str, str]:
    """By whole ref. The value is whose it is once its conversation is deleted, or empty."""
    try:
        entries = await repo.fields("config", "-z", "--get-regexp", rf"^branch\..*\.{_KEY}$")
    except GitError as error:
        if error.output or isinstance(error, GitUnanswered):
            raise
        return {}
    marks = (entry.removeprefix("branch.").partition(f".{_KEY}\n") for entry in entries)
    return {f"refs/heads/{branch}": owner for branch, _, owner in marks}


async def mark_private(repo: Checkout, branch: str, owner: str = "") -> None:
    """Record that the branch is private. Call it before a conversation commits there."""
    if owner or not is_private(f"refs/heads/{branch}", ()):
        await repo.git("config", f"branch.{branch}.{_KEY}", owner)


async def has_unshared_commits(repo: Checkout, branch: str) -> bool:
    """Whether only conversations' branches have its tip."""
    ref, marked = f"refs/heads/{branch}", await list_marked(repo)
    refs = (await repo.git("for-each-ref", "--format=%(refname)", *SHARED_REFS)).splitlines()
    shared = [f"^{each}" for each in refs if each != ref and not is_private(each, marked)]
    walk = ("rev-list", "-1", "--ignore-missing", "--stdin")
    return bool(await repo.git(*walk, lines=[ref, *shared]))


async def leave_branch(repo: Checkout, branch: str, owner: str, *, was_there: bool) -> None:
    """Keep a branch private to `owner` after its worktree has gone.

    One that `was_there` before its conversation does so only while it has work of its own.
    """
    if await repo.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}") is None:
        return
    is_named_here = not was_there and not is_private(f"refs/heads/{branch}", ())
    if is_named_here or await has_unshared_commits(repo, branch):
        await mark_private(repo, branch, owner)
    else:
        await repo.ask("config", "--unset", f"branch.{branch}.{_KEY}")
