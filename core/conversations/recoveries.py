"""What released worktrees held: keeping it, bringing it back, and letting it expire."""

import asyncio
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from core.config import Config
from core.conversations.memos import add_memo
from core.conversations.records import Conversation, get_conversation, update_conversation
from core.conversations.services import Services
from core.delivery.notices import note_card, tell_conversation
from core.store import Db, Store
from core.worktrees.base import fetch_base
from core.worktrees.git import Checkout
from core.worktrees.release import put_back, remake_worktree
from core.worktrees.snapshots import Snapshot

KEPT_DAYS = 30
_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()
_restoring: set[asyncio.Task[None]] = set()


@dataclass(frozen=True)
class Recovery:
    id: int
    folder: str
    repo_path: str
    ref: str | None
    on_branch: str | None
    head: str
    files: str
    uncommitted: int
    released_at: float


def worktree_lock(folder: Path) -> asyncio.Lock:
    """Held while a worktree is released or restored. Take it before `git_access`."""
    return _locks.setdefault(folder, asyncio.Lock())


def repo_of(config: Config, conversation: Conversation) -> Checkout:
    """Also for a worktree whose repository has left the config."""
    if conversation.repo not in config.repos and conversation.git_dir:
        return Checkout(conversation.git_dir.parents[1])
    return Checkout(conversation.repo_config(config).path)


def checkpoints_ref(conversation_id: str) -> str:
    return f"refs/threadhand/checkpoints/{conversation_id}"


def last_recovery(db: Db, folder: Path) -> Recovery | None:
    row = db.one("SELECT * FROM recoveries WHERE folder = ? ORDER BY id DESC LIMIT 1", str(folder))
    return Recovery(**row) if row else None


def others_in_folder(db: Db, conversation: Conversation) -> list[Conversation]:
    """Those that hold the same folder now."""
    rows = db.all(
        "SELECT * FROM conversation_rows WHERE folder = ? AND id != ? AND worktree != 'released'",
        *(str(conversation.folder), conversation.id),
    )
    return [Conversation.from_row(row) for row in rows]


async def restore_worktree(services: Services, conversation: Conversation) -> None:
    """Git cannot be stopped halfway, so this outlives a Stop."""
    task = asyncio.create_task(_restore(services, conversation))
    _restoring.add(task)
    task.add_done_callback(_restoring.discard)
    await asyncio.shield(task)


async def _restore(services: Services, conversation: Conversation) -> None:
    store = services.store
    async with worktree_lock(conversation.folder):
        conversation = await store.run(get_conversation, conversation.id)
        if conversation.worktree != "released":
            return
        if others := await store.run(others_in_folder, conversation):
            shared = {"git_dir": str(others[0].git_dir), "furnished": others[0].furnished}
            await store.run(_mark_restored, conversation.id, "", shared)
            return
        await store.run(update_conversation, conversation.id, activity="Restoring the worktree")
        checkout, news = await _remake(services, conversation)
        fresh = {"git_dir": str(checkout.git_dir), "furnished": False}
        await store.run(_mark_restored, conversation.id, news, fresh)


async def _remake(services: Services, conversation: Conversation) -> tuple[Checkout, str]:
    """The worktree, and what people should know of it."""
    settings = conversation.repo_config(services.config)
    repo, folder = Checkout(settings.path), conversation.folder
    saved = await services.store.run(last_recovery, folder)
    if saved and saved.ref and await repo.ask("rev-parse", "--verify", "--quiet", saved.ref):
        checkout = await remake_worktree(repo, folder, saved.on_branch, saved.head)
        if await put_back(checkout, saved.ref, Snapshot.decode(saved.files)):
            return checkout, "The worktree is restored."
        return checkout, (
            "The worktree is restored without its uncommitted work, which conflicts with commits"
            f" that the branch has got since. `git stash apply {saved.ref}` brings that in."
        )
    patience = services.config.limits.fetch_seconds
    base = await fetch_base(repo, conversation.base or settings.base, patience)
    branch = (saved and saved.on_branch) or conversation.branch
    news = "The worktree is restored."
    if saved and saved.uncommitted:
        news += f" Its uncommitted work is gone: that is kept for {KEPT_DAYS} days."
    return await remake_worktree(repo, folder, branch, base.commit), news


def _mark_restored(db: Db, conversation_id: str, news: str, columns: Mapping[str, object]) -> None:
    db.update("conversations", conversation_id, **columns)
    update_conversation(db, conversation_id, worktree="ready", activity="")
    if news:
        db.change(
            "UPDATE recoveries SET folder = ''"
            " WHERE folder = (SELECT folder FROM conversations WHERE id = ?)",
            conversation_id,
        )
        tell_conversation(db, conversation_id, note_card(news))
        memo = f"[Your worktree was released, which deleted its ignored files. {news}]"
        add_memo(db, conversation_id, memo)


async def expire_recoveries(store: Store, now: float) -> None:
    sql = "SELECT * FROM recoveries WHERE ref IS NOT NULL AND released_at < ?"
    for row in await store.run(Db.all, sql, now - KEPT_DAYS * 86_400):
        untouched = await store.run(_released_ever_since, Recovery(**row))
        for ref in (row["ref"], *map(checkpoints_ref, untouched)):
            await Checkout(Path(row["repo_path"])).ask("update-ref", "-d", ref)
        await store.run(Db.update, "recoveries", row["id"], ref=None, files="")
    await store.run(
        Db.change,
        "DELETE FROM recoveries WHERE ref IS NULL"
        " AND folder NOT IN (SELECT folder FROM conversations)",
    )


def _released_ever_since(db: Db, recovery: Recovery) -> list[str]:
    rows = db.all(
        "SELECT id FROM conversations WHERE folder = ? AND worktree = 'released'"
        " AND updated_at < ?",
        *(recovery.folder, recovery.released_at),
    )
    return [row["id"] for row in rows]
