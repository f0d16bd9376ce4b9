"""What a conversation whose isolation was raised is given, and told, before it next runs."""

import asyncio
import logging
import weakref
from pathlib import Path

from bot.framework.app import App
from bot.framework.feature import Feature
from core.conversations.raising import is_any_unsettled, list_git_on_host, settle_raise
from core.errors import Refusal
from core.processes.launch import Workspace
from core.worktrees.git_sync import GitSync
from core.worktrees.host_work import bring_in_host_work, mark_side_branches

log = logging.getLogger(__name__)
_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


class _Raised:
    """Spares each later start of a process a look in the store, when nothing was raised."""

    def __init__(self, app: App) -> None:
        self.are_unsettled = False


async def start(app: App) -> None:
    if not await app.store.run(is_any_unsettled):
        return
    app.part(_Raised).are_unsettled = True
    # Now, since the first isolated agent has the shared history copied, and that forgets nothing.
    for conversation in await app.store.run(list_git_on_host):
        try:
            await mark_side_branches(conversation.checkout, conversation.created_at)
        except Refusal as refusal:
            log.warning("The side branches of %s are not marked: %s", conversation.id, refusal)


async def move_in(app: App, workspace: Workspace) -> None:
    if not app.part(_Raised).are_unsettled or workspace.borrowed_objects:
        return
    folder = workspace.folder
    async with _locks.setdefault(folder, asyncio.Lock()):
        if workspace.git_dir and (holders := await app.store.run(list_git_on_host, folder)):
            first = holders[0]
            branches = await mark_side_branches(first.checkout, first.created_at)
            await GitSync(app.engine.services.supervisor, app.config, workspace).begin()
            await bring_in_host_work(first.checkout, [*filter(None, [first.branch]), *branches])
        await app.store.run(settle_raise, workspace.conversation_id, folder)


FEATURE = Feature(start=start)
