"""Giving branches to commits that only a worktree or its isolated agent has."""

from collections.abc import Collection, Sequence

from core.conversations.records import Conversation, Extra, get_conversation
from core.conversations.services import Services
from core.errors import code_list
from core.store import Db
from core.workspaces.git_access import git_access
from core.workspaces.recoveries import repo_of
from core.worktrees.private_branches import mark_private
from core.worktrees.release import list_adrift

_MOST_NAMED = 5

_RESCUED = Extra[dict[str, bool]]("rescued")
"""Its keys are the branches that were made for the folder's commits."""


async def fetch_strays(services: Services, conversation: Conversation) -> list[str]:
    """Hold `git_access`."""
    return [tip for find in services.hooks.strays for tip in await find(conversation)]


async def rescue_commits(
    services: Services, conversation: Conversation, tips: Collection[str]
) -> None:
    """The branches are its owner's, and each conversation of the folder remembers them."""
    if not (rescues := {f"recovered/{tip[:10]}": tip for tip in tips}):
        return
    repo = repo_of(services.config, conversation)
    updates = [f"update refs/heads/{branch} {tip}" for branch, tip in rescues.items()]
    await repo.git("update-ref", "--stdin", lines=updates)
    await services.store.run(_remember, conversation, list(rescues))
    for branch in rescues:
        await mark_private(repo, branch, conversation.owner)


def _remember(db: Db, conversation: Conversation, branches: list[str]) -> None:
    _RESCUED.set_in_folder(db, conversation.folder, dict.fromkeys(branches, True))


async def rescue_from_main_checkout(services: Services, conversation: Conversation) -> None:
    """The branches and stashes of an agent that was isolated there, which no terminal shows."""
    async with git_access(services, conversation) as checkout:
        if strays := await fetch_strays(services, conversation):
            adrift = await list_adrift(checkout, strays)
            await rescue_commits(services, conversation, {*strays} & {*adrift})


async def fetch_rescued(services: Services, conversation_id: str) -> list[str]:
    """Those of its rescued branches that are still there."""
    conversation = await services.store.run(get_conversation, conversation_id)
    if not (rescued := _RESCUED.get(conversation)):
        return []
    repo = repo_of(services.config, conversation)
    listing = ("for-each-ref", "--format=%(refname:strip=2)", "refs/heads/recovered")
    return [branch for branch in (await repo.ask(*listing) or "").split() if branch in rescued]


def describe_rescued(branches: Sequence[str]) -> list[str]:
    """One sentence, or none."""
    if not branches:
        return []
    named, rest = code_list(branches[:_MOST_NAMED]), len(branches[_MOST_NAMED:])
    more = f" and {rest:,} more `recovered/` branches" if rest else ""
    return [f"Commits that were on no branch are on {named}{more}."]
