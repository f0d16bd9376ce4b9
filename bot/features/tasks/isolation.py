"""Joining isolation to conversations: the check at start-up, and their commits."""

from contextlib import suppress

from bot.framework.app import App
from bot.framework.feature import Feature
from core.changes.upgrading import upgrade_git_data
from core.conversations.records import Conversation
from core.conversations.turns import Turn
from core.delivery.notices import note_card, tell_conversation
from core.processes.choosing import default_image
from core.processes.launch import Workspace
from core.workspaces.git_access import git_access
from core.worktrees.git import GitError
from core.worktrees.git_process import mark_remote_calls
from core.worktrees.git_sync import GitSync
from core.worktrees.merging import is_merge_cut_off


async def start(app: App) -> None:
    supervisor, level = app.engine.services.supervisor, app.config.default_isolation
    await supervisor.isolations[level].check(default_image(app.config, level))
    mark_remote_calls(supervisor.variable)
    await upgrade_git_data(app.engine.services)


async def begin_handover(app: App, workspace: Workspace) -> None:
    if workspace.git_dir and not workspace.borrowed_objects:
        await GitSync(app.engine.services.supervisor, app.config, workspace).begin()


def _handover(app: App, conversation: Conversation) -> GitSync | None:
    if conversation.isolation == "host" or not conversation.git_dir:
        return None
    folder = conversation.folder
    if not folder.is_dir():
        return None
    # It needs nothing of the repository's settings, which may have left the config.
    workspace = Workspace(
        conversation.id,
        conversation.isolation,
        folder,
        cwd=folder,
        git_dir=conversation.git_dir,
        image=conversation.image,
    )
    return GitSync(app.engine.services.supervisor, app.config, workspace)


async def take_git(app: App, conversation: Conversation) -> None:
    await _settle(app, conversation, after_writing=False)


async def give_git(app: App, conversation: Conversation) -> None:
    await _settle(app, conversation, after_writing=True)


async def _settle(app: App, conversation: Conversation, *, after_writing: bool) -> None:
    handover = _handover(app, conversation)
    if handover and (news := await handover.settle(after_writing=after_writing)):
        await app.store.run(tell_conversation, conversation.id, note_card(news))


async def fetch_strays(app: App, conversation: Conversation) -> list[str]:
    handover = _handover(app, conversation)
    return await handover.fetch_strays() if handover else []


async def catch_up(app: App, conversation: Conversation, turn: Turn) -> bool:
    """A person may have used git in the folder since the last turn."""
    handover = _handover(app, conversation)
    if (handover and handover.is_due()) or is_merge_cut_off(conversation.checkout):
        with suppress(GitError):  # The turn may be what mends it.
            async with git_access(app.engine.services, conversation):
                pass
    return True


FEATURE = Feature(start=start)
