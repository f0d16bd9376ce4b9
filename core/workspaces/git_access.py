"""The bot's own use of a conversation's branch, index and commits."""

import asyncio
import weakref
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from core.conversations.records import Conversation
from core.conversations.services import Services
from core.workspaces.repositories import require_git_data
from core.worktrees.git import Checkout
from core.worktrees.merging import is_merge_cut_off, take_back_merge

_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


@asynccontextmanager
async def git_access(
    services: Services, conversation: Conversation, *, writes: bool = False
) -> AsyncIterator[Checkout]:
    """One at a time for a folder, and not to be nested. Never wait for a remote inside it.

    An isolated agent commits to git data of its own. Inside this block the repository has those
    commits; with `writes`, the agent gets what the block did to the branch and the index.
    """
    require_git_data(conversation)
    async with _locks.setdefault(conversation.folder, asyncio.Lock()):
        if is_merge_cut_off(conversation.checkout):
            await take_back_merge(conversation.checkout)
        for take in services.hooks.take_git:
            await take(conversation)
        try:
            yield conversation.checkout
        finally:
            for give in services.hooks.give_git if writes else ():
                await give(conversation)
