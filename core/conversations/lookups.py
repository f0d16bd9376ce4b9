"""Finding and counting conversations and their turns. Nothing here asks who may see them."""

import json
from collections.abc import Iterable
from pathlib import Path

from core.conversations.records import Conversation
from core.store import Db


def recent_conversations(db: Db, audiences: Iterable[str], most: int) -> list[Conversation]:
    """Those of these audiences that are not archived, latest first."""
    rows = db.all(
        "SELECT * FROM listed_conversations WHERE NOT archived"
        " AND +audience IN (SELECT value FROM json_each(?)) ORDER BY updated_at DESC LIMIT ?",
        json.dumps([*audiences]),
        most,
    )
    return [Conversation.from_row(row) for row in rows]


def latest_in_folder(db: Db, folder: Path | str, most: int) -> list[Conversation]:
    sql = "SELECT * FROM listed_conversations WHERE folder = ? ORDER BY updated_at DESC LIMIT ?"
    return [Conversation.from_row(row) for row in db.all(sql, str(folder), most)]


def with_worktree_on(db: Db, branch: str) -> list[Conversation]:
    """In any repository, and also if the worktree is only planned or has been released."""
    sql = "SELECT * FROM listed_conversations WHERE branch = ? AND worktree != 'off'"
    return [Conversation.from_row(row) for row in db.all(sql, branch)]


def ids_started_since(db: Db, owner: str, since: float) -> list[str]:
    sql = "SELECT id FROM conversations WHERE owner = ? AND created_at >= ?"
    return [row["id"] for row in db.all(sql, owner, since)]


def count_with_agent(db: Db, agent: str) -> int:
    sql = "SELECT count(*) FROM conversations WHERE agent = ? AND state != 'spare'"
    return int(db.value(sql, agent))


def count_by_status(db: Db) -> dict[str, int]:
    rows = db.all("SELECT status, count(*) AS total FROM listed_conversations GROUP BY status")
    return {row["status"]: row["total"] for row in rows}


def is_any_working(db: Db) -> bool:
    """Whether a turn is running that does not wait for a person."""
    sql = "SELECT 1 FROM conversation_rows WHERE state = 'running' AND status = 'running' LIMIT 1"
    return bool(db.value(sql))


def count_queued_turns(db: Db) -> int:
    # The first condition lets SQLite use the index of turns that have not ended.
    return int(db.value("SELECT count(*) FROM turns WHERE state != 'ended' AND state = 'queued'"))


def seconds_worked(db: Db, conversation_id: str, now: float) -> float | None:
    """In all of its turns. None if none has started."""
    sql = "SELECT sum(coalesce(ended_at, ?) - started_at) FROM turns WHERE conversation_id = ?"
    seconds: float | None = db.value(sql, now, conversation_id)
    return seconds


def has_checkpoint(db: Db, conversation_id: str) -> bool:
    sql = "SELECT 1 FROM turns WHERE conversation_id = ? AND before_tree NOT NULL"
    return bool(db.value(sql, conversation_id))


def first_prompt(db: Db, conversation_id: str) -> str:
    sql = "SELECT text FROM turns WHERE conversation_id = ? ORDER BY id LIMIT 1"
    return db.value(sql, conversation_id) or ""


def first_turn_with_changes(db: Db, conversation_id: str) -> int | None:
    """The id of the first that changed files and finished."""
    turn_id: int | None = db.value(
        "SELECT id FROM turns WHERE conversation_id = ? AND changes != '[]' AND outcome = 'done'"
        " ORDER BY ended_at LIMIT 1",
        conversation_id,
    )
    return turn_id
