"""Deleting old rows that belong to no conversation, and so would never go with one."""

from adapters.web.uploads import prune_uploads
from core.agenda.schedules import prune_schedules
from core.installs.fleet import prune_jobs
from core.installs.saved_sessions import prune_saved_sessions
from core.starting.held_tasks import prune_held_tasks
from core.store import Db
from core.teamwork.messages import prune_errands

MOST_KEPT = 200
"""Of the agent jobs that have ended, and of the single schedules that have run."""
_MOST_SESSIONS = 2_000


def prune_store(db: Db, now: float) -> None:
    prune_held_tasks(db, now)
    prune_jobs(db, MOST_KEPT)
    prune_schedules(db, MOST_KEPT)
    prune_saved_sessions(db, _MOST_SESSIONS)
    prune_uploads(db, now)
    prune_errands(db)
