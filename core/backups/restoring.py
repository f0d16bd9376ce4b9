"""Making a backup safe to run on. What waited in it may have been done since."""

from pathlib import Path

from core.agenda.cron import next_fire
from core.agenda.schedules import Schedule, pause_schedule, schedules_due
from core.conversations.stopping import conversations_with_work, stop_conversation
from core.conversations.turn_events import forget_turn_events
from core.conversations.turns import drop_queued_turn, queued_turns
from core.delivery.cards import Card, Text
from core.delivery.notices import post_notice
from core.delivery.showings import CardKey, place_of_card, redraw
from core.integrations.github_watch import skip_news_so_far
from core.store import Db


def forget_what_may_have_happened(db: Db, now: float) -> None:
    # First, since what follows has cards of its own to draw.
    db.change("UPDATE showings SET drawn = version WHERE drawn < version")
    _forget_messages(db)
    _stop_work(db, now)
    _follow_worktrees(db)
    _skip_used_ids(db, now)
    for schedule in schedules_due(db, now):
        _pass_over(db, schedule, now)
    skip_news_so_far(db)
    db.change("DELETE FROM digest_days")
    db.change("DELETE FROM grants")
    db.change("DELETE FROM console_tokens")


def _forget_messages(db: Db) -> None:
    db.change("UPDATE intake SET message = NULL WHERE message IS NOT NULL")
    db.change("DELETE FROM settings WHERE name = 'heard_at'")  # Or chat would be read again.
    for held in db.all("DELETE FROM held_tasks RETURNING id"):
        redraw(db, CardKey("held", held["id"]))


def _stop_work(db: Db, now: float) -> None:
    asking = (row[0] for row in db.all("SELECT conversation_id FROM requests WHERE state = 'open'"))
    for conversation_id in {*conversations_with_work(db), *asking}:
        stop_conversation(db, conversation_id, "a restore from a backup", now)
        for turn in queued_turns(db, conversation_id):
            drop_queued_turn(db, turn.id)
    # An agent's answer to another would start a turn, and a turn's end would start checks.
    db.change("UPDATE errands SET answered = 1 WHERE NOT answered")
    forget_turn_events(db)


def _follow_worktrees(db: Db) -> None:
    """A row that is behind the disk would have the bot clear a folder that holds work."""
    for row in db.all("SELECT id, state, worktree, folder FROM conversations"):
        folder = Path(row["folder"])
        if row["state"] == "spare" or (row["worktree"] == "planned" and folder.exists()):
            db.change("DELETE FROM threads WHERE conversation_id = ?", row["id"])
            db.change("DELETE FROM conversations WHERE id = ?", row["id"])
            db.change("DELETE FROM homes_to_clear WHERE conversation_id = ?", row["id"])
        elif row["worktree"] == "released" and (folder / ".git").exists():
            db.update("conversations", row["id"], worktree="ready", releasing=False, activity="")
            db.change("UPDATE recoveries SET folder = '' WHERE folder = ?", row["folder"])


def _skip_used_ids(db: Db, now: float) -> None:
    """A button in chat from after the backup must not come to mean a new request with its id."""
    for (name,) in db.all("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"):
        used = db.value("SELECT seq FROM sqlite_sequence WHERE name = ?", name) or 0
        db.change("DELETE FROM sqlite_sequence WHERE name = ?", name)
        db.insert("sqlite_sequence", name=name, seq=max(used + 1_000_000, int(now)))


def _pass_over(db: Db, schedule: Schedule, now: float) -> None:
    """Only its creator knows whether a single run has happened."""
    if schedule.cron:
        db.update("schedules", schedule.id, next_at=next_fire(schedule.cron, schedule.zone, now))
        redraw(db, schedule.key)
        return
    pause_schedule(db, schedule, now)
    text = (
        "Threadhand was restored from a backup that was made before this schedule ran, so it may"
        f" have run already. If it has not, `!schedule resume {schedule.id}` starts it."
    )
    card = Card(f"Schedule {schedule.id} is paused", (Text(text),), tone="attention")
    post_notice(db, place_of_card(db, schedule.key) or schedule.place, card)
