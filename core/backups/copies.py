"""What a backup and a restore ask of SQLite. Each function opens the file for itself."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from core.backups.restoring import forget_what_may_have_happened
from core.errors import Refusal
from core.store.erasing import merge_search_index
from core.store.store import connect


def copy_store(store: Path, draft: Path) -> None:
    """It may be in use. A scratch file is left beside `draft`."""
    raw = draft.with_name("raw")
    with closing(sqlite3.connect(store, timeout=30)) as db:
        db.execute("VACUUM INTO ?", (str(raw),))
    # The first copy's search index may still hold words that were deleted.
    with closing(sqlite3.connect(raw, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        merge_search_index(db)
        db.execute("VACUUM INTO ?", (str(draft),))


def prepare_to_run(draft: Path, now: float) -> None:
    """Upgrade a backup's copy, and take out what may have been done since it was made."""
    with closing(connect(draft)) as db, db:
        db.execute("BEGIN")
        forget_what_may_have_happened(db, now)


def fold_log_in(store: Path) -> None:
    """SQLite would apply the old store's log to the new store."""
    if store.exists():
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(store)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for suffix in ("-wal", "-shm", "-journal"):
        store.with_name(store.name + suffix).unlink(missing_ok=True)


def check_whole(draft: Path, backup: Path) -> None:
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
