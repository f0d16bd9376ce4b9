"""Keeping guarded files out of what people see of a conversation's changes."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from core.conversations.creating import CARRIES_ON
from core.conversations.records import Conversation
from core.conversations.services import Services
from core.requests.guarded import Guard, guard_of
from core.store import Db
from core.workspaces.recoveries import repo_of
from core.worktrees.diffs import Diff, FileDiff, read_diff
from core.worktrees.git import Checkout
from core.worktrees.key_files import is_key_file


@dataclass(frozen=True)
class GuardedDiff(FileDiff):
    """It has no lines and no blob."""

    @property
    def remarks(self) -> list[str]:
        return [*super().remarks, "guarded, so not shown"]


async def fetch_guard(
    services: Services, conversation: Conversation, paths: Iterable[str]
) -> Guard:
    """A guard for these paths. Git is asked only if one is named like a file of keys."""
    guard = guard_of(services.config, conversation.repo, conversation.folder)
    if not conversation.git_dir or not any(map(is_key_file, paths)):
        return guard
    repo, in_base = repo_of(services.config, conversation), dict[str, str]()
    for commit in await base_commits(services, conversation):
        listing = await repo.fields("ls-tree", "-r", "-z", "--full-tree", commit)
        in_base |= await asyncio.to_thread(_key_files, listing)
    return replace(guard, in_base=in_base)


def _key_files(listing: list[str]) -> dict[str, str]:
    entries = (entry.split("\t", 1) for entry in listing)
    return {path: facts.split()[2] for facts, path in entries if is_key_file(path)}


async def base_commits(services: Services, conversation: Conversation) -> set[str]:
    """Where the base was and is, and what is published of a branch that is carried on.

    What an agent has committed counts only once it is pushed.
    """
    base = conversation.base or conversation.branch
    patterns, commits = [f"refs/remotes/*/{base}"], set[str]()
    if not await services.store.run(_is_an_agents_branch, conversation.repo, base):
        commits.update(filter(None, [conversation.base_commit]))
        if base != conversation.branch:
            patterns.append(f"refs/heads/{base}")
    if CARRIES_ON.get(conversation):
        patterns.append(f"refs/remotes/*/{conversation.branch}")
    repo = repo_of(services.config, conversation)
    tips = await repo.git("for-each-ref", "--format=%(objectname)", *patterns)
    return commits.union(tips.split())


def _is_an_agents_branch(db: Db, repo: str, branch: str | None) -> bool:
    sql = (
        "SELECT 1 FROM conversations WHERE repo = ? AND branch = ? AND worktree != 'off'"
        f" AND {CARRIES_ON.sql} IS NULL"
    )
    return bool(db.value(sql, repo, branch))


async def read_shown_diff(
    services: Services,
    conversation: Conversation,
    checkout: Checkout,
    old: str,
    new: str,
    paths: Sequence[str] = (),
    context: int = 3,
) -> Diff:
    """As `read_diff`, but a guarded file is only named."""
    diff = await read_diff(checkout, old, new, paths, context)
    guard = await fetch_guard(services, conversation, (p for f in diff.files for p in f.paths))
    return await asyncio.to_thread(_withhold, diff, guard)


def _withhold(diff: Diff, guard: Guard) -> Diff:
    guarded = {f.paths for f in diff.files if any(guard.covers(p, f.blob) for p in f.paths)}
    if not guarded:
        return diff
    sections = iter(re.split(rb"^(?=diff --git )", diff.patch, flags=re.MULTILINE)[1:])
    files, patch = list[FileDiff](), list[bytes]()
    for file in diff.files:
        # A change of type is shown as a deletion and an addition.
        own = [next(sections, b"") for _ in range(2 if file.kind == "changed type" else 1)]
        if file.paths in guarded:
            files.append(replace(GuardedDiff(**vars(file)), blob="", hunks=""))
        else:
            files.append(file)
            patch += own
    return Diff(tuple(files), b"".join(patch), diff.is_cut)
