"""Which threads the bot listens in, and which conversation each belongs to."""

from core.delivery.gaps import heard_until
from core.delivery.places import Place
from core.store import Db


def listen_in(db: Db, place: Place, now: float) -> None:
    db.change(
        "INSERT INTO threads VALUES (?1, ?2, NULL, ?3, ?3) ON CONFLICT (place)"
        " DO UPDATE SET since = min(since, ?3), active_at = max(active_at, ?3)",
        place.key,
        place.platform,
        now,
    )


def bind_thread(db: Db, place: Place, conversation_id: str, now: float) -> None:
    if not db.value("SELECT 1 FROM threads WHERE place = ?", place.key):
        # Replies are compared with this, and they are dated by the platform's clock.
        listen_in(db, place, heard_until(db, place.platform) or now)
    db.change("UPDATE threads SET conversation_id = ? WHERE place = ?", conversation_id, place.key)


def unbind_thread(db: Db, place: Place) -> None:
    db.change("UPDATE threads SET conversation_id = NULL WHERE place = ?", place.key)


def conversation_at(db: Db, place: Place) -> str | None:
    found: str | None = db.value("SELECT conversation_id FROM threads WHERE place = ?", place.key)
    return found


def threads_of(db: Db, conversation_id: str) -> list[Place]:
    rows = db.all("SELECT place FROM threads WHERE conversation_id = ?", conversation_id)
    return [Place.parse(row["place"]) for row in rows]
