"""A person's time zone, for everything that has a day or a time of day."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from core.access.people import accounts_of, get_account
from core.config import Config
from core.store import Db
from core.store.settings import Setting

_UNKNOWN_ZONE = (LookupError, ValueError, OSError)
"""For a name that the machine lacks, one that is no relative path, and one that is a folder."""

TIME_CHOICES = Setting[dict[str, Any]]("digest")
"""What a person has chosen with `!digest`, their time zone included."""


def zone_of(db: Db, config: Config, who: str) -> ZoneInfo:
    """`who` is a person's id. A group or a channel gets the config's zone."""
    chosen = TIME_CHOICES.get(db, who, {}).get("zone")
    configured = config.people[who].timezone if who in config.people else None
    profiles = [get_account(db, key).timezone for key in accounts_of(config, who)]
    return first_zone(chosen, configured, *profiles, config.digest.timezone)


def first_zone(*names: str | None) -> ZoneInfo:
    """The first that this machine knows, else its own."""
    for name in filter(None, names):
        try:
            return ZoneInfo(name)
        except _UNKNOWN_ZONE:
            continue
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except _UNKNOWN_ZONE:  # `TZ` holds a rule, such as `UTC0`, and not a name.
        return ZoneInfo("UTC")


def last_midnight(now: float, zone: ZoneInfo | None) -> datetime:
    local = datetime.fromtimestamp(now, zone)
    return local.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
