import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from bot.cli._backup import make_backup, restore_backup
from core.agenda.schedules import list_schedules, schedules_due
from core.agents.installed import InstalledAgents, write_whole
from core.conversations.turns import Ending, Prompt, end_turn, queue_turn, start_next_turn
from core.delivery.notices import get_notice, note_card, post_notice
from core.delivery.places import Place
from core.errors import Refusal
from core.integrations.github_watch import News, Watched, record_news, watch_pull_request
from core.store.store import connect
from tests.support.daemon import ROOT
from tests.support.seeding import seed


def test_nothing_is_overwritten_by_a_backup_or_by_a_bad_restore(tmp_path):
    data, backup = tmp_path / "data", tmp_path / "copy.db"
    with pytest.raises(Refusal, match="no store"):
        make_backup(data, backup)
    data.mkdir()
    connect(data / "threadhand.db").close()
    make_backup(data, backup)
    for target, reason in [(backup, "exists already"), (tmp_path / "no/copy.db", "not written")]:
        with pytest.raises(Refusal, match=reason):
            make_backup(data, target)

    whole, store = backup.read_bytes(), (data / "threadhand.db").read_bytes()
    for content in (b"", b"not a database" * 100, whole[: len(whole) // 2]):
        backup.write_bytes(content)
        with pytest.raises(Refusal, match="not a whole Threadhand backup"):
            restore_backup(data, backup)
    backup.write_bytes(whole)
    with closing(connect(backup)) as db:
        db.execute("PRAGMA user_version = 9999")
    with pytest.raises(Refusal, match="newer Threadhand"):
        restore_backup(data, backup)
    assert (data / "threadhand.db").read_bytes() == store

    backup.write_bytes(whole)
    write_whole(data / "agents/agents.json", b'{"agents": {"otter": {"disabled": true}}}')
    assert (restore_backup(data, backup) / "threadhand.db").read_bytes() == store
    assert restore_backup(tmp_path / "another machine", backup) is None
    assert (
        InstalledAgents(data).get("otter").disabled
        and not InstalledAgents(tmp_path / "another machine").agents
    )


KILLED_AT_STEP = """
import os, sys
from pathlib import Path
from bot.cli import _backup as backup
from core.store import store

def in_a_copy(work, *args):
    if not (child := os.fork()):
        work(*args)
        os._exit(0)
    return os.waitpid(child, 0)[1]

def write(data):
    db = store.connect(data / "threadhand.db")
    db.insert("accounts", key="newer", name="")  # It stays in the log, as after a crash.
    os._exit(0)

def die_at(step, name, *paths):
    steps = iter(range(step, -1, -1))
    changes = ("os.rename", "os.remove", "os.mkdir", "sqlite3.connect", "shutil.copyfile")
    sys.addaudithook(lambda event, _: event in changes and not next(steps) and os._exit(9))
    getattr(backup, name)(*paths)

root, name = Path(sys.argv[1]), sys.argv[2]
for step in range(100):
    (data := root / f"data-{step}").mkdir()
    in_a_copy(write, data)
    file = root / "older.db" if name == "restore_backup" else data / "copy.db"
    if not in_a_copy(die_at, step, name, data, file):
        break
"""


def kill_at_every_step(root, name):
    """A data folder for each step; in the last, nothing was killed."""
    subprocess.run([sys.executable, "-c", KILLED_AT_STEP, root, name], check=True, cwd=ROOT)
    return sorted(root.glob("data-*"), key=lambda data: int(data.name[5:]))


def accounts_in(store):
    with closing(connect(store)) as db:
        return [row["key"] for row in db.all("SELECT key FROM accounts")]


def test_a_kill_at_any_step_of_a_restore_leaves_one_store_or_the_other(tmp_path):
    with closing(connect(tmp_path / "older.db")) as db:
        db.insert("accounts", key="older", name="")
    found = []
    for data in kill_at_every_step(tmp_path, "restore_backup"):
        found += accounts_in(data / "threadhand.db") or ["nothing"]
        if found[-1] == "older":
            assert accounts_in(next(data.glob("replaced-*/threadhand.db"))) == ["newer"]
    assert found == sorted(found) and set(found) == {"newer", "older"}


def test_a_killed_backup_leaves_no_half_file_and_the_next_clears_its_draft(tmp_path):
    folders = kill_at_every_step(tmp_path, "make_backup")
    assert any(list(data.glob(".*/draft")) for data in folders)
    for data in folders:
        if not (data / "copy.db").exists():
            make_backup(data, data / "copy.db")
            assert not list(data.glob(".*/draft"))
        assert accounts_in(data / "copy.db") == accounts_in(data / "threadhand.db") == ["newer"]


def restored(tmp_path, fill):
    with closing(connect(tmp_path / "copy.db")) as db:
        fill(db)
    restore_backup(tmp_path / "data", tmp_path / "copy.db")
    return closing(connect(tmp_path / "data/threadhand.db"))


def test_nothing_that_was_waiting_in_a_backup_is_due_after_its_restore(tmp_path):
    now = time.time()

    def fill(db):
        own = seed(db, "Deploy")
        usual = {"creator": "slack:UMINA", "creator_name": "mina", "place": "slack:C1:", "task": ""}
        for cron, next_at in ((None, now - 60), ("0 9 * * *", now - 60), (None, now + 3600)):
            db.insert("schedules", cron=cron, next_at=next_at, zone="UTC", **usual)
        db.insert("errands", chain=1, sender=own)
        db.insert("held_tasks", person="", place="", message="", task="", problem="")
        db.insert("digest_days", reader="slack:UMINA", done_day="2020-01-01")
        db.insert("turn_subscribers", name="checks")
        queue_turn(db, own, Prompt("slack:UMINA", "mina", "Deploy"), now)
        end_turn(db, start_next_turn(db, own, now), Ending("done"), now)
        post_notice(db, Place("slack", "C1"), note_card("Posted since."))
        watch_pull_request(db, own, "acme/shop", 7, "")

    with restored(tmp_path, fill) as db:
        assert not schedules_due(db, now + 1)
        assert [each.paused for each in list_schedules(db)] == [True, False, False]
        [(due,)] = db.all("SELECT key FROM showings WHERE drawn < version")
        assert get_notice(db, due.partition(":")[2]).title == "Schedule 1 is paused"
        for waiting in ("errands WHERE NOT answered", "held_tasks", "digest_days", "turn_events"):
            assert not db.all(f"SELECT 1 FROM {waiting}")
        told, watched = [], Watched(**db.one("SELECT * FROM pull_requests"))
        for keys in (["told since"], ["told since", "new"]):
            news = News(SimpleNamespace(state="open"), [SimpleNamespace(key=key) for key in keys])
            record_news(db, watched, news, lambda db, watched, new: told.extend(new.remarks))
        assert [remark.key for remark in told] == ["new"]


def test_a_restore_leaves_alone_what_has_been_worked_in_since(tmp_path):
    (tmp_path / "restored since/.git").mkdir(parents=True)

    def fill(db):
        seed(db, "", state="spare")
        seed(db, "Released", worktree="released", folder=str(tmp_path / "restored since"))

    with restored(tmp_path, fill) as db:
        assert [row[0] for row in db.all("SELECT worktree FROM conversations")] == ["ready"]
        assert not db.all("SELECT 1 FROM homes_to_clear")
