"""Rows that held a fact only as a sentence are understood after the migration."""

import sqlite3
from importlib.resources import files

import pytest

from core.conversations.prompt_notes import awaits_fork_recap
from core.conversations.turns import get_turn
from core.store.migrate import migrate
from core.store.store import Db
from tests.support.seeding import seed

RELEASED_FORMAT = 19
SIGNED_OUT = "Codex is not signed in. An admin should sign it in on the daemon's machine"


@pytest.fixture
def db():
    db = sqlite3.connect(":memory:", isolation_level=None, factory=Db)
    db.row_factory, db.signals = sqlite3.Row, []
    for script in sorted(files("core.store").joinpath("migrations").iterdir(), key=str):
        if int(script.name[:3]) <= RELEASED_FORMAT:
            db.executescript(script.read_text())
    db.execute(f"PRAGMA user_version = {RELEASED_FORMAT}")
    yield db
    db.close()


@pytest.mark.parametrize(
    ("detail", "failure", "url"),
    [
        (f"{SIGNED_OUT} (https://a.example/b), then retry.", "signed_out", "https://a.example/b"),
        (f"{SIGNED_OUT}, then retry.", "signed_out", ""),
        ("Codex answered with an error (https://a.example), then retry.", None, ""),
    ],
)
def test_a_turn_that_failed_signed_out(db, detail, failure, url):
    turn_id = db.insert(
        "turns",
        conversation_id=seed(db, "a task"),
        position=1,
        author="slack:U1",
        author_name="mina",
        origin="person",
        text="hello",
        state="ended",
        outcome="failed",
        detail=detail,
        created_at=0,
    )

    migrate(db)

    turn = get_turn(db, turn_id)
    assert (turn.failure, turn.sign_in_url) == (failure, url)


def test_recaps_that_the_agent_has_yet_to_get(db):
    fork_id = seed(db, "a fork")
    for text in (
        "[This conversation is a fork of another, with a copy of its files. Before the fork:]\n> a",
        "[You are taking over a conversation. Its files are in place. So far:]\n> a",
        "> [This conversation is a fork of another",
    ):
        db.insert("memos", conversation_id=fork_id, text=text)

    migrate(db)

    recaps = [row["recap"] for row in db.all("SELECT recap FROM memos ORDER BY id")]
    assert recaps == ["fork", "takeover", None]
    assert awaits_fork_recap(db, fork_id)


def test_a_release_that_was_cut_short(db):
    cut_short = seed(db, "one", worktree="released", activity="Removing the worktree")
    seed(db, "two", worktree="released")

    migrate(db)

    assert [row["id"] for row in db.all("SELECT id FROM conversations WHERE releasing")] == [
        cut_short
    ]
