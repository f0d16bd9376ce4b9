"""Getting deleted text out of the store's files.

A deleted row stays readable in free pages, in the log and in the search index. `secure_delete`
is not enough, since it misses the copies that are left when rows move between pages.
"""

import sqlite3

from core.store.settings import Setting
from core.store.store import Db, Signal

ERASURE_DUE = Signal[None]("erasure due")

_IS_DUE = Setting[bool]("erasure_due")


def ask_for_erasure(db: Db) -> None:
    """Call it in the transaction that deletes."""
    _IS_DUE.set(db, "store", True)
    db.signal(ERASURE_DUE, None)


def is_erasure_due(db: Db) -> bool:
    return bool(_IS_DUE.get(db, "store"))


def merge_search_index(db: sqlite3.Connection) -> None:
    """Until its parts are merged, the index holds a deleted word and a mark that cancels it."""
    db.execute("INSERT INTO search (search) VALUES ('optimize')")


def erase_deleted_text(db: Db) -> None:
    """Rewrite the whole store. It stays due if a reader, such as a backup, holds on to the log."""
    merge_search_index(db)
    db.execute("VACUUM")
    is_blocked = db.value("PRAGMA wal_checkpoint(TRUNCATE)")
    if not is_blocked:
        _IS_DUE.set(db, "store", None)
