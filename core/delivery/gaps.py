"""How far each platform has been heard, by its own clock, and so what is still to be read."""

from core.delivery.events import Gap
from core.delivery.places import Place
from core.store import Db
from core.store.settings import Setting

_OVERLAP_SECONDS = 120
"""An event can come some time after its message, so catching up starts this much early."""
_LIVE_SECONDS = 14 * 86_400

_FIRST_HEARD_AT = Setting[float]("first_heard_at")

_HEARD_AT = Setting[float]("heard_at")


def heard_until(db: Db, platform: str) -> float | None:
    return _HEARD_AT.get(db, platform)


def set_heard(db: Db, platform: str, until: float) -> None:
    _HEARD_AT.set(db, platform, until)


def find_gap(db: Db, platform: str, now: float) -> Gap | None:
    heard_at = heard_until(db, platform)
    if heard_at is None:
        _FIRST_HEARD_AT.set(db, platform, now)
        set_heard(db, platform, now)
        return None
    if heard_at > now + _OVERLAP_SECONDS:  # A wrong clock wrote it. The last message is sure.
        sql = "SELECT max(active_at) FROM threads WHERE platform = ? AND active_at < ?"
        heard_at = db.value(sql, platform, now) or now
    first_heard_at = min(heard_at, _FIRST_HEARD_AT.get(db, platform, 0))
    rows = db.all(
        "SELECT place, conversation_id, active_at > ? OR conversation_id IN"
        " (SELECT conversation_id FROM requests WHERE state = 'open') AS live"
        " FROM threads WHERE platform = ? ORDER BY active_at DESC",
        heard_at - _LIVE_SECONDS,
        platform,
    )
    places = [(Place.parse(row["place"]), row) for row in rows]
    bound = [
        (place, row["live"]) for place, row in places if place.thread and row["conversation_id"]
    ]
    return Gap(
        since=max(heard_at - _OVERLAP_SECONDS, first_heard_at),
        threads=tuple(place for place, live in bound if live),
        channels=tuple(dict.fromkeys(place.channel for place, _ in places)),
        quiet_threads=tuple(place for place, live in bound if not live),
    )
