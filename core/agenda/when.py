"""Reading when a scheduled task runs, from the words that lead it."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from core.agenda.cron import next_fire
from core.agenda.time_words import AMOUNT, AND, USE_A_COLON, split_time, unreadable
from core.config.times import DAYS, parse_days, parse_time, parse_zone
from core.errors import Refusal, code_list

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
_HOURS_OF = {"morning": range(1, 12), "afternoon": range(12, 19), "evening": range(16, 24)}
_HOURS_APART = {
    "hourly": (1, 1),
    "daily": (23, 73),  # Over a weekend too
    "nightly": (23, 73),
    "weekly": (167, 169),
    "monthly": (27 * 24, 32 * 24),
    "quarterly": (88 * 24, 93 * 24),
    "yearly": (364 * 24, 367 * 24),
}
_REPEATS = {"cron", "macro", "every", "days"}
_FIT_TOGETHER = (
    {"cron"},
    {"macro"},
    {"every", "days"},
    {"days", "times", "half"},
    {"date", "times", "half"},
    {"delay", "times", "half"},
)


@dataclass(frozen=True)
class When:
    first: float
    zone: ZoneInfo
    """The one that was named, else the person's."""
    cron: str | None = None
    """None for a task that runs once."""


def parse_when(text: str, zone: ZoneInfo, now: float) -> tuple[When, str]:
    """The time, read whole, and the task that follows it. The first call reads files."""
    try:
        parts, task = split_time(text)
        if named := parts.pop("zone", None):
            zone = ZoneInfo(parse_zone(named))
        how_often = parts.pop("named", None)
        when = _when(parts, zone, now)
        if how_often and not _runs(when, how_often):
            raise unreadable(how_often)
        return when, task
    except ValueError as error:
        raise Refusal(f"{error}.", fix=EXAMPLES) from None


def _runs(when: When, how_often: str) -> bool:
    """Whether a word such as `weekly` or `morning` is true of it."""
    first = datetime.fromtimestamp(when.first, when.zone)
    if how_often in _HOURS_OF:
        return first.hour in _HOURS_OF[how_often]
    if not when.cron or (how_often == "nightly" and 6 <= first.hour < 18):
        return False
    second = next_fire(when.cron, when.zone, when.first)
    least, most = _HOURS_APART[how_often]
    return second is not None and least <= (second - when.first) / 3600 <= most


def _when(parts: dict[str, str], zone: ZoneInfo, now: float) -> When:
    if not any(parts.keys() <= kinds for kinds in _FIT_TOGETHER):
        read = code_list(list(parts.values()))
        raise ValueError(f"{read} do not make one time together. {USE_A_COLON}")
    if parts.keys() == {"delay"}:
        return When(now + _seconds_in(parts["delay"]), zone)
    if _REPEATS.isdisjoint(parts):
        return When(_once(parts, zone, now), zone)
    line = _cron_line(parts)
    if (first := next_fire(line, zone, now)) is None:
        raise ValueError(f"`{line}` names a day that never comes")
    return When(first, zone, line)


def _seconds_in(delay: str) -> float:
    return sum(
        (1 if count.startswith("a") else float(count)) * _UNIT_SECONDS[unit[0]]
        for count, unit in re.findall(AMOUNT, delay)
    )


def _times_of_day(parts: dict[str, str]) -> list[time]:
    if "times" not in parts:
        raise ValueError("That has no time of day")
    typed = [each.removeprefix("at").strip() for each in re.split(AND, parts["times"])]
    times = [parse_time(each) for each in typed]
    plain = [at for at, words in zip(times, typed, strict=True) if not re.search("[mn]", words)]
    if "p" in parts["times"] and any(0 < at.hour < 12 for at in plain):
        raise ValueError(f"Say `am` or `pm` for each time of `{parts['times']}`")
    if half := parts.get("half"):
        if half != "morning":
            times = [at.replace(hour=at.hour % 12 + 12) if at in plain else at for at in times]
        if any(at.hour not in _HOURS_OF[half] for at in times):
            raise ValueError(f"`{parts['times']}` is not in the {half}")
    return sorted(set(times))


def _cron_line(parts: dict[str, str]) -> str:
    if "cron" in parts:
        return " ".join(parts["cron"].replace("?", "*").split())
    if "macro" in parts:
        return _MACROS[parts["macro"].removeprefix("@")]
    days = parse_days(re.sub(r"^(?:every|each)", "", parts.get("days", "daily")))
    names = "*" if len(days) == 7 else ",".join(DAYS[day][:3] for day in days)
    if "every" in parts:
        return f"{_interval(parts['every'])} * * {names}"
    times = _times_of_day(parts)
    if len({at.minute for at in times}) > 1:
        raise ValueError("The times of one schedule need the same minute, so make one for each")
    return f"{times[0].minute} {','.join(str(at.hour) for at in times)} * * {names}"


def _interval(typed: str) -> str:
    """A cron line's minute and hour."""
    unit = typed.lstrip("0123456789")
    step, unit = int(typed.removesuffix(unit) or 1), unit.strip()[0]
    if unit not in "mh" or (60 if unit == "m" else 24) % step:
        raise ValueError("An interval has to divide an hour into minutes, or a day into hours")
    return f"*/{step} *" if unit == "m" else f"0 */{step}"


def _once(parts: dict[str, str], zone: ZoneInfo, now: float) -> float:
    at, *more = _times_of_day(parts)
    if more:
        raise ValueError("Several times of day need days to repeat on, as in `daily at 9 and 17`")
    days = _days_meant(parts, datetime.fromtimestamp(now, zone).date())
    for each in days:
        if (moment := datetime.combine(each, at, zone).timestamp()) > now:
            return moment
    raise ValueError(f"{days[0]} at {at:%H:%M} has passed in {zone}")


def _days_meant(parts: dict[str, str], today: date) -> list[date]:
    """The run is on the first of these on which its time is still to come."""
    if "delay" in parts:
        whole_days, rest = divmod(_seconds_in(parts["delay"]), _UNIT_SECONDS["d"])
        if rest:
            raise ValueError(
                f"`in {parts['delay']}` is no whole number of days, so `{parts['times']}` cannot be"
                f" its time of day. {USE_A_COLON}"
            )
        return [today + timedelta(whole_days)]
    day, week = parts.get("date", ""), [today + timedelta(n) for n in range(8)]
    if day[:1].isdecimal():
        try:
            return [date(*map(int, day.split("-")))]
        except ValueError:
            raise ValueError(f"`{day}` is not a date, as year-month-day") from None
    if day in ("today", "tomorrow"):
        return [week[day == "tomorrow"]]
    if not day:
        return week
    weekdays = parse_days(day.split()[-1])
    return [each for each in week[day.startswith("next") :] if each.weekday() in weekdays]
