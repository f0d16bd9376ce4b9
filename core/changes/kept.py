"""What a release has kept of a conversation's work, and how to get it without the conversation."""

import math
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

from core.changes.rescuing import describe_rescued
from core.conversations.records import Conversation
from core.delivery.cards import Block, Card, Code, Text
from core.store import Store
from core.workspaces.recoveries import KEPT_DAYS, last_recovery
from core.worktrees.git import Checkout


@dataclass(frozen=True)
class Kept:
    repo: Path
    days_left: int
    ref: str | None
    """None when no uncommitted work is kept."""
    shelf: Path | None
    branch: str | None

    @property
    def how_long(self) -> str:
        return "for 1 more day" if self.days_left == 1 else f"for {self.days_left} more days"


async def fetch_kept(store: Store, conversation: Conversation) -> Kept | None:
    """None unless its worktree is released."""
    saved = await store.run(last_recovery, conversation.folder)
    if saved is None or conversation.worktree != "released":
        return None
    repo, shelf = Checkout(Path(saved.repo_path)), saved.shelf.files
    branch = saved.on_branch or conversation.branch
    has_branch = branch and await repo.ask("rev-parse", "--verify", "-q", f"refs/heads/{branch}")
    days_left = KEPT_DAYS - (time.time() - saved.released_at) / 86_400
    return Kept(
        repo=repo.folder,
        days_left=max(1, math.ceil(days_left)),
        ref=saved.ref if saved.uncommitted else None,
        shelf=shelf if shelf.exists() else None,
        branch=branch if has_branch else None,
    )


async def fetch_kept_paths(kept: Kept) -> list[str]:
    """Of the uncommitted work. The ref is like a stash, whose second parent is the index."""
    repo, paths = Checkout(kept.repo), set[str]()
    for tree in (kept.ref, f"{kept.ref}^2") if kept.ref else ():
        paths.update(
            await repo.fields("diff-tree", "-r", "-z", "--name-only", f"{kept.ref}^", tree)
        )
    return sorted(paths)


def whereabouts(kept: Kept) -> list[str]:
    news = []
    if kept.ref:
        news.append(f"Uncommitted work is kept {kept.how_long} under `{kept.ref}`.")
    if kept.shelf:
        news.append(f"Files outside git are set aside {kept.how_long} in `{kept.shelf}`.")
    if kept.branch:
        news.append(f"Its commits stay on `{kept.branch}`.")
    return news


def deleted_card(
    conversation_id: str, by: str, news: list[str], kept: Kept | None, rescued: list[str]
) -> Card:
    """`news` is that of a release just now, if there was one."""
    news = (news or (whereabouts(kept) if kept else [])) + describe_rescued(rescued)
    blocks: list[Block] = [Text(" ".join([f"{by} deleted this conversation.", *news]))]
    if kept and (start := f"{kept.ref}^" if kept.ref else kept.branch):
        folder = shlex.quote(f"../recovered-{conversation_id}")
        steps = [
            f"cd {shlex.quote(str(kept.repo))}",
            f"git worktree add --detach {folder} {shlex.quote(start)}",
        ]
        if kept.ref:
            steps.append(f"git -C {folder} stash apply --index {shlex.quote(kept.ref)}")
        blocks.append(Text("To get the work back, in a new folder on the bot's machine:"))
        blocks.append(Code("\n".join(steps), "sh"))
    return Card(f"Deleted {conversation_id}", tuple(blocks))
