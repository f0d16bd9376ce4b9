"""Committing, fetching and pushing. Each either happens whole or leaves everything as it was."""

import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from core.errors import Refusal
from core.worktrees.base import fetch_tracking_branch
from core.worktrees.git import Checkout, GitError, GitUnanswered, printable
from core.worktrees.snapshot_store import SnapshotStore
from core.worktrees.snapshots import changes_between, files_lock, scan_from_index

_NETWORK_SECONDS = 600
_SIGNING_SECONDS = 30


@dataclass(frozen=True)
class Author:
    name: str
    email: str | None = None
    """Left out, commits carry the repository's own identity."""


@dataclass(frozen=True)
class Commit:
    id: str
    files: int
    left_out: list[str]
    """New files that it lacks, such as nested repositories and very large files."""


async def tip_of(checkout: Checkout, ref: str) -> str | None:
    return await checkout.ask("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")


async def count_commits(checkout: Checkout, tip: str, *without: str) -> int:
    return int(await checkout.git("rev-list", "--count", tip, "--not", *without, "--"))


async def commit_all(
    checkout: Checkout,
    message: str,
    author: Author,
    sift: Callable[[str, str], Awaitable[str]] | None = None,
) -> Commit | None:
    """None when nothing has changed. From the old and new trees, `sift` makes the one to use."""
    async with files_lock(checkout.folder):
        head, tree = await tip_of(checkout, "HEAD"), (await scan_from_index(checkout)).tree
        before = head or await checkout.git("mktree", stdin=[])
        tree = await sift(before, tree) if sift else tree
        if not (changes := await changes_between(checkout, before, tree)):
            return None
        if await checkout.git("ls-files", "--unmerged"):
            raise Refusal(
                "There are unresolved conflicts, so nothing was committed.",
                fix="Have the agent resolve them first.",
            )
        await SnapshotStore(checkout).export(tree)
        commit = await write_commit(checkout, tree, [head] if head else [], message, author)
        await checkout.git("read-tree", "--reset", tree)
        await move_branch(checkout, head, commit, "commit")
        others = await checkout.fields("ls-files", "-z", "--others", "--exclude-standard")
    return Commit(commit, len(changes), [printable(path) for path in others])


async def write_commit(
    checkout: Checkout, tree: str, parents: list[str], message: str, author: Author
) -> str:
    env: dict[str, str] = {}
    if not await checkout.ask("config", "user.email"):
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "Threadhand", f"GIT_{role}_EMAIL": "threadhand@localhost"}
    if author.email:
        env |= {"GIT_AUTHOR_NAME": author.name, "GIT_AUTHOR_EMAIL": author.email}
    options = [part for parent in parents for part in ("-p", parent)]
    if await checkout.ask("config", "--type=bool", "commit.gpgsign") == "true":
        options.append("--gpg-sign")
    with tempfile.TemporaryDirectory() as scratch:
        text = Path(scratch, "message")
        text.write_bytes(f"{message.replace(chr(0), '').strip()}\n".encode(errors="replace"))
        options += ["-F", str(text), tree]
        return await checkout.git("commit-tree", *options, env=env, timeout=_SIGNING_SECONDS)


async def move_branch(checkout: Checkout, old: str | None, new: str, why: str) -> None:
    await checkout.git("update-ref", "-m", f"threadhand: {why}", "HEAD", new, old or "")
    await checkout.ask("update-index", "-q", "--refresh")


async def fetch_branch(repo: Checkout, remote: str, branch: str) -> str | None:
    """Its newest commit; None if the remote has no such branch."""
    try:
        if not await fetch_tracking_branch(repo, remote, branch, _NETWORK_SECONDS):
            return None
    except GitError as error:
        raise Refusal(
            f"`{branch}` could not be fetched from `{remote}`, so nothing was changed.",
            fix="Try again. The bot uses the git credentials of the user it runs as.",
            output=error.output,
        ) from None
    return await tip_of(repo, f"refs/remotes/{remote}/{branch}")


async def push_branch(repo: Checkout, remote: str, branch: str, tip: str | None = None) -> bool:
    """False if the remote had it all. It runs in the main checkout, and is never forced.

    With `tip`, commits that the branch has gained since stay here.
    """
    ref = f"refs/heads/{branch}"
    source = tip or ref
    large_files = await repo.git("rev-parse", "--path-format=absolute", "--git-path", "lfs/objects")
    only_this = ("--no-follow-tags", "--recurse-submodules=no")
    try:
        if Path(large_files).is_dir():
            # LFS uploads from a pre-push hook, and the bot runs no hooks.
            await repo.git("lfs", "push", remote, source, timeout=_NETWORK_SECONDS)
        pushing = ("push", *only_this, remote, f"{source}:{ref}")
        before = await tip_of(repo, f"refs/remotes/{remote}/{branch}")
        await repo.git(*pushing, timeout=_NETWORK_SECONDS)
    except GitError as error:
        said = "\n".join(line for line in error.output.splitlines() if not line.startswith("hint:"))
        if "(fetch first)" in said or "(non-fast-forward)" in said:
            reason = f"The push was rejected: `{remote}` has other commits on `{branch}`."
            fix = "`!sync` brings them in; then push again."
        elif isinstance(error, GitUnanswered):
            reason = f"`{remote}` did not answer, so it may not have the commits."
            fix = "Push again when it is back."
        elif "[remote rejected]" in said:
            reason, fix = f"The push was rejected by `{remote}`.", "Its reason is below."
        else:
            reason = f"The push to `{remote}` failed."
            fix = "The bot uses the git credentials of the user it runs as."
        raise Refusal(f"{reason} The commits are still here.", fix=fix, output=said) from None
    return before != await tip_of(repo, source)
