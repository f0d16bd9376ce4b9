"""Bringing git data of format 1 up to date.

There, snapshots lay among the repository's objects, every isolated agent borrowed all of those, and
a branch that a person had named bore no mark.
"""

import logging
from contextlib import suppress

from core.conversations.creating import CARRIES_ON
from core.conversations.records import Conversation
from core.conversations.services import Services
from core.errors import Refusal
from core.store import Db
from core.store.settings import Setting
from core.workspaces.fork import FORK_FILES, hold_forked_files
from core.workspaces.git_access import git_access
from core.worktrees.base import current_branch
from core.worktrees.git import Checkout, is_repository
from core.worktrees.private_branches import has_unshared_commits, leave_branch, mark_private
from core.worktrees.snapshot_store import SnapshotStore
from core.worktrees.snapshots import Snapshot, forget_last_scan

log = logging.getLogger(__name__)

_MARK_BRANCHES = Setting[bool]("mark_branches")


async def upgrade_git_data(services: Services) -> None:
    """Before any agent starts. What fails, as on a drive that is away, is tried at each start."""
    store = services.store
    sql = "SELECT c.* FROM conversation_rows AS c JOIN git_upgrades ON conversation_id = c.id"
    pending = [Conversation.from_row(row) for row in await store.run(Db.all, sql)]
    # All marks come first: the shared history is copied as soon as one agent's folder is upgraded.
    if await store.run(_MARK_BRANCHES.get, "upgrade"):
        for settings in services.config.repos.values():
            if is_repository(settings.path):
                with suppress(Refusal):
                    await _mark_left_branches(Checkout(settings.path), settings.base)
        await store.run(_MARK_BRANCHES.set, "upgrade", None)
    for conversation in pending:
        with suppress(Refusal):
            await _mark_branch(conversation)
    for conversation in pending:
        try:
            await _upgrade(services, conversation)
        except (Refusal, OSError) as error:
            log.warning("The git data of %s is not upgraded yet: %s", conversation.id, error)
            continue
        sql = "DELETE FROM git_upgrades WHERE conversation_id = ?"
        await store.run(Db.change, sql, conversation.id)
    sql = f"SELECT id FROM conversations WHERE {FORK_FILES.sql} NOT NULL"
    for row in await store.run(Db.all, sql) if pending else ():
        with suppress(Refusal):
            await hold_forked_files(services, row["id"])


async def _mark_left_branches(repo: Checkout, base: str | None) -> None:
    """Those of deleted conversations, which only the branches' own logs still name."""
    logs = ("log", "--walk-reflogs", "--branches", "--grep-reflog=^threadhand: ", "--format=%gD")
    entries = (await repo.ask(*logs) or "").splitlines()
    branches = {entry.rpartition("@{")[0].removeprefix("refs/heads/") for entry in entries}
    for branch in branches - {base, await current_branch(repo)} if branches else ():
        if not branch.startswith("agent/") and await has_unshared_commits(repo, branch):
            await mark_private(repo, branch)


async def _mark_branch(conversation: Conversation) -> None:
    repository = SnapshotStore(conversation.checkout).repository
    if conversation.branch and conversation.worktree == "ready":
        await mark_private(repository, conversation.branch)
    elif conversation.branch and conversation.worktree == "released":
        was_there = bool(CARRIES_ON.get(conversation))
        await leave_branch(repository, conversation.branch, conversation.owner, was_there=was_there)


async def _upgrade(services: Services, conversation: Conversation) -> None:
    snapshots = SnapshotStore(conversation.checkout)
    repository, held = snapshots.repository, f"refs/threadhand/checkpoints/{conversation.id}"
    await repository.git("rev-parse", "--git-dir")
    if conversation.worktree != "released" and conversation.folder.is_dir():
        async with git_access(services, conversation):  # It upgrades the agent's git folder.
            forget_last_scan(conversation.checkout)
    if roots := await services.store.run(_snapshot_roots, conversation.id):
        if not snapshots.objects.is_dir():
            floor = ("rev-parse", "--verify", "--quiet", f"{conversation.base_commit}^{{commit}}")
            await snapshots.create(await repository.ask(*floor))
        await snapshots.complete(roots)
    await repository.git("update-ref", "-d", held)


def _snapshot_roots(db: Db, conversation_id: str) -> set[str]:
    turns = "SELECT id FROM turns WHERE conversation_id = ?1"
    whole = db.all(
        f"SELECT files FROM checkpoints WHERE turn_id IN ({turns})"
        f" UNION SELECT source FROM undos WHERE turn_id IN ({turns})",
        conversation_id,
    )
    sql = "SELECT before_tree, after_tree FROM turns WHERE conversation_id = ?"
    trees = {tree for row in db.all(sql, conversation_id) for tree in row if tree}
    return trees | {root for (stored,) in whole for root in Snapshot.decode(stored).roots}
