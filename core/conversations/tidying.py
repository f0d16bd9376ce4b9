"""Clearing away, unasked, what nobody has used for a long time."""

import asyncio
import logging
from pathlib import Path

from core.conversations.engine import Engine
from core.conversations.records import Conversation, update_conversation
from core.conversations.recoveries import expire_recoveries
from core.conversations.releasing import REMOVING, read_stakes, release_worktree
from core.errors import Refusal
from core.store import Db
from core.worktrees.release import delete_folder

log = logging.getLogger(__name__)


def clear_interrupted_releases(db: Db) -> None:
    for row in db.all("SELECT id FROM conversations WHERE activity = ?", REMOVING):
        update_conversation(db, row["id"], activity="")


async def tidy_up(engine: Engine, now: float) -> None:
    config, store = engine.services.config, engine.services.store
    await expire_recoveries(store, now)
    await asyncio.to_thread(_delete_leftovers, config.worktree_root)
    if not (days := config.limits.worktree_idle_days):
        return
    for conversation in await store.run(_idle_since, now - days * 86_400):
        try:
            stakes = await read_stakes(engine.services, conversation)
            held = stakes.contents
            if not (held and (held.uncommitted or held.adrift or held.unrecorded)):
                why = f"after {days:g} idle days"
                await release_worktree(engine, conversation.id, why, stakes.digest)
        except Refusal as refusal:
            log.info("The idle worktree of %s stays: %s", conversation.id, refusal)


def _idle_since(db: Db, then: float) -> list[Conversation]:
    rows = db.all(
        "SELECT * FROM listed_conversations WHERE worktree = 'ready' AND updated_at < ?"
        " AND status NOT IN ('running', 'approval', 'question')",
        then,
    )
    return [found for row in rows if not (found := Conversation.from_row(row)).extras.get("pinned")]


def _delete_leftovers(root: Path) -> None:
    """Of removals that a crash cut short."""
    for folder in root.glob("*/.*.gone"):
        delete_folder(folder)
