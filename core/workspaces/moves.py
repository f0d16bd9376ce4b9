"""Following a repository or `worktree_root` that was moved while the daemon was stopped.

Only the store and git's two pointers are rewritten. A row that cannot be followed is left as it
is, so putting the config back undoes everything.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from core.conversations.prompt_notes import add_memo, restart_from_recap
from core.conversations.records import Conversation
from core.conversations.services import Services
from core.processes.untrusted import UntrustedFolder
from core.processes.view import git_dir_of, shared_git_dir_of
from core.store import Db, Store
from core.workspaces.recoveries import Recovery, last_recovery
from core.worktrees.git import Checkout

log = logging.getLogger(__name__)
_COMMITS_TRIED = 200


async def follow_moves(services: Services) -> None:
    """Comes before anything uses a conversation's folder."""
    await services.store.run(_follow_root, services)
    for name, repo in services.config.repos.items():
        await _follow_worktrees(services, name, repo.path)
        await _follow_main_checkout(services, name, repo.path)
        await _follow_recoveries(services.store, name, repo.path)


def _follow_root(db: Db, services: Services) -> None:
    root = services.config.worktree_root
    inside = f"{root}/"
    for conversation in _select(db, "worktree != 'off' AND instr(folder, ?) != 1", inside):
        old = conversation.folder
        new = root / old.parent.name / old.name
        if not old.exists() and (new.exists() or not old.parent.exists()):
            _move_folder(db, services, conversation, replace(conversation, folder=new))
    for row in db.all("SELECT * FROM recoveries WHERE instr(shelf_files, ?) != 1", inside):
        old = Path(row["shelf_files"])
        new = root.joinpath(*old.parts[-3:])
        if not old.exists() and new.exists():
            db.update("recoveries", row["id"], shelf_files=str(new))


async def _follow_worktrees(services: Services, name: str, path: Path) -> None:
    store, shared = services.store, shared_git_dir_of(path)
    where = "repo = ? AND worktree != 'off' AND instr(git_dir, ?) != 1"
    by_old_place: defaultdict[Path, list[Conversation]] = defaultdict(list)
    for conversation in await store.run(_select, where, name, f"{shared}/worktrees/"):
        assert conversation.git_dir
        by_old_place[conversation.git_dir.parents[1]].append(conversation)
    for old, conversations in by_old_place.items():
        if await _has_history_of(path, conversations):
            behind = await _list_refs(old) - await _list_refs(shared)
            await store.run(_move_to, shared, conversations, {ref for ref, _ in behind})
        else:
            log.warning("`repos.%s.path` is another repository than the one at %s was", name, old)


def _move_to(db: Db, shared: Path, conversations: list[Conversation], behind: set[str]) -> None:
    """`behind` are refs that only the old place has right, as when the new one is a clone."""
    for conversation in conversations:
        assert conversation.git_dir
        git_dir = shared / "worktrees" / conversation.git_dir.name
        saved = last_recovery(db, conversation.folder)
        if behind & {f"refs/heads/{conversation.branch}", saved and saved.ref}:
            continue
        if git_dir.exists() or conversation.worktree != "ready" or not conversation.folder.exists():
            _record(db, replace(conversation, git_dir=git_dir))


async def _follow_main_checkout(services: Services, name: str, path: Path) -> None:
    store = services.store
    where = "repo = ? AND worktree = 'off' AND folder != ?"
    conversations = await store.run(_select, where, name, str(path))
    in_git = [each for each in conversations if each.base_commit]
    is_same = await _has_history_of(path, in_git)

    def move(db: Db) -> None:
        for each in conversations:
            if is_same if each.base_commit else not each.folder.exists():
                git_dir = git_dir_of(path) if each.git_dir else None
                _move_folder(db, services, each, replace(each, folder=path, git_dir=git_dir))

    await store.run(move)


async def _follow_recoveries(store: Store, name: str, path: Path) -> None:
    """Also those of deleted conversations, which must still expire."""
    sql = "SELECT * FROM recoveries WHERE ref NOT NULL AND repo_path != ? AND instr(shelf_files, ?)"
    rows = await store.run(Db.all, sql, str(path), f"/{name}/.released/")
    shared = shared_git_dir_of(path)
    refs = {ref for ref, _ in await _list_refs(shared)} if rows else set()

    def move(db: Db) -> None:
        for saved in (Recovery(**row) for row in rows if row["ref"] in refs):
            git_dir = shared.joinpath(*saved.shelf.git_dir.parts[-2:])
            db.update("recoveries", saved.id, repo_path=str(path), shelf_git_dir=str(git_dir))

    await store.run(move)


def _select(db: Db, where: str, *values: str) -> list[Conversation]:
    sql = f"SELECT * FROM conversation_rows WHERE {where} ORDER BY created_at DESC"
    return [Conversation.from_row(row) for row in db.all(sql, *values)]


async def _has_history_of(path: Path, conversations: Iterable[Conversation]) -> bool:
    commits = list(dict.fromkeys(each.base_commit for each in conversations if each.base_commit))
    found = ("rev-list", "--ignore-missing", "--no-walk", *commits[:_COMMITS_TRIED], "--")
    return bool(commits and await Checkout(path).ask(*found))


async def _list_refs(git_dir: Path) -> set[tuple[str, str]]:
    """Each with its commit. A repository that is gone has none."""
    listing = ("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/threadhand")
    lines = (await Checkout(git_dir, git_dir).ask(*listing) or "").splitlines()
    return {(ref, commit) for ref, _, commit in (line.partition(" ") for line in lines)}


def _record(db: Db, new: Conversation) -> None:
    if new.worktree == "ready" and new.git_dir and new.git_dir.is_dir() and new.folder.is_dir():
        # As `git worktree repair` does, which would trust the folder's own `.git` file.
        UntrustedFolder(new.folder).write(".git", os.fsencode(f"gitdir: {new.git_dir}\n"))
        UntrustedFolder(new.git_dir).write("gitdir", os.fsencode(f"{new.folder / '.git'}\n"))
    git_dir = new.git_dir and str(new.git_dir)
    db.update("conversations", new.id, folder=str(new.folder), git_dir=git_dir)


def _move_folder(db: Db, services: Services, old: Conversation, new: Conversation) -> None:
    _record(db, new)
    db.change("UPDATE recoveries SET folder = ? WHERE folder = ?", str(new.folder), str(old.folder))
    if new.session_id:
        # An agent that has no profile is left to try. If it fails, the thread is offered a recap.
        profile = services.catalog.profile_of(new.agent)
        if profile.state and not profile.reloads_elsewhere:
            restart_from_recap(db, new.id)
        add_memo(db, new.id, f"[Your folder has moved from {old.folder} to {new.folder}.]")
