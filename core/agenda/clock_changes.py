"""Keeping repeating schedules on their slots when the clock is set back.

Either the old reading or the new one may be the wrong one. So a schedule follows the new, and the
slot that it was waiting for is remembered in case the clock returns.
"""

from core.agenda.cron import next_fire
from core.agenda.schedules import Schedule, get_schedule, list_schedules
from core.delivery.showings import redraw
from core.store import Db
from core.store.settings import Setting

_MOVED = Setting[dict[str, list[float]]]("moved")
"""By schedule: the slot that it was moved to, and the one that it was waiting for."""


def follow_clock_back(db: Db, now: float) -> None:
    """Bring forward each schedule that would sleep through slots."""
    moved = _MOVED.get(db, "schedules", {})
    for schedule in list_schedules(db):
        slot = _next_slot(schedule, now)
        if slot and schedule.next_at and slot < schedule.next_at and not schedule.paused:
            earlier = moved.get(str(schedule.id))
            awaited = earlier[1] if earlier and earlier[0] == schedule.next_at else schedule.next_at
            moved[str(schedule.id)] = [slot, awaited]
            _move(db, schedule, slot)
    _MOVED.set(db, "schedules", moved or None)


def follow_clock_forward(db: Db, now: float) -> None:
    """Once the clock is where it was, the slots that it passed again are not run again."""
    moved = _MOVED.get(db, "schedules", {})
    for number, (moved_to, awaited) in list(moved.items()):
        schedule = get_schedule(db, number)
        if schedule and schedule.next_at == moved_to:
            if now < moved_to or (_next_slot(schedule, now) or awaited) < awaited:
                continue
            _move(db, schedule, awaited)
        del moved[number]
        _MOVED.set(db, "schedules", moved or None)


def _next_slot(schedule: Schedule, now: float) -> float | None:
    return next_fire(schedule.cron, schedule.zone, now) if schedule.cron else None


def _move(db: Db, schedule: Schedule, slot: float) -> None:
    db.update("schedules", schedule.id, next_at=slot)
    redraw(db, schedule.key)
