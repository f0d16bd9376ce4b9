"""Small remembered values: a person's choices, a channel's settings, a cursor."""

import json
from typing import Any

from core.store.store import Db


def get_setting(db: Db, scope: str, name: str, default: Any = None) -> Any:
    stored = db.value("SELECT value FROM settings WHERE scope = ? AND name = ?", scope, name)
    return default if stored is None else json.loads(stored)


def set_setting(db: Db, scope: str, name: str, value: Any) -> None:
    """Remember a JSON value; None forgets it."""
    if value is None:
        db.change("DELETE FROM settings WHERE scope = ? AND name = ?", scope, name)
    else:
        db.change("REPLACE INTO settings VALUES (?, ?, ?)", scope, name, json.dumps(value))
