"""Which two states of a conversation's files a diff lies between."""

from dataclasses import dataclass
from typing import Literal

from core.conversations.records import Conversation
from core.conversations.services import Services
from core.conversations.turns import Turn
from core.errors import Refusal
from core.store import Db
from core.workspaces.git_access import git_access
from core.workspaces.recoveries import KEPT_DAYS, last_recovery, others_in_folder, repo_of
from core.worktrees.diffs import fork_point
from core.worktrees.git import Checkout
from core.worktrees.snapshot_store import SnapshotStore
from core.worktrees.snapshots import Snapshot, take_snapshot
from core.worktrees.watching import get_known_snapshot

Span = Literal["turn", "uncommitted", "branch"]
SPANS: dict[Span, str] = {
    "turn": "Last turn",
    "uncommitted": "Uncommitted",
    "branch": "Whole branch",
}


@dataclass(frozen=True)
class Standing:
    """Where a conversation's work stands, also after its worktree was released."""

    checkout: Checkout
    head: str | None
    """None before a repository's first commit."""
    tree: str
    fork: str | None


@dataclass(frozen=True)
class Comparison:
    checkout: Checkout
    old: str
    new: str
    label: str


def check_in_git(conversation: Conversation) -> None:
    if conversation.git_dir:
        return
    if conversation.worktree == "off" and conversation.furnished:
        raise Refusal(
            "This conversation's folder is not in git, so its changes are not recorded.",
            fix="`!files` and `!show PATH` work all the same.",
        )
    raise Refusal("This conversation has no files yet.", fix="They come with its first turn.")


def objects_of(services: Services, conversation: Conversation) -> Checkout:
    """Where to read its trees and commits."""
    released = conversation.worktree == "released"
    checkout = repo_of(services.config, conversation) if released else conversation.checkout
    return SnapshotStore(conversation.checkout).through(checkout)


async def find_standing(services: Services, conversation: Conversation) -> Standing:
    check_in_git(conversation)
    if conversation.worktree == "released":
        conversation = [conversation, *await services.store.run(others_in_folder, conversation)][-1]
    checkout = objects_of(services, conversation)
    if conversation.worktree != "released":
        async with git_access(services, conversation):
            known = get_known_snapshot(checkout.folder)
            tree = known.tree if known else await take_snapshot(checkout)
            head = await checkout.ask("rev-parse", "--verify", "--quiet", "HEAD")
    elif (saved := await services.store.run(last_recovery, conversation.folder)) and saved.ref:
        head, tree = saved.head, Snapshot.decode(saved.files).tree
    elif head := await checkout.ask("rev-parse", "--verify", f"refs/heads/{conversation.branch}"):
        tree = head
    elif saved and not saved.uncommitted and saved.head == conversation.base_commit:
        head = tree = saved.head
    else:
        raise Refusal(
            f"This conversation's branch is gone, and its files were kept for {KEPT_DAYS} days."
        )
    base = conversation.base if conversation.base != conversation.branch else None
    cut_from = conversation.base_commit
    fork = await fork_point(checkout, head, base, cut_from) if head and cut_from else None
    return Standing(objects_of(services, conversation), head, tree, fork)


async def compare(
    services: Services, conversation: Conversation, span: Span, turn_id: int | None = None
) -> Comparison:
    """For the span of a turn, the last one unless `turn_id` names another."""
    check_in_git(conversation)
    if span == "turn":
        old, new, label = await services.store.run(_ends_of_turn, conversation.id, turn_id)
        new = new or (await find_standing(services, conversation)).tree
        checkout = objects_of(services, conversation)
        if await checkout.ask("rev-parse", f"{old}^{{tree}}", f"{new}^{{tree}}") is None:
            raise Refusal(
                "That turn's checkpoints are no longer kept.",
                fix="`!diff` shows the whole branch.",
            )
        return Comparison(checkout, old, new, label)
    now = await find_standing(services, conversation)
    start = now.head if span == "uncommitted" else now.fork
    old = start or await now.checkout.git("mktree", stdin=())
    against = f" against {conversation.base}" if span == "branch" and conversation.base else ""
    return Comparison(now.checkout, old, now.tree, SPANS[span] + against)


def _ends_of_turn(db: Db, conversation_id: str, turn_id: int | None) -> tuple[str, str | None, str]:
    sql = "SELECT * FROM turns WHERE conversation_id = ? AND before_tree NOT NULL"
    row = db.one(
        f"{sql} AND id = coalesce(?, id) ORDER BY started_at DESC LIMIT 1", conversation_id, turn_id
    )
    if row is None:
        raise Refusal("No such turn has a checkpoint.", fix="`!diff` shows the whole branch.")
    turn = Turn.from_row(row)
    later = db.one(
        f"{sql} AND started_at > ? ORDER BY started_at LIMIT 1", conversation_id, turn.started_at
    )
    # A turn that a crash cut off has no tree of its own at its end.
    new = turn.after_tree or (later["before_tree"] if later else None)
    return row["before_tree"], new, "An earlier turn" if later else SPANS["turn"]
