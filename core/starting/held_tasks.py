"""The rows of tasks that could not start, each kept with its message."""

import json
from dataclasses import dataclass
from typing import Any

from core.delivery.events import Message
from core.delivery.intake import message_codec
from core.delivery.places import Place
from core.delivery.showings import CardKey, Priority, redraw, show
from core.store import Db
from core.store.ages import age_cutoff

HELD_DAYS = 30


@dataclass(frozen=True)
class HeldRow:
    id: int
    person: str
    message: Message
    task: dict[str, Any]
    problem: dict[str, Any]


def add_held(
    db: Db, person_id: str, message: Message, task: dict[str, Any], problem: dict[str, Any]
) -> None:
    held_id = db.insert(
        "held_tasks",
        person=person_id,
        place=message.place.key,
        message=message_codec().dump_json(message),
        task=json.dumps(task),
        problem=json.dumps(problem),
    )
    show(db, CardKey("held", held_id), message.place)


def get_held_row(db: Db, held_id: int | str | None) -> HeldRow | None:
    row = db.one("SELECT * FROM held_tasks WHERE id = ?", held_id)
    if row is None:
        return None
    message = message_codec().validate_json(row["message"])
    task, problem = json.loads(row["task"]), json.loads(row["problem"])
    return HeldRow(row["id"], row["person"], message, task, problem)


def latest_held_id(db: Db, person_id: str, place: Place) -> int | None:
    sql = "SELECT max(id) FROM held_tasks WHERE place = ? AND person = ?"
    held_id: int | None = db.value(sql, place.key, person_id)
    return held_id


def remove_held(db: Db, held_id: int) -> bool:
    """False if it had gone already."""
    if not db.change("DELETE FROM held_tasks WHERE id = ?", held_id):
        return False
    redraw(db, CardKey("held", held_id), Priority.ANSWER)
    return True


def prune_held_tasks(db: Db, now: float) -> None:
    db.change("UPDATE held_tasks SET seen_at = ? WHERE seen_at IS NULL", now)
    cutoff = age_cutoff(db, HELD_DAYS * 86_400, now)
    for held in db.all("SELECT id FROM held_tasks WHERE seen_at < ?", cutoff):
        remove_held(db, held["id"])
    db.change(
        "DELETE FROM showings WHERE key GLOB 'held:*' AND (drawn = version OR platform = 'web')"
        " AND NOT EXISTS (SELECT 1 FROM held_tasks WHERE id = substr(key, 6))"
    )
