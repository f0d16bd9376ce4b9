"""What a conversation whose isolation was raised is given, and told, before it next runs."""

import asyncio
import weakref
from functools import partial
from pathlib import Path

from bot.app import App
from bot.feature import Feature
from core.conversations.raising import find_git_on_host, is_any_unsettled, settle_raise
from core.processes.launch import Workspace
from core.worktrees.handover import Handover
from core.worktrees.host_work import bring_in_host_work

_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


async def start(app: App) -> None:
    if await app.store.run(is_any_unsettled):
        app.engine.services.supervisor.before_isolating.append(partial(_move_in, app))


async def _move_in(app: App, workspace: Workspace) -> None:
    folder = workspace.folder
    async with _locks.setdefault(folder, asyncio.Lock()):
        if workspace.git_dir and (holder := await app.store.run(find_git_on_host, folder)):
            await Handover(app.engine.services.supervisor, app.config, workspace).begin()
            await bring_in_host_work(workspace, holder.branch)
        await app.store.run(settle_raise, workspace.conversation_id, folder)


FEATURE = Feature(start=start)
