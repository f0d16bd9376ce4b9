"""Deleting what delivery no longer needs. The messages in chat stay as they are."""

from core.delivery.gaps import heard_until
from core.delivery.places import CONSOLE, Place
from core.store import Db
from core.store.ages import age_cutoff
from core.store.settings import Setting

KEPT_SECONDS = 30 * 86_400

_FORGOTTEN_UNTIL = Setting[float]("forgotten_until")


def prune_delivery(db: Db, now: float) -> None:
    cutoff = age_cutoff(db, KEPT_SECONDS, now)
    _prune_notices(db, now, cutoff)
    _prune_intake(db, CONSOLE, cutoff)
    _prune_threads(db, CONSOLE, cutoff)
    for (platform,) in db.all("SELECT DISTINCT platform FROM threads"):
        if heard_at := heard_until(db, platform):
            if newest := _prune_intake(db, platform, heard_at - KEPT_SECONDS):
                newest = max(newest, forgotten_until(db, platform))
                _FORGOTTEN_UNTIL.set(db, platform, newest)
            _prune_threads(db, platform, heard_at - KEPT_SECONDS)


def forgotten_until(db: Db, platform: str) -> float:
    """A message sent by then may have been handled, though its key is gone."""
    return _FORGOTTEN_UNTIL.get(db, platform, 0)


def _prune_intake(db: Db, platform: str, cutoff: float) -> float | None:
    """Forget handled messages from before `cutoff`. Returns when the newest of them was sent."""
    old = "FROM intake WHERE key GLOB ? || ':*' AND message IS NULL AND sent_at < ?"
    newest: float | None = db.value(f"SELECT max(sent_at) {old}", platform, cutoff)
    db.change(f"DELETE {old}", platform, cutoff)
    return newest


def _prune_notices(db: Db, now: float, cutoff: float) -> None:
    """A conversation's own are part of its transcript, and go with it."""
    loose = "conversation_id IS NULL"
    db.change(f"UPDATE notices SET seen_at = ? WHERE {loose} AND seen_at IS NULL", now)
    for (notice_id,) in db.all(
        f"SELECT id FROM notices WHERE {loose} AND seen_at < ?"
        " AND id NOT IN (SELECT notice_id FROM posted_boards)",
        cutoff,
    ):
        shown = "FROM showings WHERE key IN ('notice:' || ?1, 'turned_away:' || ?1)"
        unsent = f"SELECT 1 {shown} AND drawn < version AND platform != ?2"
        if not db.value(unsent, notice_id, CONSOLE):
            db.change(f"DELETE {shown}", notice_id)
            db.change("DELETE FROM notices WHERE id = ?", notice_id)


def _prune_threads(db: Db, platform: str, cutoff: float) -> None:
    """Forget unused threads. Each channel keeps one, by which catching up finds direct messages."""
    channels: set[str] = set()
    for row in db.all(
        "SELECT place, conversation_id IS NULL AND active_at < ?"
        " AND NOT EXISTS (SELECT 1 FROM showings WHERE place = threads.place) AS unused"
        " FROM threads WHERE platform = ? ORDER BY active_at DESC",
        cutoff,
        platform,
    ):
        channel = Place.parse(row["place"]).channel
        if row["unused"] and channel in channels:
            db.change("DELETE FROM threads WHERE place = ?", row["place"])
        channels.add(channel)
