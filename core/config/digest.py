"""When people are told what waits for them."""

from datetime import time
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from core.config.fields import ChannelKey, Section, Strings, TimeZone
from core.config.times import parse_days, parse_span, parse_time


def _time(value: Any) -> str:
    """TOML also has bare numbers and times. The number 9.30 arrives as 9.3."""
    typed = f"{value:.2f}" if isinstance(value, float) else str(value)
    return f"{value if isinstance(value, time) else parse_time(typed):%H:%M}"


def _days(names: list[str]) -> list[str]:
    parse_days(",".join(names))
    return names


def _span(text: str) -> str:
    parse_span(text)
    return text


class DigestConfig(Section):
    at: Annotated[str, BeforeValidator(_time)] = "09:00"
    """The local time of the daily digest."""
    days: Annotated[Strings, AfterValidator(_days)] = ["mon-sun"]
    """The days on which it comes, such as `["mon", "thu"]` or `"weekdays"`. Empty: never."""
    timezone: TimeZone | None = None
    """For people whose zone is unknown, and for the channel. Left out, this machine's."""
    channel: ChannelKey | None = None
    """A channel that gets a digest too."""
    remind_minutes: float = Field(60, ge=0)
    """How long a request waits before its owner is reminded. 0: no reminders."""
    escalate_minutes: float = Field(180, ge=0)
    """How long after that reminder the repository's approvers get one. 0: never."""
    quiet_hours: Annotated[str, AfterValidator(_span)] = "22:00-08:00"
    """The local hours in which a person's reminders are held back, or `"off"`."""
