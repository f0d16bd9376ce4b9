"""A schedule is a row, and the only record of what is due and what has run."""

from dataclasses import dataclass
from sqlite3 import Row
from typing import Literal, Self
from zoneinfo import ZoneInfo

from core.access.people import Person
from core.access.zones import first_zone
from core.agenda.cron import next_fire
from core.agenda.when import When
from core.delivery.places import Place
from core.delivery.showings import CardKey, forget_card, redraw
from core.errors import Refusal
from core.store import Db

MOST_PER_PERSON = 50
FAILURES_BEFORE_PAUSE = 3
Outcome = Literal["started", "skipped", "failed"]


@dataclass(frozen=True)
class Schedule:
    id: int
    creator: str
    creator_name: str
    place: Place
    """The channel in which each run opens a thread."""
    task: str
    """As it was typed, with its options."""
    cron: str | None
    zone: ZoneInfo
    next_at: float | None
    """None once a single run has started."""
    paused: bool
    failures: int
    """Runs in a row that could not start."""
    last_at: float | None
    last_outcome: Outcome | None
    problem: str
    """Why the last run that failed could not start."""
    conversation_id: str | None
    """That of the last run that started."""

    @property
    def key(self) -> CardKey:
        return CardKey("schedule", self.id)

    @classmethod
    def from_row(cls, row: Row) -> Self:
        fields = dict(row)
        fields["place"], fields["zone"] = Place.parse(row["place"]), first_zone(row["zone"])
        return cls(**fields)


def get_schedule(db: Db, schedule_id: int | str) -> Schedule | None:
    row = db.one("SELECT * FROM schedules WHERE id = ?", schedule_id)
    return Schedule.from_row(row) if row else None


def list_schedules(db: Db) -> list[Schedule]:
    rows = db.all("SELECT * FROM schedules WHERE next_at NOT NULL ORDER BY id")
    return [Schedule.from_row(row) for row in rows]


def schedules_due(db: Db, now: float) -> list[Schedule]:
    rows = db.all("SELECT * FROM schedules WHERE next_at <= ? AND NOT paused ORDER BY next_at", now)
    return [Schedule.from_row(row) for row in rows]


def add_schedule(db: Db, creator: Person, place: Place, task: str, when: When) -> int:
    sql = "SELECT count(*) FROM schedules WHERE creator = ? AND next_at NOT NULL"
    if db.value(sql, creator.id) >= MOST_PER_PERSON:
        raise Refusal(
            f"You have {MOST_PER_PERSON} schedules, which is the limit.",
            fix="`!schedule` lists them. Remove one first.",
        )
    return db.insert(
        "schedules",
        creator=creator.id,
        creator_name=creator.name,
        place=place.key,
        task=task,
        cron=when.cron,
        # tzlocal's names for a zone that it read from a file, and cannot name.
        zone=None if when.zone.key in ("local", "localtime") else when.zone.key,
        next_at=when.first,
    )


def is_still_going(db: Db, schedule: Schedule) -> bool:
    """Whether the last run, or a rival of it, works, waits for its turn or waits for an answer."""
    return bool(
        db.value(
            "WITH run AS (SELECT ?1 UNION SELECT conversation_id FROM rivals"
            "  WHERE race_id = (SELECT race_id FROM rivals WHERE conversation_id = ?1))"
            " SELECT 1 FROM turns WHERE conversation_id IN run AND state != 'ended' UNION ALL"
            " SELECT 1 FROM requests WHERE conversation_id IN run AND state IN ('open', 'settled')",
            schedule.conversation_id,
        )
    )


def spend_slot(
    db: Db, due: Schedule, outcome: Outcome, now: float, conversation_id: str | None = None
) -> Schedule | None:
    """Record what became of the slot that was due. None: it has been spent, paused or removed.

    Only this moves `next_at` on, so the end of a run cannot. Slots missed meanwhile are dropped.
    """
    failures = due.failures + 1 if outcome == "failed" else 0
    if due.cron:
        next_at, paused = next_fire(due.cron, due.zone, now), failures >= FAILURES_BEFORE_PAUSE
    else:
        next_at, paused = due.next_at if failures else None, bool(failures)
    row = db.one(
        "UPDATE schedules SET next_at = ?, paused = ?, failures = ?, last_at = ?, last_outcome = ?,"
        " conversation_id = coalesce(?, conversation_id)"
        " WHERE id = ? AND next_at = ? AND NOT paused RETURNING *",
        *(next_at, paused, failures, now, outcome, conversation_id, due.id, due.next_at),
    )
    redraw(db, due.key)
    return Schedule.from_row(row) if row else None


def pause_schedule(db: Db, schedule: Schedule, now: float) -> None:
    db.update("schedules", schedule.id, paused=True)
    redraw(db, schedule.key)


def resume_schedule(db: Db, schedule: Schedule, now: float) -> None:
    """Slots that passed during the pause are dropped, but a single run is made up at once."""
    next_at = next_fire(schedule.cron, schedule.zone, now) if schedule.cron else None
    db.change(
        "UPDATE schedules SET paused = 0, failures = 0, next_at = coalesce(?, next_at)"
        " WHERE id = ? AND paused",
        *(next_at, schedule.id),
    )
    redraw(db, schedule.key)


def remove_schedule(db: Db, schedule: Schedule, now: float) -> None:
    db.change("DELETE FROM schedules WHERE id = ?", schedule.id)
    redraw(db, schedule.key)


def note_problem(db: Db, schedule: Schedule, problem: str) -> None:
    db.update("schedules", schedule.id, problem=problem)


def discard_schedule(db: Db, schedule_id: int | str) -> None:
    """For one whose card could not be posted, and so is not redrawn."""
    db.change("DELETE FROM schedules WHERE id = ?", schedule_id)


def prune_schedules(db: Db, most: int) -> None:
    """Keep the newest of the single schedules that have run."""
    older = "SELECT id FROM schedules WHERE next_at IS NULL ORDER BY id DESC LIMIT -1 OFFSET ?"
    for row in db.all(f"DELETE FROM schedules WHERE id IN ({older}) RETURNING id", most):
        forget_card(db, CardKey("schedule", row["id"]))
    # The message that opens a run's thread is looked for only while its slot is due.
    db.change(
        "DELETE FROM showings WHERE key GLOB 'schedule_run:*' AND drawn = version AND NOT EXISTS"
        " (SELECT 1 FROM schedules WHERE key GLOB 'schedule_run:' || schedules.id || '@*'"
        "  AND next_at - 1 < CAST(substr(key, instr(key, '@') + 1) AS REAL))"
    )
