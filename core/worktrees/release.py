"""Putting a worktree's state away in the repository, removing it, and making it again."""

import asyncio
import os
import secrets
import shutil
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from core.errors import Refusal
from core.processes.view import private_git_dir
from core.worktrees.base import current_branch
from core.worktrees.create import add_worktree, repo_locks
from core.worktrees.git import Checkout, GitError
from core.worktrees.private_branches import mark_private, switch_to_new_branch
from core.worktrees.rewinding import rewind
from core.worktrees.shelving import SetAside, delete_folder, is_cache, shelve, thin_out
from core.worktrees.snapshot_store import SnapshotStore, with_snapshots
from core.worktrees.snapshots import Snapshot, files_lock, own_index, scan

_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_AS_BOT = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Threadhand"), ("EMAIL", "threadhand@localhost"))
}


@dataclass(frozen=True)
class Contents:
    """What a worktree holds."""

    head: str
    on_branch: str | None
    staged: str
    """The index, as a tree."""
    files: Snapshot
    uncommitted: tuple[str, ...]
    adrift: int
    """Commits that no branch or tag of the repository has, as on a detached HEAD."""
    adrift_tips: tuple[str, ...]
    ignored: tuple[str, ...]
    caches: tuple[str, ...]
    """Ignored folders that a tool makes again. They are not among `ignored`."""
    unrecorded: tuple[str, ...]
    """Not ignored, yet in no snapshot: nested repositories and very large files."""


def check_nothing_unfinished(checkout: Checkout) -> None:
    assert checkout.git_dir
    for name, what in _UNFINISHED.items():
        folders = (checkout.git_dir, private_git_dir(checkout.git_dir))
        if any(os.path.lexists(folder / name) for folder in folders):
            raise Refusal(
                f"A {what} is in progress in the worktree, so it was left as it is.",
                fix=f"Have the agent finish it, or run `!sh git {what} --abort`.",
            )


async def inspect_worktree(checkout: Checkout, strays: Collection[str] = ()) -> Contents:
    """Find what the worktree holds. The caller must hold `files_lock`."""
    check_nothing_unfinished(checkout)
    files, env = await scan(checkout), own_index(checkout)
    view = with_snapshots(checkout)
    others = ("ls-files", "-z", "--others", "--exclude-standard")
    head, branch, staged, ignored, unrecorded, entries = await asyncio.gather(
        checkout.git("rev-parse", "--verify", "HEAD"),
        current_branch(checkout),
        _index_as_tree(checkout),
        view.fields(*others, "--ignored", "--directory", "--no-empty-directory", env=env),
        view.fields(*others, env=env),
        view.fields("ls-files", "-z", "--stage", env=env),
    )
    submodules = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000")]
    unrecorded += [f"{path}/" for path in submodules if any((checkout.folder / path).glob("*"))]
    names = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", head)
    changed = {path for tree in (staged, files.tree) for path in await view.fields(*names, tree)}
    adrift = await list_adrift(checkout, [head, *strays])
    tips = tuple(sorted({head, *strays}.intersection(adrift)))
    caches = {path for path in ignored if path[-1] == "/" and is_cache(checkout.folder / path)}
    return Contents(
        head=head,
        on_branch=branch,
        staged=staged,
        files=files,
        uncommitted=tuple(sorted(changed)),
        adrift=len(adrift),
        adrift_tips=tips,
        ignored=tuple(sorted({*ignored} - caches)),
        caches=tuple(sorted(caches)),
        unrecorded=tuple(unrecorded),
    )


async def list_adrift(checkout: Checkout, tips: Collection[str]) -> list[str]:
    """The commits that these reach, and no branch or tag of the repository does."""
    elsewhere = ("--not", "--branches", "--remotes", "--tags")
    return (await checkout.git("rev-list", "--stdin", *elsewhere, lines=tips)).split()


async def _index_as_tree(checkout: Checkout) -> str:
    assert checkout.git_dir
    with tempfile.TemporaryDirectory() as scratch:
        copy = await asyncio.to_thread(shutil.copy2, checkout.git_dir / "index", scratch)
        try:
            return await checkout.git("write-tree", env={"GIT_INDEX_FILE": str(copy)})
        except GitError as error:
            raise Refusal(
                "The worktree has unresolved conflicts, so it was left as it is.",
                fix="Have the agent resolve them first.",
                output=error.output,
            ) from None


async def is_merged(repo: Checkout, branch: str, base: str) -> bool:
    """Whether a remote's `base` has all the branch's work: by a merge, a rebase or a squash."""
    tip = await repo.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")
    targets = await repo.git("for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{base}")
    for target in targets.split() if tip and branch != base else ():
        if (fork := await repo.ask("merge-base", target, str(tip))) == tip:
            return True
        if not fork:
            continue
        squashed = await commit_as_bot(repo, f"{tip}^{{tree}}", "Squashed", fork)
        for candidate in (squashed, str(tip)):
            if await _has_copy(repo, target, candidate):
                return True
    return False


