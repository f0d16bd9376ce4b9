"""Storing each message once, before it is acknowledged, and handling a thread's in order."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Concatenate, ParamSpec, TypeVar

from pydantic import TypeAdapter

from core.delivery.events import Gap, Message
from core.delivery.gaps import find_gap, set_heard
from core.delivery.places import Place
from core.delivery.pruning import forgotten_until
from core.delivery.threads import listen_in
from core.store import Db, Store
from core.tasks import Tasks

P = ParamSpec("P")
T = TypeVar("T")
_STRAYS = 200
"""Replies in other threads that are kept in mind, though never stored."""


@cache
def message_codec() -> TypeAdapter[Message]:
    return TypeAdapter(Message)


class Incoming:
    """A stored message. Until it is marked handled, a restart hands it out again."""

    def __init__(self, store: Store, message: Message) -> None:
        self.message = message
        self.handled = asyncio.Event()
        self._store = store

    async def commit(
        self, effect: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run the message's effect and mark it handled, together. The thread's next may start."""

        def transaction(db: Db) -> T:
            db.change("UPDATE intake SET message = NULL WHERE key = ?", self.message.key)
            return effect(db, *args, **kwargs)

        result = await self._store.run(transaction)
        self.handled.set()
        return result


class Intake:
    def __init__(self, store: Store, handle: Callable[[Incoming], Awaitable[None]]) -> None:
        self.unhandled: dict[str, Incoming] = {}
        """By message key."""
        self._store = store
        self._handle = handle
        self._last: dict[Place, Incoming] = {}
        self._strays: deque[Message] = deque(maxlen=_STRAYS)
        self._tasks = Tasks()
        self._open = asyncio.Event()

    async def resume(self) -> None:
        """Line up what was stored but not handled before the last stop."""
        for message in await self._store.run(_unhandled):
            self._enqueue(message)

    def open(self) -> None:
        """Begin handling. Until now, messages were only stored."""
        self._open.set()

    async def receive(self, message: Message) -> None:
        if await self._store.run(_claim, message):
            self._enqueue(message)
            if message.addressed:
                await self._take_strays(message.place)
        elif not message.addressed and message.place.thread != message.id:
            self._strays.append(message)

    async def _take_strays(self, place: Place) -> None:
        """A mention that had to be sent again can come after the replies to it."""
        for stray in [each for each in self._strays if each.place == place]:
            if await self._store.run(_claim, stray):
                self._enqueue(stray)

    async def gap(self, platform: str, now: float) -> Gap | None:
        return await self._store.run(find_gap, platform, now)

    async def heard(self, platform: str, until: float) -> None:
        await self._store.run(set_heard, platform, until)

    async def close(self) -> None:
        """From now on messages are only stored, so none overtakes one that this cuts off."""
        self._open.clear()
        await self._tasks.close()

    def _enqueue(self, message: Message) -> None:
        incoming = self.unhandled[message.key] = Incoming(self._store, message)
        self._tasks.spawn(self._run(incoming, self._last.get(message.place)))
        self._last[message.place] = incoming

    async def _run(self, incoming: Incoming, previous: Incoming | None) -> None:
        try:
            await self._open.wait()
            if previous:
                await previous.handled.wait()
            await self._handle(incoming)
            if not incoming.handled.is_set():
                await incoming.commit(lambda db: None)
        finally:
            incoming.handled.set()
            del self.unhandled[incoming.message.key]
            if self._last.get(incoming.message.place) is incoming:
                del self._last[incoming.message.place]


def _claim(db: Db, message: Message) -> bool:
    """False for a repeat, and for talk in a thread from before the bot was part of it."""
    since = db.value("SELECT since FROM threads WHERE place = ?", message.place.key)
    if not message.addressed and (since is None or since > message.sent_at):
        return False
    if message.sent_at <= forgotten_until(db, message.place.platform):
        return False
    listen_in(db, message.place, message.sent_at)
    stored = message_codec().dump_json(message)
    sql = "INSERT OR IGNORE INTO intake (key, message, sent_at) VALUES (?, ?, ?)"
    return db.change(sql, message.key, stored, message.sent_at) == 1


def _unhandled(db: Db) -> list[Message]:
    rows = db.all("SELECT message FROM intake WHERE message IS NOT NULL ORDER BY id")
    return [message_codec().validate_json(row["message"]) for row in rows]
