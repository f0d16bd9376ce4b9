"""Acting on the end of each turn, also of one that ended just before a crash.

`end_turn` writes a row in `turn_events` for each subscriber. It goes once that one has acted.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from core.conversations.turns import TURN_ENDED, Turn
from core.store import Db, Store
from core.tasks import Tasks

log = logging.getLogger(__name__)


async def subscribe(
    store: Store, tasks: Tasks, name: str, act: Callable[[Turn], Awaitable[None]]
) -> None:
    """Call `act` for each turn that ends from now on, and for those that it has not finished with.

    A conversation's turns come in order, and no conversation waits for another. A call that a
    crash cut short is made again, so `act` must notice what it has done. One that raises is not.
    """
    locks = WeakValueDictionary[str, asyncio.Lock]()

    async def catch_up(conversation_id: str) -> None:
        async with locks.setdefault(conversation_id, asyncio.Lock()):
            for event_id, turn in await store.run(_events_for, name, conversation_id):
                try:
                    await act(turn)
                except Exception:
                    log.exception("%s failed after a turn of %s", name, conversation_id)
                await store.run(Db.change, "DELETE FROM turn_events WHERE id = ?", event_id)

    store.listen(TURN_ENDED, lambda turn: tasks.spawn(catch_up(turn.conversation_id)))
    for conversation_id in await store.run(_add_subscriber, name):
        tasks.spawn(catch_up(conversation_id))


def forget_turn_events(db: Db) -> None:
    db.change("DELETE FROM turn_events")


def _add_subscriber(db: Db, name: str) -> list[str]:
    """Returns the conversations whose events wait for it."""
    db.change("INSERT OR IGNORE INTO turn_subscribers (name) VALUES (?)", name)
    rows = db.all(
        "SELECT DISTINCT conversation_id FROM turn_events JOIN turns ON turns.id = turn_id"
        " WHERE subscriber = ?",
        name,
    )
    return [row["conversation_id"] for row in rows]


def _events_for(db: Db, name: str, conversation_id: str) -> list[tuple[int, Turn]]:
    """A turn that has gone back to the queue is left out, until it ends again."""
    rows = db.all(
        "SELECT turn_events.id AS event_id, turns.* FROM turn_events"
        " JOIN turns ON turns.id = turn_id"
        " WHERE subscriber = ? AND conversation_id = ? AND state = 'ended' ORDER BY event_id",
        name,
        conversation_id,
    )
    return [(row["event_id"], Turn.from_row(row)) for row in rows]
