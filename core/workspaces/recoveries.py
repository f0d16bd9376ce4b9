"""What released worktrees held: keeping it, bringing it back, and letting it expire."""

import asyncio
import secrets
import time
import weakref
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from core.config import Config
from core.conversations.prompt_notes import add_memo
from core.conversations.records import Conversation, get_conversation, update_conversation
from core.conversations.services import Services
from core.delivery.notices import note_card, tell_conversation
from core.errors import Refusal
from core.store import Db, Store
from core.workspaces.remake import (
    RESTORED,
    describe_lost_folder,
    find_later_release,
    has_commit,
    offer_released_work,
    remake_from_branch,
)
from core.workspaces.repositories import is_in_configured_repository
from core.worktrees.git import Checkout
from core.worktrees.release import Contents, put_back, remake_worktree, save_contents
from core.worktrees.shelving import SetAside, delete_folder, shelve, unshelve
from core.worktrees.snapshot_store import SnapshotStore
from core.worktrees.snapshots import Snapshot

KEPT_DAYS = 30
_CONFLICT = (
    "It is without its uncommitted work, which conflicts with the branch's newer commits."
    " `git stash apply {ref}` brings that in."
)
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
    shelf_files: str
    shelf_git_dir: str
    released_at: float
    set_aside: int

    @property
    def shelf(self) -> SetAside:
        return SetAside(Path(self.shelf_files), Path(self.shelf_git_dir))


def worktree_lock(folder: Path) -> asyncio.Lock:
    """Held while a worktree is released or restored. Take it before `git_access`."""
    return _locks.setdefault(folder, asyncio.Lock())


def repo_of(config: Config, conversation: Conversation) -> Checkout:
    """Also for a worktree whose repository the config no longer names."""
    if conversation.git_dir and not is_in_configured_repository(config, conversation):
        is_main = conversation.worktree == "off"
        return Checkout(conversation.folder if is_main else conversation.git_dir.parents[1])
    return Checkout(conversation.repo_config(config).path)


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


async def save_recovery(
    services: Services, conversation: Conversation, contents: Contents, name: str
) -> Recovery:
    repo, ref = repo_of(services.config, conversation), f"refs/threadhand/recovery/{name}"
    shelf = SetAside.beside(conversation.checkout, name)
    await save_contents(conversation.checkout, contents, ref)
    saved = Recovery(
        id=0,
        folder=str(conversation.folder),
        repo_path=str(repo.folder),
        ref=ref,
        on_branch=contents.on_branch,
        head=contents.head,
        files=contents.files.encode(),
        uncommitted=len(contents.uncommitted),
        shelf_files=str(shelf.files),
        shelf_git_dir=str(shelf.git_dir),
        released_at=time.time(),
        set_aside=len(contents.ignored) + len(contents.unrecorded),
    )
    await services.store.run(Db.insert, "recoveries", **asdict(saved) | {"id": None})
    return saved


async def settle_interrupted_release(services: Services, conversation: Conversation) -> None:
    """One that had not yet moved the folder is called off. Any other is finished."""
    saved = await services.store.run(last_recovery, conversation.folder)
    if (conversation.folder / ".git").exists():
        state, news = "ready", "The release was cut short, so the worktree is as it was."
    else:
        state, news = "released", "The worktree was released. A message restores it."
        if saved:
            await shelve(Checkout(Path(saved.repo_path)), conversation.checkout, saved.shelf)

    def settle(db: Db) -> None:
        update_conversation(db, conversation.id, worktree=state, releasing=False, activity="")
        tell_conversation(db, conversation.id, note_card(news))

    await services.store.run(settle)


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
            await store.run(_mark_restored, conversation.id, "", shared, False)
            return
        await store.run(update_conversation, conversation.id, activity="Restoring the worktree")
        found = await _clear_the_way(services, conversation)
        try:
            checkout, news, is_work_back = await _remake(services, conversation)
        except Refusal:
            await store.run(update_conversation, conversation.id, activity="")
            raise
        fresh = {"git_dir": str(checkout.git_dir), "furnished": False}
        await store.run(_mark_restored, conversation.id, news + found, fresh, is_work_back)


async def _clear_the_way(services: Services, conversation: Conversation) -> str:
    """Someone may have saved a file there since, or a crash cut an earlier restore short."""
    checkout = conversation.checkout
    if not checkout.folder.exists():
        return ""
    moved = checkout.folder.with_name(f"{checkout.folder.name}-found-{secrets.token_hex(3)}")
    shelf = replace(SetAside.beside(checkout, moved.name), files=moved)
    await shelve(repo_of(services.config, conversation), checkout, shelf)
    return f" What was found in its place is now in `{moved}`."