async def _has_copy(repo: Checkout, target: str, tip: str) -> bool:
    marked = await repo.git("rev-list", "--cherry-mark", "--left-only", f"{target}...{tip}")
    copies = [line[1:] for line in marked.split() if line[0] == "="]
    if not copies:
        return False
    # Git takes patches that differ only in white space for the same, and an indent can matter.
    merged = await repo.ask("merge-tree", "--write-tree", copies[0], tip)
    return merged == await repo.git("rev-parse", f"{copies[0]}^{{tree}}")


async def commit_as_bot(repo: Checkout, tree: str, message: str, *parents: str) -> str:
    options = [part for parent in parents for part in ("-p", parent)]
    return await repo.git(
        "commit-tree", "--no-gpg-sign", *options, "-m", message, tree, env=_AS_BOT
    )


async def save_contents(checkout: Checkout, contents: Contents, ref: str) -> None:
    """The commit has the shape of a stash, so that `git stash apply --index REF` works."""
    tree, *blobs = contents.files.roots
    await SnapshotStore(checkout).export(tree, *blobs)
    exact = []
    if blobs:
        kept = await checkout.git("mktree", "-z", stdin=[f"100644 blob {b}\t{b}" for b in blobs])
        exact.append(await commit_as_bot(checkout, kept, "Exact bytes"))
    index = await commit_as_bot(checkout, contents.staged, "Staged work", contents.head, *exact)
    work = await commit_as_bot(checkout, tree, "Uncommitted work", contents.head, index)
    await checkout.git("update-ref", ref, work)


async def put_away(repo: Checkout, checkout: Checkout, contents: Contents, shelf: SetAside) -> None:
    """Hold `files_lock`, and save the contents first. The shelf keeps all that they lack."""
    # A filter may drop part of a file, and git does not look at one that it assumes unchanged.
    whole = (":(attr:!filter)", ":(attr:filter=lfs)")
    listing = await with_snapshots(checkout).fields(
        "ls-files", "-z", "-v", "--", *whole, env=own_index(checkout)
    )
    await shelve(repo, checkout, shelf)
    await thin_out(shelf, (entry[2:] for entry in listing if entry[0] == "H"), contents.caches)


async def remove_worktree(repo: Checkout, folder: Path, git_dir: Path | None) -> None:
    """Delete a worktree. Git's own command would trust its `.git` file, and look inside."""
    if git_dir is None and (common := await repo.ask("rev-parse", "--git-common-dir")):
        git_dir = repo.folder / common / "worktrees" / folder.name
    if git_dir and git_dir.parent.name == "worktrees":
        async with repo_locks[repo.folder]:
            await asyncio.to_thread(shutil.rmtree, git_dir, ignore_errors=True)
    if folder.exists():
        doomed = folder.rename(folder.with_name(f".{folder.name}-{secrets.token_hex(3)}.gone"))
        await asyncio.to_thread(delete_folder, doomed)


async def remake_worktree(repo: Checkout, folder: Path, branch: str | None, start: str) -> Checkout:
    """Make the worktree again at its branch's tip. A branch that is gone is remade at `start`."""
    tip = branch and await repo.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")
    checkout = await add_worktree(repo, folder, tip or start)
    try:
        if branch and tip:
            await checkout.git("checkout", "--quiet", branch, "--")
            await mark_private(checkout, branch)
        elif branch:
            await switch_to_new_branch(checkout, branch)
    except GitError as error:
        await remove_worktree(repo, folder, checkout.git_dir)
        raise Refusal(
            f"The worktree cannot be restored on `{branch}`.",
            fix="If that branch is checked out elsewhere, switch away from it there, and retry.",
            output=error.output,
        ) from None
    return checkout


async def put_back(checkout: Checkout, ref: str, files: Snapshot) -> bool:
    """Bring saved work into a fresh worktree. False: it conflicts with newer commits."""
    async with files_lock(checkout.folder):
        fresh = await scan(checkout)
        then, now = (await checkout.git("rev-parse", f"{ref}^1", "HEAD")).split()
        if then == now:
            await checkout.git("read-tree", "--reset", f"{ref}^2")
            await rewind(checkout, fresh, files)
            await checkout.ask("update-index", "-q", "--ignore-submodules", "--refresh")
            return True
        await SnapshotStore(checkout).give_large_files()
        try:
            await checkout.git("stash", "apply", "--quiet", ref, env=_AS_BOT)
        except GitError:
            await checkout.git("reset", "--quiet", "--hard")
            return False
        return True
