"""A reader's time zone, digest time and quiet hours: their own choices over the config's."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from core.access.zones import TIME_CHOICES, zone_of
from core.config import Config
from core.config.times import parse_days, parse_span, parse_time
from core.store import Db


@dataclass(frozen=True)
class Habits:
    zone: ZoneInfo
    at: time
    days: list[int]
    """Monday is 0. Empty when the digest is off."""
    quiet: tuple[time, time] | None

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, self.zone)

    def digest_moment(self, day: date) -> float:
        """A time that the clocks skip falls an hour later; one they repeat, on its first pass."""
        return datetime.combine(day, self.at, self.zone).timestamp()

    def latest_day(self, now: float) -> date:
        """Today once the digest's time has come, and until then yesterday."""
        today = self.local(now).date()
        return today if now >= self.digest_moment(today) else today - timedelta(1)

    def is_quiet(self, now: float) -> bool:
        if self.quiet is None:
            return False
        (start, end), clock = self.quiet, self.local(now).time()
        return start <= clock < end if start <= end else not end <= clock < start


def get_habits(db: Db, config: Config, who: str) -> Habits:
    """`who` is a person's id. A group or a channel gets the config's."""
    chosen, default = TIME_CHOICES.get(db, who, {}), config.digest
    days = parse_days(",".join(default.days))
    if "on" in chosen:
        days = chosen.get("days", days or list(range(7))) if chosen["on"] else []
    return Habits(
        zone_of(db, config, who),
        parse_time(chosen.get("at", default.at)),
        days,
        parse_span(chosen.get("quiet", default.quiet_hours)),
    )


def choose_habits(db: Db, person_id: str, choices: dict[str, Any]) -> None:
    """The keys are `on`, `at`, `days`, `zone` and `quiet`. None at all: back to the config's."""
    chosen = TIME_CHOICES.get(db, person_id, {}) | choices
    TIME_CHOICES.set(db, person_id, chosen if choices else None)
