"""Pinned conversations, whose agents are kept warm."""

from typing import Literal

from core.conversations.records import Conversation, Extra
from core.conversations.turns import WAKE
from core.store import Db

Standing = Literal["spare", "ordinary", "pinned"]

PINNED = Extra[bool]("pinned")


def set_pinned(db: Db, conversation_id: str, pinned: bool) -> None:
    PINNED.set(db, conversation_id, pinned or None)
    db.signal(WAKE, conversation_id)


def standing_of(db: Db, conversation_id: str) -> Standing:
    if db.value("SELECT state FROM conversations WHERE id = ?", conversation_id) == "spare":
        return "spare"
    sql = f"SELECT {PINNED.sql} FROM conversations WHERE id = ?"
    return "pinned" if db.value(sql, conversation_id) else "ordinary"


def can_be_warmed(conversation: Conversation) -> bool:
    """Whether it has a session to bring back, and its files."""
    return bool(conversation.session_id) and conversation.worktree in ("ready", "off")


def pinned_ids(db: Db, most: int) -> list[str]:
    """The most recently active of those that can be warmed."""
    rows = db.all(
        f"SELECT id FROM conversations WHERE {PINNED.sql}"
        " AND session_id IS NOT NULL AND worktree IN ('ready', 'off')"
        " ORDER BY updated_at DESC LIMIT ?",
        most,
    )
    return [row["id"] for row in rows]
