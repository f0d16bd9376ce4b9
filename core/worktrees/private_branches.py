"""Telling conversations' branches from the repository's own.

One that the bot names has a prefix. One that a person names is marked in git's config, where the
mark follows a rename and goes with the branch.
"""

from collections.abc import Collection

from core.worktrees.git import Checkout, GitError, GitUnanswered

_SHARED_REFS = ("refs/heads", "refs/remotes", "refs/tags")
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


async def switch_to_new_branch(checkout: Checkout, branch: str) -> None:
    """Make the branch at HEAD, tracking nothing. It is private from its first moment."""
    ref = f"refs/heads/{branch}"
    needs_mark = not is_private(ref, ()) and not await checkout.ask("show-ref", "--verify", ref)
    if needs_mark:
        await mark_private(checkout, branch)
    try:
        await checkout.git("checkout", "--quiet", "--no-track", "-b", branch)
    except GitError:
        if needs_mark:
            await _remove_mark(checkout, branch)
        raise


async def _remove_mark(repo: Checkout, branch: str) -> None:
    await repo.ask("config", "--unset", f"branch.{branch}.{_KEY}")


async def list_shared_refs(repo: Checkout) -> dict[str, str]:
    """The repository's own branches and tags and its remotes', each with its object."""
    # A mark comes before its branch and goes after it, so one of the two looks finds it.
    marked = await list_marked(repo)
    listing = await repo.git("for-each-ref", "--format=%(objectname) %(refname)", *_SHARED_REFS)
    marked |= await list_marked(repo)
    pairs = (line.split(" ") for line in listing.split("\n") if line)
    return {ref: target for target, ref in pairs if not is_private(ref, marked)}


async def has_unshared_commits(repo: Checkout, branch: str) -> bool:
    """Whether only conversations' branches have its tip."""
    ref = f"refs/heads/{branch}"
    shared = [f"^{each}" for each in await list_shared_refs(repo) if each != ref]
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
        await _remove_mark(repo, branch)
