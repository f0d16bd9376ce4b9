"""Removing the HOME of a deleted conversation, and the caches in that of a released one."""

import asyncio

from core.config import Config
from core.conversations.records import find_conversation
from core.conversations.services import Services
from core.processes.homes import private_home, remove_caches, remove_home
from core.store import Db
from core.workspaces.recoveries import worktree_lock


async def clear_homes(services: Services) -> None:
    store = services.store
    for (conversation_id,) in await store.run(Db.all, "SELECT * FROM homes_to_clear"):
        if conversation := await store.run(find_conversation, conversation_id):
            async with worktree_lock(conversation.folder):  # A turn waits for it.
                await _thin(services, conversation_id)
        else:
            await _remove(services, conversation_id)


async def _thin(services: Services, conversation_id: str) -> None:
    conversation = await services.store.run(find_conversation, conversation_id)
    if conversation is None:  # It was deleted meanwhile, so its row is for the next round.
        return
    if conversation.worktree == "released":
        await asyncio.to_thread(remove_caches, private_home(services.config, conversation_id))
        await asyncio.to_thread(_remove_relay, services.config, conversation_id)
    await services.store.run(_mark_cleared, conversation_id)


async def _remove(services: Services, conversation_id: str) -> None:
    running = services.supervisor.running
    own = [each for each in running if each.launch.workspace.conversation_id == conversation_id]
    await asyncio.gather(*(process.end() for process in own))
    await asyncio.to_thread(remove_home, private_home(services.config, conversation_id))
    await asyncio.to_thread(_remove_relay, services.config, conversation_id)
    await services.store.run(_mark_cleared, conversation_id)


def _remove_relay(config: Config, conversation_id: str) -> None:
    remove_home(config.data_dir / "mcp" / conversation_id)


def _mark_cleared(db: Db, conversation_id: str) -> None:
    db.change("DELETE FROM homes_to_clear WHERE conversation_id = ?", conversation_id)
