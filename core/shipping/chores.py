"""The rows of git work that is under way, by which a restart finds the cards that it cut off."""

from core.store import Db


def add_chore(db: Db, notice_id: int, conversation_id: str) -> None:
    db.insert("chores", notice_id=notice_id, conversation_id=conversation_id)


def unfinished_chores(db: Db) -> list[int]:
    """The ids of their notices."""
    return [row["notice_id"] for row in db.all("SELECT notice_id FROM chores")]


def remove_chore(db: Db, notice_id: int) -> bool:
    """False if it had gone already."""
    return bool(db.change("DELETE FROM chores WHERE notice_id = ?", notice_id))
