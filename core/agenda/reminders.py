"""Reminding a request's owner once, then its approvers, outside each one's quiet hours."""

from sqlite3 import Row

from core.access.people import person_id_of
from core.agenda.preferences import get_habits
from core.config import Config
from core.conversations.notifying import whom_to_notify
from core.delivery.showings import CardKey, Priority, redraw, show_in_conversation
from core.requests.rows import Request
from core.store import Db

_OF_REQUEST = "SELECT * FROM reminders WHERE request_id = ?"
_LONGEST_SNOOZE = 8 * 86_400
_CLOCK_SLACK = 3600


def send_reminders(db: Db, config: Config, now: float) -> None:
    """Those who are due together share a card, in the request's own threads."""
    for row in db.all(
        "DELETE FROM reminders WHERE (SELECT state FROM requests WHERE id = request_id) != 'open'"
        " RETURNING *"
    ):
        _redraw(db, row)
    first = config.digest.remind_minutes * 60
    for row in db.all(
        "SELECT * FROM requests WHERE state = 'open'"
        " AND (?1 AND (created_at <= ?2 - ?1 OR created_at > ?2 + ?3)"
        "  OR id IN (SELECT request_id FROM reminders))",
        *(first, now, _CLOCK_SLACK),
    ):
        request = Request.from_row(row)
        due = [who for who, at in _owed(db, config, request, now).items() if at <= now]
        awake = [who for who in due if not get_habits(db, config, who).is_quiet(now)]
        for who in awake:
            db.change("REPLACE INTO reminders VALUES (?, ?, NULL, ?)", request.id, who, int(now))
        if awake:
            key = CardKey("reminder", f"{request.id}@{int(now)}")
            show_in_conversation(db, key, request.conversation_id, Priority.REQUEST)


def _owed(db: Db, config: Config, request: Request, now: float) -> dict[str, float]:
    """Who is still to be reminded, and from when."""
    rows = {row["who"]: row for row in db.all(_OF_REQUEST, request.id)}
    snoozed = {who: row["due_at"] for who, row in rows.items() if not row["sent_at"]}
    owed = {who: now if at > now + _LONGEST_SNOOZE else at for who, at in snoozed.items()}
    if not config.digest.remind_minutes:
        return owed
    owner = db.value("SELECT owner FROM conversations WHERE id = ?", request.conversation_id)
    deciders = [person_id_of(config, key) for key in whom_to_notify(db, config, request)]
    # Where a rule wants someone other than the owner, those others come first.
    firsts = [owner] if owner in deciders else deciders
    at = _after(request.created_at, config.digest.remind_minutes, now)
    owed |= {who: at for who in firsts if who not in rows}
    if config.digest.escalate_minutes and owner in rows and rows[owner]["sent_at"]:
        at = _after(rows[owner]["sent_at"], config.digest.escalate_minutes, now)
        owed |= {who: at for who in deciders if who not in rows}
    return owed


def _after(stamp: float, minutes: float, now: float) -> float:
    """How long ago a time in the future was is not known, and early is better than never."""
    return now if stamp > now + _CLOCK_SLACK else stamp + minutes * 60


def reminded_together(db: Db, request_id: str, sent_at: str) -> list[str]:
    sql = "SELECT who FROM reminders WHERE request_id = ? AND sent_at = ?"
    return [row["who"] for row in db.all(sql, request_id, sent_at)]


def snooze(db: Db, request_id: int, person_id: str, until: float) -> None:
    """Keep a request out of one person's inbox and digest until then, and then remind them."""
    if row := db.one(f"{_OF_REQUEST} AND who = ?", request_id, person_id):
        _redraw(db, row)
    db.change("REPLACE INTO reminders VALUES (?, ?, ?, NULL)", request_id, person_id, until)


def snoozed_by(db: Db, person_id: str, now: float) -> dict[int, float]:
    """Until when, by request."""
    sql = "SELECT request_id, due_at FROM reminders WHERE who = ? AND due_at > ?"
    return {row[0]: row[1] for row in db.all(sql, person_id, now)}


def _redraw(db: Db, row: Row) -> None:
    redraw(db, CardKey("reminder", f"{row['request_id']}@{row['sent_at']}"), Priority.ANSWER)
