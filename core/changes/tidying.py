"""Clearing away, unasked, what nobody has used for a long time."""

import asyncio
import logging
from pathlib import Path

from core.changes.releasing import REMOVING, read_stakes, release_worktree
from core.conversations.engine import Engine
from core.conversations.records import Conversation
from core.conversations.recoveries import expire_recoveries, settle_interrupted_release
from core.conversations.services import Services
from core.errors import Refusal
from core.store import Db
from core.worktrees.shelving import delete_folder

log = logging.getLogger(__name__)


async def settle_interrupted_releases(services: Services) -> None:
    sql = "SELECT * FROM conversation_rows WHERE activity = ?"
    for row in await services.store.run(Db.all, sql, REMOVING):
        await settle_interrupted_release(services, Conversation.from_row(row))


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
        except (Refusal, OSError) as refusal:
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
