"""Conversations written straight into a store, for tests of lists."""

import json
import os
import time

from core.conversations.records import new_conversation_id
from core.store.store import connect

DAY = 86_400


def seed(db, title, *, age=0.0, said=(), extras=None, **columns):
    """A finished conversation of mina's in the console, unless `columns` say otherwise.

    It has no worktree, because a daemon removes idle ones. Give it only a folder of the test's.
    """
    conversation_id, at = new_conversation_id(db), time.time() - age
    thread = f"web:console:{conversation_id}"
    row = {
        "owner": "slack:UMINA",
        "owner_name": "mina",
        "place": thread,
        "console": thread,
        "repo": "shop",
        "agent": "scripted",
        "isolation": "host",
        "state": "completed",
        "worktree": "off",
        "folder": os.devnull,
        "port": 20_000,
        "created_at": at,
        "updated_at": at,
        "branch": f"agent/{conversation_id}",
        "extras": json.dumps(extras or {}),
        **columns,
    }
    db.insert("conversations", id=conversation_id, title=title, **row)
    db.change("INSERT INTO threads VALUES (?, 'web', ?, ?, ?)", thread, conversation_id, at, at)
    if said:
        reply = db.insert("replies", conversation_id=conversation_id, open=0)
        db.executemany(
            "INSERT INTO entries (reply_id, conversation_id, kind, ref, text)"
            " VALUES (?, ?, 'text', ?, ?)",
            ((reply, conversation_id, str(n), text) for n, text in enumerate(said)),
        )
    return conversation_id


def seed_daemon(daemon, work):
    """Run `work(db)` on the store of a daemon that is not running yet."""
    daemon.data_dir.mkdir(exist_ok=True)
    db = connect(daemon.data_dir / "threadhand.db")
    with db:
        db.execute("BEGIN")
        result = work(db)
    db.close()
    return result
