"""Cron lines, read as cron reads them. APScheduler's own reading differs in three ways.

It counts weekdays from Monday, needs both day fields to match where cron needs either, and fires
twice at a time of day that the clocks repeat.
"""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

_NAMES = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 7, _NAMES),
)
_PART = re.compile(r"(?:\*|(\d{1,2}|[a-z]{3})(?:-(\d{1,2}|[a-z]{3}))?)(?:/([1-9]\d?))?")
_HORIZON = 41 * 366 * 86_400
"""A given weekday falls on 29 February at least every 40 years."""


def next_fire(line: str, zone: ZoneInfo, after: float) -> float | None:
    """The first moment later than `after`; None if there is none. A bad line is a ValueError."""
    from apscheduler.triggers.cron import CronTrigger

    fields = line.split()
    minute, hour, day, month, weekday = (
        _expand(text, *field) for text, field in zip(fields, _FIELDS, strict=True)
    )
    days = [{"day": day}, {"day_of_week": ",".join(_NAMES[int(n) % 7] for n in weekday.split(","))}]
    if fields[2].startswith("*") or fields[4].startswith("*"):
        days = [days[0] | days[1]]
    end, found = datetime.fromtimestamp(after + _HORIZON, zone), list[float]()
    for chosen in days:
        trigger = CronTrigger(
            minute=minute, hour=hour, month=month, timezone=zone, end_date=end, **chosen
        )
        start = int(after) + 1
        while fire := trigger.get_next_fire_time(None, datetime.fromtimestamp(start, zone)):
            if not fire.fold or fields[1].startswith("*"):
                found.append(fire.timestamp())
                break
            start = int(fire.timestamp()) + 1
    return min(found, default=None)


def _expand(text: str, name: str, least: int, most: int, words: tuple[str, ...]) -> str:
    """Every number that a field stands for, with commas between them."""

    def number(word: str) -> int:
        return words.index(word) + least if word in words else int(word) if word.isdecimal() else -1

    numbers: set[int] = set()
    for part in text.split(","):
        first, last, step = -1, -1, 1
        if found := _PART.fullmatch(part):
            first, step = number(found[1]) if found[1] else least, int(found[3] or 1)
            last = number(found[2]) if found[2] else most if found[3] or not found[1] else first
        if name == "weekday" and first > last == 0:
            last = 7  # As in `fri-sun`.
        if not least <= first <= last <= most:
            raise ValueError(f"`{part}` does not fit a cron line's {name}, from {least} to {most}")
        numbers.update(range(first, last + 1, step))
    return ",".join(map(str, sorted(numbers)))
