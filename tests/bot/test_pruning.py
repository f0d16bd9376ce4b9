import time

import pytest

from bot.features.operations.pruning import MOST_KEPT, prune_store
from core.delivery.places import Place
from core.delivery.showings import CardKey, show
from core.store.ages import note_time
from core.store.store import connect
from tests.support.seeding import DAY, seed

CHANNEL = Place("slack", "C1")
SCHEDULE = {"creator": "slack:UMINA", "creator_name": "mina", "place": CHANNEL.key, "task": ""}


@pytest.fixture
def db():
    db = connect(":memory:")
    yield db
    db.close()


def column(db, sql):
    return [row[0] for row in db.all(sql)]


def test_only_the_newest_ended_jobs_and_spent_schedules_stay(db):
    going = db.insert("agent_jobs", agent="otter", verb="install", phase="downloading")
    coming = db.insert("schedules", next_at=1, **SCHEDULE)
    for _ in range(MOST_KEPT + 50):
        job = db.insert("agent_jobs", agent="otter", verb="check", phase="done")
        show(db, CardKey("agent_job", job), CHANNEL)
        db.insert("schedules", **SCHEDULE)
    prune_store(db, time.time())
    assert column(db, "SELECT id FROM agent_jobs") == [going, *range(52, 252)]
    assert column(db, "SELECT id FROM schedules ORDER BY id") == [coming, *range(52, 252)]
    assert db.value("SELECT count(*) FROM showings") == MOST_KEPT


def test_a_held_task_goes_after_30_days_but_not_when_the_clock_jumps(db):
    now = time.time()
    note_time(db, now)
    for seen_at in (now - 31 * DAY, None):
        texts = dict.fromkeys(("person", "place", "message", "task", "problem"), "")
        db.insert("held_tasks", seen_at=seen_at, **texts)
    for moment in (now, now + 400 * DAY):
        note_time(db, moment)
        prune_store(db, moment)
        assert column(db, "SELECT id FROM held_tasks") == [2]


def test_past_runs_and_chains_that_nobody_is_in_leave_no_rows(db):
    schedule = db.insert("schedules", cron="0 * * * *", next_at=7200.0, **SCHEDULE)
    for slot in (3600.0, 7200.0):
        show(db, CardKey("schedule_run", f"{schedule}@{slot}"), CHANNEL)
    db.change("UPDATE showings SET drawn = version")
    for chain, sender in ((1, None), (2, None), (2, seed(db, "Still here"))):
        db.insert("errands", chain=chain, sender=sender, answered=1)
    prune_store(db, time.time())
    assert column(db, "SELECT key FROM showings") == ["schedule_run:1@7200.0"]
    assert column(db, "SELECT chain FROM errands") == [2, 2]
