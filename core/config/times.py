"""Times of day, weekdays and time zones, as people type them. Errors give an example."""

import re
from datetime import time
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
TIME = r"(?:noon|midnight|\d{1,2}(?:[:.h]?\d\d)?(?::00)?(?:\s?[ap]\.?m\b\.?|h\b)?)(?!\w|[:.-]\d)"
_PARTS = re.compile(r"(\d{1,2}?)(?:[:.h]?(\d\d))?(?::00)?(?:h|([ap])\.?m\.?)?")
_DAY_SETS = {
    "day": range(7),
    "daily": range(7),
    "everyday": range(7),
    "weekday": range(5),
    "workday": range(5),
    "weekend": range(5, 7),
}
_THROUGH = re.compile(r"\s*(?:[-\u2013\u2014]|\bto\b)\s*")


def parse_time(text: str) -> time:
    typed = "".join(text.casefold().split())
    if found := _PARTS.fullmatch({"noon": "12", "midnight": "0"}.get(typed, typed)):
        hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
        if minute < 60 and (1 <= hour <= 12 if half else hour < 24):
            return time(hour % 12 + 12 * (half == "p") if half else hour, minute)
    raise ValueError(f"`{text}` is not a time of day. Write it like `9`, `9am`, `9.30` or `17:00`")


def parse_span(text: str) -> tuple[time, time] | None:
    """From one time of day until another, perhaps past midnight. None for `off`."""
    typed = text.casefold().strip()
    if typed in ("off", "none"):
        return None
    if len(ends := _THROUGH.split(typed)) != 2:
        raise ValueError(f"`{text}` is not a span of hours. Write it like `22:00-08:00`, or `off`")
    return parse_time(ends[0]), parse_time(ends[1])


def parse_days(text: str) -> list[int]:
    """Monday is 0."""
    days: set[int] = set()
    for word in re.findall(r"[^\s,&]+", _THROUGH.sub("-", text.casefold())):
        if word.removesuffix("s") in _DAY_SETS:
            days.update(_DAY_SETS[word.removesuffix("s")])
        elif word not in ("and", "every", "on"):
            first, _, last = word.partition("-")
            start, end = _day(first), _day(last or first)
            days.update((start + n) % 7 for n in range((end - start) % 7 + 1))
    return sorted(days)


def _day(word: str) -> int:
    for number, name in enumerate(DAYS):
        if len(word) >= 3 and f"{name}s".startswith(word):
            return number
    raise ValueError(f"`{word}` is not a day. Write it like `mon`, `mon-fri` or `weekdays`")


def parse_zone(text: str) -> str:
    """A zone's full name, from that name or its city, in any case. The first call reads files."""
    if name := _zone_names().get("_".join(text.casefold().split())):
        return ZoneInfo(name).key
    raise ValueError(f"`{text}` is not a time zone. Write it like `Europe/Berlin` or `UTC`")


@cache
def _zone_names() -> dict[str, str]:
    # `EST` and `Etc/GMT+2` exist, but the one has no summer time and the other is west of UTC.
    names = sorted(n for n in available_timezones() if "/" in n and not n.startswith("Etc/"))
    cities = {name.rpartition("/")[2].casefold(): name for name in reversed(names)}
    return cities | {name.casefold(): name for name in names} | {"utc": "UTC", "gmt": "UTC"}
