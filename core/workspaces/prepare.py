"""Getting a conversation's folder ready for work."""

import asyncio
import weakref
from pathlib import Path

from core.conversations.creating import CARRIES_ON
from core.conversations.records import Conversation, get_conversation, update_conversation
from core.conversations.services import Services
from core.conversations.shared_extras import SPARE
from core.errors import Refusal
from core.workspaces.repositories import require_own_repository
from core.worktrees.base import Base, current_branch, fetch_base
from core.worktrees.create import add_worktree, put_on_existing_branch, put_on_new_branch
from core.worktrees.git import Checkout, is_repository

_making: dict[Path, asyncio.Task[None]] = {}
_preparing: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()


async def prepare_folder(services: Services, conversation_id: str) -> Conversation:
    """Make, restore and set it up as needed. It never falls back to the main checkout."""
    async with _preparing.setdefault(conversation_id, asyncio.Lock()):  # A run may ask too.
        return await _prepare(services, conversation_id)


async def let_git_finish() -> None:
    """Wait for the worktrees that are being made."""
    await asyncio.gather(*_making.values(), return_exceptions=True)


async def _prepare(services: Services, conversation_id: str) -> Conversation:
    store = services.store
    conversation = await store.run(get_conversation, conversation_id)
    if SPARE.get(conversation) and conversation.state != "spare":
        for check in services.hooks.check_spare:
            await check(conversation)
        conversation = await store.run(get_conversation, conversation_id)
    require_own_repository(services.config, conversation)
    folder = conversation.folder
    if conversation.worktree in ("planned", "released"):
        conversation.require_own_folder()
    if conversation.worktree == "planned":
        # Git cannot be stopped halfway, so the work outlives a Stop, and the next turn joins it.
        if folder not in _making:
            _making[folder] = asyncio.create_task(_make_worktree(services, conversation))
            _making[folder].add_done_callback(lambda _: _making.pop(folder))
        await asyncio.shield(_making[folder])
    elif conversation.worktree == "released":
        for restore in services.hooks.restore:
            await restore(conversation)
    elif not folder.is_dir():
        anew = "`!release` it, and a message makes it again from its branch"
        otherwise = anew if conversation.worktree == "ready" else "start a new conversation"
        raise Refusal(
            f"This conversation's folder, `{folder}`, is missing.",
            fix=f"Put it back and retry, or {otherwise}.",
        )
    elif conversation.furnished:
        return conversation
    elif conversation.worktree == "off":
        await _adopt_checkout(services, conversation)
    conversation = await store.run(get_conversation, conversation_id)
    for set_up in services.hooks.set_up if conversation.worktree != "off" else ():
        await set_up(conversation)
    await store.run(update_conversation, conversation_id, furnished=True, activity="")
    return await store.run(get_conversation, conversation_id)


async def _make_worktree(services: Services, conversation: Conversation) -> None:
    store, settings = services.store, conversation.repo_config(services.config)
    await store.run(update_conversation, conversation.id, activity="Making the worktree")
    repo = Checkout(settings.path)
    patience = services.config.limits.fetch_seconds
    fetching = fetch_base(repo, conversation.base or settings.base, patience)
    if CARRIES_ON.get(conversation):
        base, tip = await asyncio.gather(fetching, fetch_base(repo, conversation.branch, patience))
        checkout = await add_worktree(repo, conversation.folder, tip.commit, keep_branch=True)
        behind = await put_on_existing_branch(checkout, tip.branch, tip.commit)
        forked_at = await checkout.ask("merge-base", base.commit, "HEAD")
        base = Base(base.branch, forked_at or tip.commit, tip.warning or behind)
    else:
        base = await fetching
        checkout = await add_worktree(repo, conversation.folder, base.commit)
        if conversation.branch:
            await put_on_new_branch(checkout, conversation.branch)
    await store.run(
        update_conversation,
        conversation.id,
        worktree="ready",
        furnished=False,
        git_dir=str(checkout.git_dir),
        base=base.branch,
        base_commit=base.commit,
        warning=base.warning or conversation.warning,
    )


async def _adopt_checkout(services: Services, conversation: Conversation) -> None:
    if is_repository(conversation.folder):
        checkout = conversation.checkout
        await services.store.run(
            update_conversation,
            conversation.id,
            git_dir=await checkout.git("rev-parse", "--absolute-git-dir"),
            branch=await current_branch(checkout),
            base_commit=await checkout.ask("rev-parse", "--verify", "--quiet", "HEAD"),
        )
