"""Running transactions off the event loop, and telling listeners what they committed."""

import asyncio
import logging
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from core.errors import Refusal
from core.store.ages import NOTE_SECONDS, note_time
from core.store.migrate import migrate

log = logging.getLogger(__name__)
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_WRITE)
_FULL_DISK_SECONDS = 0.25
P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Signal(Generic[T]):
    """A kind of news that a transaction can give. `T` is what its listeners are called with."""

    name: str


class Db(sqlite3.Connection):
    signals: list[tuple[Signal[Any], Any]]

    def signal(self, topic: Signal[T], value: T) -> None:
        """Call the topic's listeners, on the loop, once this transaction has committed.

        A signal only saves polling. It dies with the process, so what it announces is a row.
        """
        self.signals.append((topic, value))

    def one(self, sql: str, *values: Any) -> sqlite3.Row | None:
        rows: list[sqlite3.Row] = self.execute(sql, values).fetchall()
        return rows[0] if rows else None

    def all(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        return self.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        row = self.one(sql, *values)
        return row[0] if row else None

    def change(self, sql: str, *values: Any) -> int:
        """Run a write, and return how many rows it changed."""
        return self.execute(sql, values).rowcount

    def insert(self, /, table: str, **columns: Any) -> int:
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self.execute(sql, tuple(columns.values())).lastrowid or 0

    def update(self, /, table: str, row_id: int | str, **columns: Any) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self.execute(f"UPDATE {table} SET {assignments} WHERE id = ?", (*columns.values(), row_id))


def connect(path: Path | str) -> Db:
    """Open the store, making or upgrading it as needed."""
    try:
        db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, factory=Db)
        db.signals = []
        db.row_factory = sqlite3.Row
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        migrate(db)
    except sqlite3.DatabaseError as error:
        raise Refusal(
            f"The store {path} cannot be opened: {error}.",
            fix="Check the disk and the folder's permissions, or restore a backup.",
        ) from error
    db.execute("PRAGMA foreign_keys = ON")
    return db


class Store:
    def __init__(self, path: Path | str) -> None:
        self.is_full = False
        self.giving_up = threading.Event()
        """Set to stop waiting for room on a full disk."""
        self._db = connect(path)
        self._time_noted = 0.0
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="store")
        self._listeners: dict[Signal[Any], list[Callable[[Any], object]]] = defaultdict(list)

    async def run(
        self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` in one transaction. It commits even if the caller is cancelled meanwhile."""
        loop = asyncio.get_running_loop()

        def transact() -> T:
            self._note_time()
            db = self._db
            db.signals = []
            with db:
                db.execute("BEGIN IMMEDIATE")
                result = work(db, *args, **kwargs)
            if db.signals:
                loop.call_soon_threadsafe(self._announce, db.signals)
            return result

        return await asyncio.shield(loop.run_in_executor(self._thread, self._with_room, transact))

    async def run_without_transaction(self, work: Callable[[Db], T]) -> T:
        """For what SQLite refuses inside one, such as `VACUUM`. All other work waits."""
        loop = asyncio.get_running_loop()
        return await asyncio.shield(loop.run_in_executor(self._thread, work, self._db))

    def _note_time(self) -> None:
        """Before each transaction, so that no row is stamped by a clock that went unseen."""
        if abs((now := time.time()) - self._time_noted) > NOTE_SECONDS:
            note_time(self._db, now)
            self._time_noted = now

    def _with_room(self, transact: Callable[[], T]) -> T:
        """On a full disk everything waits, in order, so that nothing is lost or half done."""
        while True:
            try:
                result = transact()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode not in _NO_ROOM or self.giving_up.is_set():
                    raise
                if not self.is_full:
                    log.error("The store's disk is full. All work waits until there is room.")
                self.is_full = True
                self.giving_up.wait(_FULL_DISK_SECONDS)
            else:
                self.is_full = False
                return result

    def listen(self, topic: Signal[T], listener: Callable[[T], object]) -> Callable[[], None]:
        """Hear a topic's signals. Returns the function that ends the listening."""
        self._listeners[topic].append(listener)
        return lambda: self._listeners[topic].remove(listener)

    async def signal(self, topic: Signal[T], value: T) -> None:
        """For news that goes with no change. It is heard after that of earlier transactions."""
        await self.run(lambda db: db.signal(topic, value))

    def _announce(self, signals: list[tuple[Signal[Any], Any]]) -> None:
        loop = asyncio.get_running_loop()
        for topic, value in signals:
            for listener in self._listeners[topic]:
                loop.call_soon(listener, value)

    def close(self) -> None:
        self._thread.shutdown()
        self._db.close()
