"""Clearing away, unasked, what nobody has used for a long time."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.changes.expiring import expire_if_empty, expire_recoveries
from core.changes.releasing import is_unused_run, read_stakes, release_worktree
from core.conversations.pins import PINNED
from core.conversations.records import Conversation
from core.conversations.services import Services
from core.conversations.shared_extras import SCHEDULED
from core.engine.engine import Engine
from core.errors import Refusal
from core.store import Db
from core.store.ages import age_cutoff
from core.workspaces.recoveries import settle_interrupted_release
from core.worktrees.shelving import delete_folder

log = logging.getLogger(__name__)
_RUN_IDLE_SECONDS = 1800
_UNCHECKED_RUN = SCHEDULED.sql


async def settle_interrupted_releases(services: Services) -> None:
    sql = "SELECT * FROM conversation_rows WHERE releasing"
    for row in await services.store.run(Db.all, sql):
        await settle_interrupted_release(services, Conversation.from_row(row))


async def tidy_up(engine: Engine, now: float) -> None:
    config, store = engine.services.config, engine.services.store
    await expire_recoveries(engine.services, now)
    await asyncio.to_thread(_delete_leftovers, config.worktree_root)
    if not (days := config.limits.worktree_idle_days):
        return
    for run in await store.run(_idle_for, _RUN_IDLE_SECONDS, now, _UNCHECKED_RUN):
        with _left_on_failure(run):
            await _release_if_clean(engine, run, "as this run changed nothing", only_unused=True)
            await expire_if_empty(store, run)
            await store.run(_mark_checked, run.id)
    for conversation in await store.run(_idle_for, days * 86_400, now):
        with _left_on_failure(conversation):
            await _release_if_clean(engine, conversation, f"after {days:g} idle days")


@contextmanager
def _left_on_failure(conversation: Conversation) -> Iterator[None]:
    try:
        yield
    except (Refusal, OSError) as refusal:
        log.info("The idle worktree of %s stays: %s", conversation.id, refusal)


async def _release_if_clean(
    engine: Engine, conversation: Conversation, why: str, *, only_unused: bool = False
) -> None:
    stakes = await read_stakes(engine.services, conversation)
    held = stakes.contents
    if held and (held.uncommitted or held.adrift or held.unrecorded):
        return
    if only_unused and not (held and is_unused_run(conversation, held)):
        return
    # A folder that is missing may be on a disk that is not mounted.
    if held or stakes.shared_with:
        await release_worktree(engine, conversation.id, why, stakes.digest)


def _idle_for(db: Db, seconds: float, now: float, only: str = "1") -> list[Conversation]:
    rows = db.all(
        "SELECT * FROM listed_conversations WHERE worktree = 'ready' AND updated_at < ?"
        f" AND status NOT IN ('running', 'approval', 'question') AND {only}",
        age_cutoff(db, seconds, now),
    )
    return [found for found in map(Conversation.from_row, rows) if not PINNED.get(found)]


def _mark_checked(db: Db, conversation_id: str) -> None:
    """From now on it is released like any other conversation."""
    SCHEDULED.set(db, conversation_id, 0, redraw=False)


def _delete_leftovers(root: Path) -> None:
    """Of removals that a crash cut short."""
    for folder in root.glob("*/.*.gone"):
        delete_folder(folder)