async def _remake(services: Services, conversation: Conversation) -> tuple[Checkout, str, bool]:
    """The worktree, what people should know of it, and whether its uncommitted work is back."""
    repo, folder = Checkout(conversation.repo_config(services.config).path), conversation.folder
    saved = await services.store.run(last_recovery, folder)
    if saved is None or await find_later_release(services, conversation, repo, saved.released_at):
        checkout, source = await remake_from_branch(services, conversation, conversation.branch)
        return checkout, await describe_lost_folder(services, conversation, checkout, source), False
    has_conflict = False
    if saved.ref and await repo.ask("rev-parse", "--verify", "--quiet", saved.ref):
        checkout = await remake_worktree(repo, folder, saved.on_branch, saved.head)
        source, lacks = saved.on_branch or saved.head[:10], []
        if has_conflict := not await put_back(checkout, saved.ref, Snapshot.decode(saved.files)):
            lacks.append(_CONFLICT.format(ref=saved.ref))
    else:
        branch = saved.on_branch or conversation.branch
        checkout, source = await remake_from_branch(services, conversation, branch, saved.head)
        lacks = await _describe_losses(saved, checkout, source)
    is_work_back = not lacks
    is_as_it_was = await checkout.git("rev-parse", "HEAD") == saved.head
    if saved.set_aside and not saved.shelf.files.exists():
        lacks.append(f"The files that were set aside are gone: {_why_gone(saved)}")
    elif not await unshelve(saved.shelf, checkout, overwrite=is_as_it_was):
        lacks.append(f"Files whose names are now taken stay in `{saved.shelf_files}`.")
    if has_conflict:
        await offer_released_work(conversation, checkout, str(saved.ref))
    lead = f"The worktree was made again from `{source}`." if lacks else RESTORED
    return checkout, " ".join([lead, *lacks]), is_work_back


async def _describe_losses(saved: Recovery, checkout: Checkout, source: str) -> list[str]:
    """For a recovery whose ref has expired, or is not in this repository."""
    losses = []
    if source != saved.on_branch and not await has_commit(checkout, "HEAD", saved.head):
        losses.append(
            f"Its last commit, `{saved.head[:10]}`, is not in that. Unless it was merged, its work"
            " is missing."
        )
    if saved.uncommitted:
        losses.append(f"Its uncommitted work is gone: {_why_gone(saved)}")
    return losses


def _why_gone(saved: Recovery) -> str:
    return "nothing was found here." if saved.ref else f"the {KEPT_DAYS} days are over."


def _mark_restored(
    db: Db, conversation_id: str, news: str, columns: Mapping[str, object], is_work_back: bool
) -> None:
    db.update("conversations", conversation_id, **columns)
    update_conversation(db, conversation_id, worktree="ready", releasing=False, activity="")
    if news:
        db.change(
            "UPDATE recoveries SET folder = '', uncommitted = iif(?, 0, uncommitted)"
            " WHERE folder = (SELECT folder FROM conversations WHERE id = ?)",
            is_work_back,
            conversation_id,
        )
        tell_conversation(db, conversation_id, note_card(news))
        memo = f"[Your worktree was released, which deleted caches such as `node_modules`. {news}]"
        add_memo(db, conversation_id, memo)


async def drop_recovery(store: Store, saved: Recovery) -> None:
    """For good. Hold `worktree_lock`."""
    assert saved.ref
    is_unused = await store.run(_is_unused_since, saved)
    for folder in (saved.shelf.files, saved.shelf.git_dir):
        await asyncio.to_thread(delete_folder, folder)
    await Checkout(Path(saved.repo_path)).ask("update-ref", "-d", saved.ref)
    if is_unused:
        worktree = Path(saved.folder)
        git_dir = saved.shelf.git_dir.parents[1] / "worktrees" / worktree.name
        await SnapshotStore(Checkout(worktree, git_dir)).drop()
    await store.run(
        Db.change, "UPDATE recoveries SET ref = NULL, files = '' WHERE ref = ?", saved.ref
    )


def _is_unused_since(db: Db, recovery: Recovery) -> bool:
    """Whether each of that folder's conversations has stayed released, or is deleted."""
    sql = (
        "SELECT 1 FROM conversations WHERE folder = ?"
        " AND (worktree != 'released' OR updated_at >= ?)"
    )
    return bool(recovery.folder) and not db.value(sql, recovery.folder, recovery.released_at)
