"""Copying the store while the daemon runs, and putting a copy back."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bot.daemon import only_daemon
from core.conversations.stopping import conversations_with_work, stop_conversation
from core.conversations.turns import drop_queued_turn, queued_turns
from core.errors import Refusal
from core.store import Db
from core.store.store import connect


def make_backup(data_dir: Path, target: Path) -> None:
    store = data_dir / "threadhand.db"
    if not store.exists():
        raise Refusal(f"There is no store in {data_dir} yet.", fix="Check `--config`.")
    if target.exists():
        raise Refusal(f"{target} exists already.", fix="Name a new file, or a folder.")
    with _draft_beside(target) as draft, closing(sqlite3.connect(store, timeout=30)) as db:
        db.execute("VACUUM INTO ?", (str(draft),))
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)


def restore_backup(data_dir: Path, backup: Path) -> Path | None:
    """Returns the folder in which the store that it replaced is kept."""
    store = data_dir / "threadhand.db"
    with only_daemon(data_dir), _draft_beside(store) as draft:
        shutil.copyfile(backup, draft)
        _check(draft, backup)
        with closing(connect(draft)) as db, db:
            db.execute("BEGIN")
            _forget_what_may_have_happened(db, time.time())
        kept = None
        for part in list(data_dir.glob("threadhand.db*")):
            kept = kept or Path(tempfile.mkdtemp(prefix="replaced-", dir=data_dir))
            part.replace(kept / part.name)
        draft.replace(store)
    return kept


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    """An empty file that only its owner can read."""
    try:
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.touch(mode=0o600)
            yield draft
    except (OSError, sqlite3.Error) as error:
        why = getattr(error, "strerror", None) or error
        raise Refusal(
            f"{target} was not written: {why}.", fix="Check the paths and the free space."
        ) from None


def _check(draft: Path, backup: Path) -> None:
    with closing(sqlite3.connect(draft)) as db:
        try:
            (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
            db.execute("SELECT count(*) FROM conversations, showings WHERE 0")
        except sqlite3.DatabaseError as error:
            verdict = str(error)
    if verdict != "ok":
        raise Refusal(
            f"{backup} is not a whole Threadhand backup ({verdict}), so nothing was changed.",
            fix="Choose another.",
        )


def _forget_what_may_have_happened(db: Db, now: float) -> None:
    """Work that was waiting at the backup may have been done since, and must not be done twice."""
    asking = (row[0] for row in db.all("SELECT conversation_id FROM requests WHERE state = 'open'"))
    for conversation_id in {*conversations_with_work(db), *asking}:
        stop_conversation(db, conversation_id, "a restore from a backup", now)
        for turn in queued_turns(db, conversation_id):
            drop_queued_turn(db, turn.id)
    db.change("UPDATE intake SET message = NULL WHERE message IS NOT NULL")
    db.change("DELETE FROM settings WHERE name = 'heard_at'")  # Or chat would be read again.
    db.change("DELETE FROM grants")
    db.change("DELETE FROM console_tokens")
    # These folders would be cleared as the bot's own, but someone may have worked in them since.
    for row in db.all("SELECT id, state, worktree, folder FROM conversations"):
        if row["state"] == "spare" or (
            row["worktree"] == "planned" and Path(row["folder"]).exists()
        ):
            db.change("DELETE FROM threads WHERE conversation_id = ?", row["id"])
            db.change("DELETE FROM conversations WHERE id = ?", row["id"])
    # A button in chat from after the backup must not come to mean a new request with its id, so
    # ids go on from the clock.
    for (name,) in db.all("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"):
        used = db.value("SELECT seq FROM sqlite_sequence WHERE name = ?", name) or 0
        db.change("DELETE FROM sqlite_sequence WHERE name = ?", name)
        db.insert("sqlite_sequence", name=name, seq=max(used + 1_000_000, int(now)))
