"""Keeping spares ready and fresh, so that a new task waits for no checkout, setup or agent."""

import asyncio
import hashlib
import logging
import math
import time
from pathlib import Path

from core.agents.catalog import DEMO
from core.changes.releasing import discard_conversation, discard_worktree
from core.conversations.records import Conversation, update_conversation
from core.conversations.shared_extras import SPARE
from core.engine.engine import Engine
from core.errors import Refusal
from core.processes.choosing import choose_isolation, default_image
from core.starting.spares import (
    SPARE_WANTED,
    Kind,
    add_spare,
    list_spares,
    recent_kinds,
    withdraw_spare,
)
from core.store import Db
from core.tasks import wait_for_event
from core.workspaces.checkpoints import checkpoint_in_advance
from core.workspaces.prepare import let_git_finish, prepare_folder
from core.workspaces.recoveries import others_in_folder
from core.worktrees.base import Base, fetch_base
from core.worktrees.copying import list_ignored
from core.worktrees.git import Checkout, is_repository

log = logging.getLogger(__name__)
_LOOK_SECONDS = 60
_QUIET_LOOK_SECONDS = 900
"""Each look is a fetch, so they are rarer after an hour without a new task."""
_HEAD_START_SECONDS = 0.3
"""The task that took a spare has the machine to itself for this long."""
_RETRY_SECONDS = 900


class SpareKeeper:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._services = engine.services
        self._store = engine.services.store
        self._config = engine.services.config
        self._failed_at: dict[Kind, float] = {}

    async def run(self) -> None:
        wanted, wanted_at = asyncio.Event(), time.monotonic()
        self._store.listen(SPARE_WANTED, lambda _: wanted.set())
        while True:
            wanted.clear()
            try:
                await self._tend()
            except Exception as error:
                is_bug = not isinstance(error, Refusal | OSError)
                log.warning("Could not keep spares: %s", error, exc_info=is_bug)
            busy = time.monotonic() < wanted_at + 3600
            if await wait_for_event(wanted, _LOOK_SECONDS if busy else _QUIET_LOOK_SECONDS):
                wanted_at = time.monotonic()
                await asyncio.sleep(_HEAD_START_SECONDS)

    async def withdraw_all(self) -> None:
        """Those of the last daemon were made by another config, and their sessions are gone."""
        for spare in await self._store.run(list_spares):
            await self._store.run(withdraw_spare, spare.id)

    async def discard_all(self) -> None:
        await let_git_finish()
        for spare in await self._store.run(list_spares):
            await self._discard(spare.id)

    async def check_taken(self, conversation: Conversation) -> None:
        """A spare that has fallen behind is made again, as if there had been none."""
        base = await self._fetch_base_if_fresh(conversation)
        remake = base is None and not await self._may_hold_work(conversation)
        if remake:
            await self._engine.end_agent(conversation.id)
            await discard_worktree(self._services, conversation)

        def checked(db: Db) -> None:
            SPARE.set(db, conversation.id, None)
            if remake:
                unmade = {"worktree": "planned", "git_dir": None, "base": None}
                db.update("conversations", conversation.id, **unmade)
            elif base and base.warning:
                update_conversation(db, conversation.id, warning=base.warning)

        await self._store.run(checked)

    async def _may_hold_work(self, conversation: Conversation) -> bool:
        """After a first turn that was cut short, or with a guest, people may have used it."""
        if not _is_whole(conversation):
            return False
        sql = "SELECT 1 FROM turns WHERE conversation_id = ? AND state = 'ended'"
        used = await self._store.run(Db.value, sql, conversation.id)
        return bool(used or await self._store.run(others_in_folder, conversation))

    async def _tend(self) -> None:
        missing = await self._wanted_kinds()
        for spare in await self._store.run(list_spares):
            usable = Kind.of(spare) in missing and SPARE.get(spare)
            if usable and await self._fetch_base_if_fresh(spare):
                missing.remove(Kind.of(spare))
                self._warm(spare.id)
            else:
                await self._discard(spare.id)
        for kind in missing:
            await self._make(kind)

    async def _wanted_kinds(self) -> list[Kind]:
        """Those last asked for, then what a task with no options would get."""
        config, catalog = self._config, self._services.catalog
        kinds: list[Kind] = []
        agent, level = catalog.default_name(), config.default_isolation
        usual = [
            Kind(name, next(iter(repo.projects), None), agent, level, default_image(config, level))
            for name, repo in config.repos.items()
            if DEMO not in config.repos or (name == DEMO) == (agent == DEMO)
        ]
        for kind in dict.fromkeys([*await self._store.run(recent_kinds), *usual]):
            if len(kinds) < config.limits.spares and await self._is_possible(kind):
                kinds.append(kind)
        return kinds

    async def _is_possible(self, kind: Kind) -> bool:
        repo = self._config.repos.get(kind.repo)
        if time.monotonic() < self._failed_at.get(kind, -math.inf) + _RETRY_SECONDS:
            return False
        if not repo or not is_repository(repo.path) or kind.project not in (None, *repo.projects):
            return False
        try:
            self._services.catalog.get(kind.agent)
            await choose_isolation(self._config, kind.isolation, kind.image)
        except Refusal:
            return False
        return True

    async def _make(self, kind: Kind) -> None:
        spare_id = await self._store.run(add_spare, self._config, kind)
        try:
            copied = await self._describe_copied(kind.repo)
            spare = await prepare_folder(self._services, spare_id)
        except (Refusal, OSError) as error:
            log.warning("No spare for %s: %s", kind.repo, error)
            self._failed_at[kind] = time.monotonic()
            await self._discard(spare_id)
            return

        def offer(db: Db) -> None:
            update_conversation(db, spare_id, warning="")
            SPARE.set(db, spare_id, copied)

        await self._store.run(offer)
        self._warm(spare_id)
        await checkpoint_in_advance(spare)

    def _warm(self, spare_id: str) -> None:
        if spare_id not in self._engine.runners and self._services.pool.has_room:
            self._engine.warm(spare_id)

    async def _discard(self, spare_id: str) -> None:
        if await self._store.run(withdraw_spare, spare_id):
            await discard_conversation(self._engine, spare_id)

    async def _fetch_base_if_fresh(self, spare: Conversation) -> Base | None:
        """None when the base has moved, a copied file has changed or the folder has gone."""
        repo = spare.repo_config(self._config)
        try:
            base, copied = await asyncio.gather(
                fetch_base(Checkout(repo.path), repo.base, self._config.limits.fetch_seconds),
                self._describe_copied(spare.repo),
            )
        except (Refusal, OSError):
            return None
        made_from = (spare.base, spare.base_commit, SPARE.get(spare))
        fresh = made_from == (base.branch, base.commit, copied) and _is_whole(spare)
        return base if fresh else None

    async def _describe_copied(self, repo_name: str) -> str:
        repo = self._config.repos[repo_name]
        if not repo.copy_files:
            return "nothing copied"
        paths = await list_ignored(Checkout(repo.path), repo.copy_files)
        return await asyncio.to_thread(_fingerprint, repo.path, paths)


def _is_whole(spare: Conversation) -> bool:
    return bool(spare.git_dir and (spare.git_dir / "index").exists() and spare.folder.is_dir())


def _fingerprint(root: Path, paths: list[Path]) -> str:
    states = [(path, (root / path).lstat().st_ctime_ns) for path in paths]
    return hashlib.sha256(ascii(states).encode()).hexdigest()
