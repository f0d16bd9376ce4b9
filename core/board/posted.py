"""The boards that are posted in a channel and kept current: one at most in each place."""

from dataclasses import dataclass

from core.delivery.places import Place
from core.store import Db


@dataclass(frozen=True)
class PostedBoard:
    place: Place
    person: str | None
    notice_id: int


def posted_boards(db: Db) -> list[PostedBoard]:
    """Oldest first."""
    rows = db.all("SELECT * FROM posted_boards ORDER BY notice_id")
    return [PostedBoard(Place.parse(row["place"]), row["person"], row["notice_id"]) for row in rows]


def is_still_posted(db: Db, board: PostedBoard) -> bool:
    sql = "SELECT 1 FROM posted_boards WHERE place = ? AND notice_id = ?"
    return bool(db.value(sql, board.place.key, board.notice_id))


def add_posted_board(db: Db, board: PostedBoard) -> None:
    db.insert(
        "posted_boards", place=board.place.key, person=board.person, notice_id=board.notice_id
    )


def remove_posted_board(db: Db, place: Place) -> int | None:
    """Returns the id of the notice that showed it."""
    sql = "DELETE FROM posted_boards WHERE place = ? RETURNING notice_id"
    notice_id: int | None = db.value(sql, place.key)
    return notice_id
