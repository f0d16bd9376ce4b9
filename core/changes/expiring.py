"""Letting what a release kept expire, a week after its thread was told what will go."""

import asyncio
import filecmp
import logging
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from core.access.people import accounts_of
from core.changes.forgetting import ATTACHMENTS
from core.config import Config
from core.conversations.records import Conversation
from core.conversations.services import Services
from core.conversations.shared_extras import SCHEDULED
from core.delivery.cards import Block, Button, Card, Code, Note, Text, act
from core.delivery.notices import tell_conversation
from core.errors import Refusal
from core.store import Db, Store
from core.store.ages import age_cutoff
from core.workspaces.recoveries import (
    KEPT_DAYS,
    Recovery,
    drop_recovery,
    last_recovery,
    worktree_lock,
)
from core.worktrees.git import printable

log = logging.getLogger(__name__)
WARNING_DAYS = 7
_DAY = 86_400
_MOST_LISTED = 200


async def expire_recoveries(services: Services, now: float) -> None:
    store = services.store
    for ref in await store.run(_refs_older_than, KEPT_DAYS - WARNING_DAYS, now):
        saved = await store.run(_get_recovery, ref)
        assert saved
        try:
            async with worktree_lock(Path(saved.folder)):
                await _attend(services, ref, now)
        except (Refusal, OSError) as error:
            log.warning("%s has not expired yet: %s", ref, error)
    await store.run(_forget_expired)


async def _attend(services: Services, ref: str, now: float) -> None:
    store = services.store
    saved = await store.run(_get_recovery, ref)  # A restore may have held the lock.
    assert saved
    warned_at = await store.run(
        Db.value, "SELECT warned_at FROM expiry_warnings WHERE ref = ?", ref
    )
    is_old = saved.released_at < await store.run(age_cutoff, KEPT_DAYS * _DAY, now)
    # Only a person releases uncommitted work, and they have confirmed a list that gave its term.
    is_agreed = bool(saved.uncommitted and saved.folder)
    if warned_at is not None:
        if is_old and warned_at < await store.run(age_cutoff, WARNING_DAYS * _DAY, now):
            await drop_recovery(store, saved)
    elif is_old and is_agreed:
        await drop_recovery(store, saved)
    else:
        files = await asyncio.to_thread(lambda: list(islice(_only_copies(saved), _MOST_LISTED + 1)))
        if not await store.run(_warn, services.config, saved, files, now) and is_old:
            await drop_recovery(store, saved)


async def expire_if_empty(store: Store, conversation: Conversation) -> None:
    """For a scheduled run: 30 days of indexes and checkpoints add up, and hold no work."""
    async with worktree_lock(conversation.folder):
        saved = await store.run(last_recovery, conversation.folder)
        sql = "SELECT 1 FROM turns WHERE conversation_id = ? AND changes != '[]'"
        has_undo = await store.run(Db.value, sql, conversation.id)
        if saved and saved.ref and not (saved.uncommitted or saved.set_aside or has_undo):
            await drop_recovery(store, saved)


def _refs_older_than(db: Db, days: float, now: float) -> list[str]:
    sql = "SELECT ref FROM recoveries WHERE ref NOT NULL GROUP BY ref HAVING max(released_at) < ?"
    return [row["ref"] for row in db.all(sql, age_cutoff(db, days * _DAY, now))]


def _get_recovery(db: Db, ref: str) -> Recovery | None:
    """A release saves again if the files changed meanwhile, so a ref can have several rows."""
    row = db.one("SELECT * FROM recoveries WHERE ref = ? ORDER BY id DESC LIMIT 1", ref)
    return Recovery(**row) if row else None


def _only_copies(saved: Recovery) -> Iterator[str]:
    """What is on the shelf, but for attachments and for files that the main checkout has too."""
    shelf, unreadable = saved.shelf.files, list[OSError]()
    for parent, folders, files in os.walk(shelf, onerror=unreadable.append):
        here = Path(parent).relative_to(shelf)
        folders[:] = sorted(name for name in folders if here / name != ATTACHMENTS)
        if ".git" in folders or (".git" in files and here.parts):
            folders.clear()
            yield f"{here}/"
            continue
        for name in sorted(files):
            if not _is_same(Path(parent, name), saved.repo_path / here / name):
                yield str(here / name)
    for error in unreadable:
        if not isinstance(error, FileNotFoundError):
            yield f"{Path(error.filename).relative_to(shelf)}/"


def _is_same(file: Path, original: Path) -> bool:
    try:
        return not file.is_symlink() and filecmp.cmp(file, original, shallow=False)
    except OSError:
        return False


def _warn(db: Db, config: Config, saved: Recovery, files: list[str], now: float) -> bool:
    """False if no work would go, or its conversation was deleted, which gave the term."""
    holders = holders_of(db, saved) if files or saved.uncommitted else []
    for conversation in holders:
        tell_conversation(db, conversation.id, _warning_card(config, conversation, saved, files))
    if holders:
        db.insert("expiry_warnings", ref=saved.ref, warned_at=now)
    return bool(holders)


def holders_of(db: Db, saved: Recovery) -> list[Conversation]:
    """The conversation that was released, and those that shared its folder."""
    released = saved.shelf.files.name.partition("-")[0]
    sql = "SELECT * FROM listed_conversations WHERE id = ? OR folder = ?"
    return [Conversation.from_row(row) for row in db.all(sql, released, saved.folder)]


def _warning_card(
    config: Config, conversation: Conversation, saved: Recovery, files: list[str]
) -> Card:
    blocks: list[Block] = []
    if saved.uncommitted:
        blocks.append(Text(f"Its uncommitted work, under `{saved.ref}`."))
    if files:
        listed = [*map(printable, files[:_MOST_LISTED]), *(["…"] if files[_MOST_LISTED:] else [])]
        blocks.append(Text(f"Files that git does not hold, in `{saved.shelf_files}`:"))
        blocks.append(Code("\n".join(listed), overflow_name="expiring.txt"))
    if saved.folder:
        blocks.append(Note("A message here restores the worktree with all of it."))
    keep = Button(f"Keep {KEPT_DAYS} more days", act("keep_released", conversation.id, saved.id))
    is_unattended = SCHEDULED.is_set(conversation)
    return Card(
        f"What was kept of the released worktree is deleted in {WARNING_DAYS} days",
        tuple(blocks),
        (keep,),
        tone="attention",
        notify=() if is_unattended else tuple(accounts_of(config, conversation.owner)),
    )


def keep_longer(db: Db, conversation_id: str, recovery_id: str, now: float) -> None:
    row = db.one("SELECT * FROM recoveries WHERE id = ? AND ref NOT NULL", recovery_id)
    if not row or conversation_id not in (each.id for each in holders_of(db, Recovery(**row))):
        raise Refusal("That work has been deleted already.")
    db.change("UPDATE recoveries SET released_at = ? WHERE ref = ?", now, row["ref"])
    db.change("DELETE FROM expiry_warnings WHERE ref = ?", row["ref"])


def _forget_expired(db: Db) -> None:
    db.change(
        "DELETE FROM recoveries WHERE ref IS NULL"
        " AND folder NOT IN (SELECT folder FROM conversations)"
    )
    live = "SELECT ref FROM recoveries WHERE ref NOT NULL"
    db.change(f"DELETE FROM expiry_warnings WHERE ref NOT IN ({live})")
