"""Schedules, as cards."""

from collections.abc import Sequence

from bot.framework.words import moment
from bot.start.options import parse_task
from core.agenda.schedules import Schedule, get_schedule
from core.agenda.when import EXAMPLES
from core.config import Config
from core.conversations.creating import title_from
from core.delivery.cards import Block, Button, Card, Note, Row, Text, act
from core.delivery.notices import note_card
from core.delivery.plain import shorten
from core.store import Db

_PAGE = 8
_OUTCOMES = {
    "started": "Last run {at}",
    "skipped": "Skipped {at}, as the last run was still going",
    "failed": "Could not start {at}: {problem}",
}


def schedule_card(db: Db, config: Config, schedule_id: str) -> Card:
    schedule = get_schedule(db, schedule_id)
    if schedule is None:
        return note_card(f"Schedule {schedule_id} was removed.")
    blocks = (Text(shorten(schedule.task, 600)), Note(_detail(schedule)))
    return Card(f"Schedule {schedule.id}", blocks, _buttons(schedule))


def run_card(db: Db, config: Config, key: str) -> Card | None:
    """Opens a run's thread. The key is `SCHEDULE@SLOT`."""
    if schedule := get_schedule(db, key.partition("@")[0]):
        title = title_from(parse_task(schedule.task).text)
        return Card(blocks=(Text(f"{schedule.creator_name}, by schedule {schedule.id}: {title}"),))
    return None


def schedules_card(schedules: Sequence[Schedule], start: int = 0) -> Card:
    if not schedules:
        return Card("Schedules", (Text("There are none."), Note(EXAMPLES)))
    start = min(start, (len(schedules) - 1) // _PAGE * _PAGE)
    rows: list[Block] = [
        Row(
            f"{each.id}. {shorten(each.task, 80)}",
            _detail(each),
            _buttons(each, start),
            tone="plain" if each.paused else "working",
        )
        for each in schedules[start : start + _PAGE]
    ]
    pages = (("Previous", start - _PAGE), ("Next", start + _PAGE))
    turns = [Button(to, act("schedules", at)) for to, at in pages if 0 <= at < len(schedules)]
    return Card("Schedules", tuple(rows), tuple(turns))


def _detail(schedule: Schedule) -> str:
    parts = [f"`{schedule.cron}`" if schedule.cron else "Once", f"As {schedule.creator_name}"]
    if schedule.paused:
        parts.append("Paused")
    elif schedule.next_at:
        parts.append(f"Next run {moment(schedule.next_at, schedule.zone)}")
    if schedule.last_at and schedule.last_outcome:
        at = moment(schedule.last_at, schedule.zone)
        parts.append(_OUTCOMES[schedule.last_outcome].format(at=at, problem=schedule.problem))
    return " · ".join(parts)


def _buttons(schedule: Schedule, *page: int) -> tuple[Button, ...]:
    if schedule.next_at is None:
        return ()
    switch = "resume" if schedule.paused else "pause"
    return (
        Button(switch.title(), act("schedule", switch, schedule.id, *page)),
        Button("Remove", act("schedule", "remove", schedule.id, *page), "danger"),
    )
