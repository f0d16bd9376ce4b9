"""Which conversations the start with a given key has made. A key goes with its conversations."""

from dataclasses import dataclass

from core.delivery.places import Place
from core.store import Db


@dataclass(frozen=True)
class Started:
    id: str
    """The conversation's."""
    place: Place
    number: int
    """Among the rivals of a race; otherwise 1."""
    turn_id: int | None
    """That of its task, if one was queued."""


def record_start(db: Db, key: str, started: Started) -> None:
    db.insert(
        "starts",
        key=key,
        number=started.number,
        conversation_id=started.id,
        turn_id=started.turn_id,
    )


def started_with(db: Db, key: str | None) -> list[Started]:
    rows = db.all(
        "SELECT id, place, number, turn_id FROM starts JOIN conversations ON id = conversation_id"
        " WHERE key = ? ORDER BY number",
        key,
    )
    return [
        Started(row["id"], Place.parse(row["place"]), row["number"], row["turn_id"]) for row in rows
    ]
