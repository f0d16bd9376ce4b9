"""Pinned conversations, whose agents are kept warm."""

from core.conversations.records import Conversation, patch_conversation
from core.conversations.turns import WAKE
from core.store import Db


def set_pinned(db: Db, conversation_id: str, pinned: bool) -> None:
    patch_conversation(db, conversation_id, "extras", pinned=pinned or None)
    db.signal(WAKE, conversation_id)


def is_pinned(db: Db, conversation_id: str) -> bool:
    sql = "SELECT json_extract(extras, '$.pinned') FROM conversations WHERE id = ?"
    return bool(db.value(sql, conversation_id))


def can_be_warmed(conversation: Conversation) -> bool:
    """Whether it has a session to bring back, and its files."""
    return bool(conversation.session_id) and conversation.worktree in ("ready", "off")


def pinned_ids(db: Db, most: int) -> list[str]:
    """The most recently active of those that can be warmed."""
    rows = db.all(
        "SELECT id FROM conversations WHERE json_extract(extras, '$.pinned')"
        " AND session_id IS NOT NULL AND worktree IN ('ready', 'off')"
        " ORDER BY updated_at DESC LIMIT ?",
        most,
    )
    return [row["id"] for row in rows]
