"""Asking for cards to be shown. Call these in the transaction that changes what a card shows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from sqlite3 import Row
from typing import Self

from core.delivery.cards import Card
from core.delivery.places import Place
from core.delivery.threads import threads_of
from core.store import Db, Signal

MARKED = Signal["Showing"]("marked")
"""Signalled with a `Showing` that needs drawing."""
CONVERSATION_CHANGED = Signal[str]("conversation changed")
"""Signalled with the id of a conversation whose header or board row is out of date."""


class Priority(IntEnum):
    REQUEST = 0
    ANSWER = 1
    STATUS = 2
    PROGRESS = 3


@dataclass(frozen=True)
class CardKey:
    kind: str
    id: str | int

    def __str__(self) -> str:
        return f"{self.kind}:{self.id}"


Draw = Callable[[Db, CardKey], Card | None]
"""The card as it should look now. None takes it away. The key's id is a string."""


@dataclass(frozen=True)
class Showing:
    id: int
    key: CardKey
    place: Place
    priority: Priority
    version: int
    is_drawn: bool = False
    """Whether some earlier version has been."""

    @classmethod
    def from_row(cls, row: Row) -> Self:
        key, place = CardKey(*row["key"].split(":", 1)), Place.parse(row["place"])
        return cls(
            row["id"], key, place, Priority(row["priority"]), row["version"], row["drawn"] > 0
        )


def show(
    db: Db,
    key: CardKey,
    place: Place,
    priority: Priority = Priority.ANSWER,
    conversation_id: str | None = None,
) -> Showing:
    """Put a card in a place, after those already there. If it is there, it is redrawn."""
    (row,) = db.all(
        "INSERT INTO showings (key, place, platform, conversation_id, priority)"
        " VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (key, place) DO UPDATE"
        " SET version = version + 1, priority = iif(drawn < version, min(priority, ?5), ?5)"
        " RETURNING *",
        str(key),
        place.key,
        place.platform,
        conversation_id,
        priority,
    )
    showing = Showing.from_row(row)
    db.signal(MARKED, showing)
    return showing


def show_in_conversation(
    db: Db, key: CardKey, conversation_id: str, priority: Priority = Priority.ANSWER
) -> None:
    for place in threads_of(db, conversation_id):
        show(db, key, place, priority, conversation_id)


def redraw(db: Db, key: CardKey, priority: Priority = Priority.STATUS) -> None:
    """Bring a card up to date everywhere it is shown."""
    rows = db.all(
        "UPDATE showings SET version = version + 1,"
        " priority = iif(drawn < version, min(priority, ?1), ?1) WHERE key = ?2 RETURNING *",
        priority,
        str(key),
    )
    for row in rows:
        db.signal(MARKED, replace(Showing.from_row(row), priority=priority))


def redraw_header(db: Db, conversation_id: str, priority: Priority = Priority.STATUS) -> None:
    redraw(db, CardKey("header", conversation_id), priority)
    db.signal(CONVERSATION_CHANGED, conversation_id)


def showings_at(db: Db, place: Place) -> list[Showing]:
    rows = db.all("SELECT * FROM showings WHERE place = ? ORDER BY id", place.key)
    return [Showing.from_row(row) for row in rows]


def get_showing(db: Db, showing_id: int, place: Place) -> Showing | None:
    """None also if it is in another place."""
    row = db.one("SELECT * FROM showings WHERE id = ? AND place = ?", showing_id, place.key)
    return Showing.from_row(row) if row else None


def is_shown(db: Db, key: CardKey, place: Place) -> bool:
    return bool(db.value("SELECT 1 FROM showings WHERE key = ? AND place = ?", str(key), place.key))


def place_of_card(db: Db, key: CardKey) -> Place | None:
    """For a card that is shown in one place."""
    place = db.value("SELECT place FROM showings WHERE key = ?", str(key))
    return Place.parse(place) if place else None


def conversation_shown_at(db: Db, place: Place) -> str | None:
    """The id of a conversation that has cards there, though it may have left."""
    conversation_id: str | None = db.value(
        "SELECT conversation_id FROM showings WHERE place = ? AND conversation_id NOT NULL LIMIT 1",
        place.key,
    )
    return conversation_id


def drawn_version(db: Db, showing_id: int) -> int | None:
    version: int | None = db.value("SELECT drawn FROM showings WHERE id = ?", showing_id)
    return version


def count_undrawn(db: Db, platform: str) -> int:
    sql = "SELECT count(*) FROM showings WHERE platform = ? AND drawn < version"
    return int(db.value(sql, platform))


def forget_card(db: Db, key: CardKey) -> None:
    """It is never drawn again. The messages that show it stay as they are."""
    db.change("DELETE FROM showings WHERE key = ?", str(key))
