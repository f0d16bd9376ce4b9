"""Reading when a scheduled task runs, from the words that lead it."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from core.agenda.cron import next_fire
from core.config.times import DAYS, TIME, parse_days, parse_time
from core.errors import Refusal

EXAMPLES = (
    "Write it like `!schedule 0 9 * * mon update the dependencies`, with minute, hour, day, month"
    " and weekday. `every weekday at 9am`, `tomorrow 17:30` and `in 2 hours` work too."
)
_MACROS = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
}
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_UNIT = r"(?P<unit>m|min(?:ute)?s?|h|hrs?|hours?|d|days?|w|weeks?)\b"
_DAY = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}days?|s|rs?)?|(?:week|work)?days?|weekends?)\b"
)
_DAYS = rf"{_DAY}(?:(?:\s*[,&\u2013-]\s*|,?\s+(?:and|to)\s+|\s+){_DAY}){{0,6}}"
_DATE = rf"(?:on\s+)?(?:today|tomorrow|\d{{4}}-\d\d?-\d\d?|{_DAY})"
_REPEAT = rf"(?:every\s*{_DAYS}|daily|(?:on\s+)?(?:[a-z]{{3,6}}days|weekends))"
_NUMBERS = r"[\d*][\d*,/-]*"
_NAMED = r"(?:[\d*?,/-]|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)+"
_CRON = rf"{_NUMBERS}\s+{_NUMBERS}\s+{_NAMED}\s+{_NAMED}\s+{_NAMED}(?![^\s`'\"”’:])"
_FORMS = (
    rf"(?:cron\s+)?(?P<cron>{_CRON})",
    rf"@(?P<macro>{'|'.join(_MACROS)})\b",
    r"(?P<macro>hourly)\b",
    rf"every\s+(?P<every>[1-9]\d{{0,3}}\s*|){_UNIT}(?<!day)",
    rf"in\s+(?P<count>\d{{1,4}}(?:\.\d\d?)?\s*|an?\s+){_UNIT}",
    rf"(?P<days>{_REPEAT}),?\s+(?:at\s+)?(?P<time>{TIME})",
    rf"(?:at\s+)?(?P<time>{TIME})\s+(?P<days>{_REPEAT})",
    rf"(?:at\s+)?(?P<date>{_DATE})(?:,?\s+(?:at\s+)?|T)(?P<time>{TIME})",
    # What goes on with a number or a star is a broken cron line, not a time and a task.
    rf"(?:at\s+)?(?P<time>{TIME})(?:\s+(?P<date>{_DATE})|(?!\s+[\d*]))",
)


@dataclass(frozen=True)
class When:
    first: float
    cron: str | None = None
    """None for a task that runs once."""


def parse_when(text: str, zone: ZoneInfo, now: float) -> tuple[When, str]:
    """The time, and the task that follows it."""
    for form in _FORMS:
        pattern = rf"[`'\"“‘]?(?:{form})[`'\"”’]?\s*(?:[:,]|[\u2013\u2014-]\s)?\s*"
        if found := re.match(pattern, text, re.IGNORECASE):
            parts = {k: v.casefold() for k, v in found.groupdict().items() if v is not None}
            try:
                when, task = _when(parts, zone, now), text[found.end() :]
                if "cron" in parts and re.match(r"[*?]\s", task):
                    raise ValueError("A cron line has five fields")
                if not when.cron and task.casefold().startswith("every "):
                    raise ValueError("That way to repeat is not known")
                return when, task
            except ValueError as error:
                raise Refusal(f"{error}.", fix=EXAMPLES) from None
    raise Refusal("That does not begin with a cron line or a time.", fix=EXAMPLES)


def _when(parts: dict[str, str], zone: ZoneInfo, now: float) -> When:
    if "count" in parts:
        count = 1 if parts["count"].startswith("a") else float(parts["count"])
        return When(now + count * _UNIT_SECONDS[parts["unit"][0]])
    if "time" in parts and "days" not in parts:
        return When(_once(parts.get("date", ""), parse_time(parts["time"]), zone, now))
    line = _cron_line(parts)
    if (first := next_fire(line, zone, now)) is None:
        raise ValueError(f"`{line}` names a day that never comes")
    return When(first, line)


def _cron_line(parts: dict[str, str]) -> str:
    if "cron" in parts:
        return " ".join(parts["cron"].replace("?", "*").split())
    if "macro" in parts:
        return _MACROS[parts["macro"]]
    if "every" in parts:
        step, unit = int(parts["every"] or 1), parts["unit"][0]
        if unit not in "mh" or (60 if unit == "m" else 24) % step:
            raise ValueError("An interval has to divide an hour into minutes, or a day into hours")
        return f"*/{step} * * * *" if unit == "m" else f"0 */{step} * * *"
    at, days = parse_time(parts["time"]), parse_days(parts["days"])
    names = "*" if len(days) == 7 else ",".join(DAYS[day][:3] for day in days)
    return f"{at.minute} {at.hour} * * {names}"


def _once(day: str, at: time, zone: ZoneInfo, now: float) -> float:
    today, day = datetime.fromtimestamp(now, zone).date(), day.removeprefix("on").strip()
    week = [today + timedelta(n) for n in range(8)]
    if day[:1].isdecimal():
        try:
            days = [date(*map(int, day.split("-")))]
        except ValueError:
            raise ValueError(f"`{day}` is not a date, as year-month-day") from None
    elif day in ("today", "tomorrow"):
        days = [week[day == "tomorrow"]]
    else:
        days = [each for each in week if not day or each.weekday() in parse_days(day)]
    for each in days:
        if (moment := datetime.combine(each, at, zone).timestamp()) > now:
            return moment
    raise ValueError(f"{days[0]} at {at:%H:%M} has passed in {zone}")
