"""Keeping each folder's churn and current branch fresh, so that no page has to ask git."""

import asyncio
import logging
import time

from core.conversations.records import Conversation, find_conversation, update_conversation
from core.conversations.services import Services
from core.errors import Refusal
from core.store import Db
from core.tasks import wait_for_event
from core.workspaces.git_access import git_access
from core.worktrees.base import current_branch
from core.worktrees.snapshots import measure_uncommitted

log = logging.getLogger(__name__)
_BUSY_SECONDS = 15
_SHOWN_SECONDS = 60
_IDLE_SECONDS = 3600
_LATEST = 100
_HAS_GIT = "git_dir NOT NULL AND furnished AND worktree IN ('ready', 'off') AND state != 'spare'"


class Watcher:
    """Looks at a folder less often the longer its conversation has been quiet."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._checked_at: dict[str, float] = {}
        self._shown: set[str] = set()
        self._woken = asyncio.Event()

    def note_shown(self, conversation_ids: list[str]) -> None:
        self._shown.update(conversation_ids)
        self._woken.set()

    async def run(self) -> None:
        while True:
            await wait_for_event(self._woken, _BUSY_SECONDS)
            self._woken.clear()
            shown, self._shown = self._shown, set()
            for conversation_id in await self._services.store.run(self._due, shown, time.time()):
                self._checked_at[conversation_id], began = time.time(), time.monotonic()
                await self._refresh(conversation_id)
                # However big the repositories are, this takes a fifth of one core at most.
                await asyncio.sleep(4 * (time.monotonic() - began))

    def _due(self, db: Db, shown: set[str], now: float) -> list[str]:
        sql = f"SELECT id, state, updated_at FROM conversations WHERE {_HAS_GIT}"
        rows = db.all(f"{sql} ORDER BY updated_at DESC LIMIT ?", _LATEST)
        rows += [row for each in shown for row in db.all(f"{sql} AND id = ?", each)]
        due = {}
        for conversation_id, state, updated_at in rows:
            quiet = 0 if state == "running" else now - updated_at
            longest = _SHOWN_SECONDS if conversation_id in shown else _IDLE_SECONDS
            checked_at = self._checked_at.get(conversation_id, 0)
            interval = min(max(quiet / 10, _BUSY_SECONDS), longest)
            if abs(now - checked_at) > interval or (checked_at < updated_at and quiet):
                due[conversation_id] = True
        return list(due)

    async def _refresh(self, conversation_id: str) -> None:
        store = self._services.store
        conversation = await store.run(find_conversation, conversation_id)
        if conversation is None or conversation.worktree == "released":
            return
        try:
            async with git_access(self._services, conversation) as checkout:
                branch = await current_branch(checkout) or ""
                changes = await measure_uncommitted(checkout)
                added = sum(change.added or 0 for change in changes)
                removed = sum(change.removed or 0 for change in changes)
                await store.run(_record, conversation, branch, added, removed)
        except (Refusal, OSError) as error:
            log.debug("Could not look at %s: %s", conversation.folder, error)


def _record(db: Db, conversation: Conversation, branch: str, added: int, removed: int) -> None:
    sql = "SELECT branch_now, added, removed FROM conversations WHERE id = ?"
    if tuple(db.one(sql, conversation.id) or ()) != (branch, added, removed):
        update_conversation(db, conversation.id, branch_now=branch, added=added, removed=removed)
