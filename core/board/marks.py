"""What each person has seen."""

from core.store import Db, Signal
from core.store.settings import Setting

BOARD_CHANGED = Signal[str]("board changed")
"""Signalled with the id of a person whose own marks, groups or choices have changed."""

MARK = """(
    SELECT CASE WHEN unread THEN 'unread'
        WHEN c.state IN ('completed', 'failed', 'cancelled') AND c.updated_at > max(
            coalesce(seen_at, 0),
            (SELECT total(value) FROM settings WHERE scope = :person AND name = 'read_all')
        ) THEN 'new' ELSE '' END
    FROM (SELECT 1) LEFT JOIN board_marks ON person = :person AND conversation_id = c.id
)"""
"""SQL for how the conversation `c` is marked for `:person`: 'new', 'unread' or ''."""

_READ_ALL = Setting[float]("read_all")


def mark_read(db: Db, person_id: str, conversation_id: str, now: float) -> None:
    _mark(db, person_id, conversation_id, now, unread=False)


def mark_unread(db: Db, person_id: str, conversation_id: str, now: float) -> None:
    _mark(db, person_id, conversation_id, now, unread=True)


def mark_all_read(db: Db, person_id: str, now: float) -> None:
    db.change("DELETE FROM board_marks WHERE person = ?", person_id)
    _READ_ALL.set(db, person_id, now)
    db.signal(BOARD_CHANGED, person_id)


def _mark(db: Db, person_id: str, conversation_id: str, now: float, *, unread: bool) -> None:
    db.change(
        "REPLACE INTO board_marks SELECT ?, id, ?, ? FROM conversations WHERE id = ?",
        *(person_id, now, unread, conversation_id),
    )
    db.signal(BOARD_CHANGED, person_id)
