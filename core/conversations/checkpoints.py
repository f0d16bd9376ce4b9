"""The folder before and after each turn."""

import logging
from dataclasses import replace

from core.conversations.git_access import git_access
from core.conversations.records import Conversation, get_conversation, update_conversation
from core.conversations.services import Services
from core.conversations.turns import Ending, Turn, get_turn
from core.store import Db, Store
from core.worktrees.git import GitError
from core.worktrees.snapshots import changes_between, take_snapshot

log = logging.getLogger(__name__)


async def checkpoint_before(store: Store, conversation: Conversation, turn: Turn) -> None:
    if conversation.git_dir:
        try:
            tree = await take_snapshot(conversation.checkout)
        except GitError as error:
            log.warning("No checkpoint for %s: %s", conversation.id, error.output)
            return
        await store.run(Db.update, "turns", turn.id, before_tree=tree)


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
            has_head = conversation.base_commit is not None
            uncommitted = await changes_between(checkout, "HEAD", tree) if has_head else []
    except GitError as error:
        log.warning("No changes listed for %s: %s", conversation.id, error.output)
        return ending
    added = sum(change.added or 0 for change in uncommitted)
    removed = sum(change.removed or 0 for change in uncommitted)
    await store.run(update_conversation, conversation.id, added=added, removed=removed)
    return replace(ending, after_tree=tree, changes=tuple(changes))
