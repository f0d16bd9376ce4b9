"""Threads whose conversation was deleted, so that a reply there is not taken for a new task."""

from core.delivery.places import Place
from core.delivery.threads import threads_of, unbind_thread
from core.store import Db

WAS_DELETED = "This conversation was deleted."


def mark_threads_deleted(db: Db, conversation_id: str) -> None:
    """Where there are no threads, the next message is a new task as usual."""
    for place in threads_of(db, conversation_id):
        unbind_thread(db, place)
        if place.thread:
            db.change("INSERT OR IGNORE INTO deleted_threads VALUES (?)", place.key)


def is_deleted_thread(db: Db, place: Place) -> bool:
    """Whether the thread's conversation was deleted, and no other has taken its place."""
    sql = (
        "SELECT 1 FROM deleted_threads WHERE place = ?1"
        " AND NOT EXISTS (SELECT 1 FROM threads WHERE place = ?1 AND conversation_id NOT NULL)"
    )
    return bool(db.value(sql, place.key))


def forget_deleted_thread(db: Db, place: Place) -> None:
    db.change("DELETE FROM deleted_threads WHERE place = ?", place.key)
