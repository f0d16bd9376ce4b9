"""Small remembered values: a person's choices, a channel's settings, a cursor."""

import json
from dataclasses import dataclass
from typing import Generic, TypeVar, cast, overload

from core.store.store import Db

T = TypeVar("T")


@dataclass(frozen=True)
class Setting(Generic[T]):
    """A value that is stored as JSON, once for each scope: a person, a channel, a platform."""

    name: str

    @overload
    def get(self, db: Db, scope: str) -> T | None: ...
    @overload
    def get(self, db: Db, scope: str, default: T) -> T: ...
    def get(self, db: Db, scope: str, default: T | None = None) -> T | None:
        stored = db.value(
            "SELECT value FROM settings WHERE scope = ? AND name = ?", scope, self.name
        )
        return default if stored is None else cast(T, json.loads(stored))

    def set(self, db: Db, scope: str, value: T | None) -> None:
        """None forgets it."""
        if value is None:
            db.change("DELETE FROM settings WHERE scope = ? AND name = ?", scope, self.name)
        else:
            db.change("REPLACE INTO settings VALUES (?, ?, ?)", scope, self.name, json.dumps(value))
