"""The folder before and after each turn."""

import logging
from dataclasses import replace

from core.conversations.records import Conversation, get_conversation, update_conversation
from core.conversations.services import Services
from core.conversations.turns import Ending, Turn, get_turn
from core.store import Db, Store
from core.workspaces.fork import drop_forked_files
from core.workspaces.git_access import git_access
from core.worktrees.git import GitError, printable
from core.worktrees.snapshot_store import SnapshotStore
from core.worktrees.snapshots import (
    Snapshot,
    changes_between,
    files_lock,
    list_outgrown,
    take_snapshot,
)
from core.worktrees.watching import stop_watching, take_checkpoint, watch_folder

log = logging.getLogger(__name__)


async def checkpoint_in_advance(conversation: Conversation, tree: str | None = None) -> None:
    """Call it once the folder is furnished: the next turn then need not wait for a checkpoint.

    `tree` is what the folder was just found to hold.
    """
    if conversation.git_dir:
        try:
            await watch_folder(conversation.checkout, tree)
        except (GitError, OSError) as error:
            log.info("No checkpoint in advance for %s: %s", conversation.id, error)


async def checkpoint_before(store: Store, conversation: Conversation, turn: Turn) -> None:
    if conversation.git_dir:
        try:
            snapshot = await take_checkpoint(conversation.checkout)
        except GitError as error:
            log.warning("No checkpoint for %s: %s", conversation.id, error.output)
            return
        await store.run(_save_checkpoint, turn.id, snapshot)


def _save_checkpoint(db: Db, turn_id: int, snapshot: Snapshot) -> None:
    db.update("turns", turn_id, before_tree=snapshot.tree)
    sql = "REPLACE INTO checkpoints SELECT id, ? FROM turns WHERE id = ?"
    db.change(sql, snapshot.encode(), turn_id)


def get_checkpoint(db: Db, turn_id: int) -> Snapshot | None:
    stored = db.value("SELECT files FROM checkpoints WHERE turn_id = ?", turn_id)
    return Snapshot.decode(stored) if stored else None


async def drop_checkpoints(services: Services, conversation: Conversation) -> None:
    """Conversations that share a folder share its snapshots, which go with the last of them."""
    await drop_forked_files(services, conversation)
    sql = "SELECT 1 FROM conversations WHERE folder = ? AND id != ?"
    is_shared = await services.store.run(Db.value, sql, str(conversation.folder), conversation.id)
    if conversation.git_dir and not is_shared:
        async with files_lock(conversation.folder):
            await stop_watching(conversation.folder)
            await SnapshotStore(conversation.checkout).drop()


async def with_changes(services: Services, turn: Turn, ending: Ending) -> Ending:
    """Add what the turn changed, and bring the conversation's churn up to date."""
    store = services.store
    started = await store.run(get_turn, turn.id)
    if not started or not started.before_tree:
        return ending
    conversation = await store.run(get_conversation, turn.conversation_id)
    try:
        async with git_access(services, conversation) as checkout:
            tree = await take_snapshot(checkout)
            changes = await changes_between(checkout, started.before_tree, tree)
            if not all(change.added for change in changes):
                huge = {*map(printable, await list_outgrown(checkout, started.before_tree, tree))}
                changes = [change for change in changes if change.path not in huge]
            await note_churn(store, conversation, tree)
    except GitError as error:
        log.warning("No changes listed for %s: %s", conversation.id, error.output)
        return ending
    return replace(ending, after_tree=tree, changes=tuple(changes))


async def note_churn(store: Store, conversation: Conversation, tree: str) -> None:
    if conversation.base_commit:
        uncommitted = await changes_between(conversation.checkout, "HEAD", tree)
        added = sum(change.added or 0 for change in uncommitted)
        removed = sum(change.removed or 0 for change in uncommitted)
        await store.run(update_conversation, conversation.id, added=added, removed=removed)
