"""Deleting old rows that belong to no conversation, and so would never go with one."""

from bot.start.pending import HELD_DAYS, let_go
from core.store import Db
from core.store.ages import age_cutoff

MOST_KEPT = 200
"""Of the agent jobs that have ended, and of the single schedules that have run."""
_MOST_SESSIONS = 2_000


def prune_store(db: Db, now: float) -> None:
    _prune_held_tasks(db, now)
    _keep_newest(db, "agent_jobs", "phase IN ('done', 'unready', 'failed')", "agent_job")
    _keep_newest(db, "schedules", "next_at IS NULL", "schedule")
    # The newest stays, so that a number on an old button never comes to mean another session.
    sql = "SELECT id FROM saved_sessions ORDER BY id DESC LIMIT -1 OFFSET ?"
    db.change(f"DELETE FROM saved_sessions WHERE id IN ({sql})", _MOST_SESSIONS)
    db.change("DELETE FROM console_uploads WHERE expires_at < ?", age_cutoff(db, 86_400, now))
    # A chain is counted for as long as any conversation in it is left.
    db.change(
        "DELETE FROM errands WHERE chain NOT IN"
        " (SELECT chain FROM errands WHERE sender NOT NULL OR turn_id NOT NULL)"
    )
    # The message that opens a run's thread is looked for only while its slot is due.
    db.change(
        "DELETE FROM showings WHERE key GLOB 'schedule_run:*' AND drawn = version AND NOT EXISTS"
        " (SELECT 1 FROM schedules WHERE key GLOB 'schedule_run:' || schedules.id || '@*'"
        "  AND next_at - 1 < CAST(substr(key, instr(key, '@') + 1) AS REAL))"
    )


def _prune_held_tasks(db: Db, now: float) -> None:
    db.change("UPDATE held_tasks SET seen_at = ? WHERE seen_at IS NULL", now)
    cutoff = age_cutoff(db, HELD_DAYS * 86_400, now)
    for held in db.all("SELECT id FROM held_tasks WHERE seen_at < ?", cutoff):
        let_go(db, held["id"])
    db.change(
        "DELETE FROM showings WHERE key GLOB 'held:*' AND (drawn = version OR platform = 'web')"
        " AND NOT EXISTS (SELECT 1 FROM held_tasks WHERE id = substr(key, 6))"
    )


def _keep_newest(db: Db, table: str, has_ended: str, card_kind: str) -> None:
    """The messages that showed the others stay as they are."""
    older = f"SELECT id FROM {table} WHERE {has_ended} ORDER BY id DESC LIMIT -1 OFFSET ?"
    for row in db.all(f"DELETE FROM {table} WHERE id IN ({older}) RETURNING id", MOST_KEPT):
        db.change("DELETE FROM showings WHERE key = ?", f"{card_kind}:{row['id']}")
