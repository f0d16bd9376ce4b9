"""Branching a conversation: a copy of its files, and of its agent's session or a recap."""

from typing import TypedDict

from core.conversations.inheriting import FORK, inherit_history
from core.conversations.prompt_notes import add_fork_recap, awaits_fork_recap, replace_fork_recap
from core.conversations.records import Conversation, Extra, find_conversation
from core.conversations.services import Services
from core.conversations.turns import last_turn
from core.store import Db
from core.workspaces.git_access import git_access
from core.workspaces.recoveries import repo_of
from core.worktrees.release import commit_as_bot
from core.worktrees.snapshots import export_snapshot


class ForkFiles(TypedDict):
    head: str
    tree: str


FORK_FILES = Extra[ForkFiles]("fork_files")
"""Set until they have been copied into the fork's worktree."""


async def fetch_files_to_copy(services: Services, source: Conversation) -> ForkFiles:
    async with git_access(services, source) as checkout:
        head = await checkout.git("rev-parse", "HEAD")
        return {"head": head, "tree": await export_snapshot(checkout)}


async def hold_forked_files(services: Services, fork_id: str) -> None:
    """Give them a ref: the fork's worktree may be made long after its source has gone."""
    fork = await services.store.run(find_conversation, fork_id)
    if fork and (files := FORK_FILES.get(fork)):
        repo = repo_of(services.config, fork)
        held = await commit_as_bot(repo, files["tree"], "Files of a fork", files["head"])
        await repo.git("update-ref", _ref_of(fork), held)


async def drop_forked_files(services: Services, fork: Conversation) -> None:
    if FORK.is_set(fork) and (fork.git_dir or fork.repo in services.config.repos):
        await repo_of(services.config, fork).ask("update-ref", "-d", _ref_of(fork))


def _ref_of(fork: Conversation) -> str:
    return f"refs/threadhand/forks/{fork.id}"


def record_fork(
    db: Db, fork_id: str, source: Conversation, files: ForkFiles, is_open: bool
) -> None:
    """`is_open`: all the fork's readers may read the source."""
    turn = last_turn(db, source.id)
    # The agent's session holds the whole history, so it goes only where that does.
    whole = inherit_history(db, fork_id, source, is_open)
    turn_id = turn.id if whole and turn and turn.state == "ended" else 0
    FORK.set(db, fork_id, {"of": source.id, "turn": turn_id})
    FORK_FILES.set(db, fork_id, files)
    add_fork_recap(db, fork_id)


async def copy_forked_files(services: Services, conversation: Conversation) -> None:
    """Give a fork's new worktree its source's commits, and its uncommitted work as such."""
    if not (files := FORK_FILES.get(conversation)):
        return
    async with git_access(services, conversation, writes=True) as checkout:
        await checkout.git("reset", "--quiet", "--hard", files["head"])
        await checkout.git("read-tree", "-u", "--reset", files["tree"])
        await checkout.git("reset", "--quiet")

    def copied(db: Db) -> None:
        FORK_FILES.set(db, conversation.id, None)
        if source := find_conversation(db, FORK.require(conversation)["of"]):
            db.update("conversations", conversation.id, base_commit=source.base_commit)

    await services.store.run(copied)
    await drop_forked_files(services, conversation)


def session_to_fork(db: Db, conversation: Conversation) -> str | None:
    """The source's session, while it is as it was at the fork and the fork has none."""
    fork = FORK.require(conversation)
    source, turn = find_conversation(db, fork["of"]), last_turn(db, fork["of"])
    untold = not conversation.session_id and awaits_fork_recap(db, conversation.id)
    unchanged = turn and turn.id == fork["turn"]
    usable = untold and unchanged and source and source.agent == conversation.agent
    return source.session_id if source and usable else None


def settle_fork(db: Db, conversation: Conversation, session_id: str) -> None:
    """The agent has the history itself, so it needs no recap: only word of the move."""
    db.update("conversations", conversation.id, session_id=session_id)
    moved = f"[This conversation was forked. From now on, work in {conversation.folder}.]"
    replace_fork_recap(db, conversation.id, moved)
