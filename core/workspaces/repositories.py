"""Whether the repository that the config names today is the one that a conversation began in."""

from pathlib import Path

from core.config import Config
from core.conversations.records import Conversation
from core.errors import Refusal
from core.processes.view import shared_git_dir_of
from core.worktrees.git import GitError


def is_in_configured_repository(config: Config, conversation: Conversation) -> bool:
    if not (repo := config.repos.get(conversation.repo)):
        return False
    if conversation.worktree == "off":
        return conversation.folder == repo.path
    git_dir = conversation.git_dir
    return not git_dir or git_dir.parents[1] == shared_git_dir_of(repo.path)


def require_git_data(conversation: Conversation) -> None:
    """Without it, nothing can be said of what a worktree holds."""
    folder, git_dir = conversation.folder, conversation.git_dir
    if conversation.worktree == "ready" and git_dir and not git_dir.exists() and folder.exists():
        raise GitError(
            f"This worktree's git data, `{git_dir}`, is missing, so nothing was done. Its files"
            f" are still in `{folder}`.",
            fix=f"If the repository has moved, an admin can set `repos.{conversation.repo}.path`"
            " to its new place and restart. A new clone does not have that data.",
        )


def require_own_repository(config: Config, conversation: Conversation) -> None:
    path = conversation.repo_config(config).path
    require_git_data(conversation)
    if not is_in_configured_repository(config, conversation):
        raise other_repository(conversation, path)


def other_repository(conversation: Conversation, path: Path) -> Refusal:
    return Refusal(
        f"`{path}` is not the repository that this conversation worked in, so nothing was done.",
        fix=f"An admin can point `repos.{conversation.repo}.path` at that one and restart."
        " Or start a new conversation.",
    )
