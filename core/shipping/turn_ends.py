"""Acting on the end of each turn, also of one that ended just before a crash."""

import time
from collections.abc import Awaitable, Callable

from core.conversations.turns import TURN_ENDED, Turn, last_turn
from core.store import Db, Store
from core.store.settings import get_setting, set_setting
from core.tasks import Tasks


async def after_turns(
    store: Store, tasks: Tasks, name: str, act: Callable[[Turn], Awaitable[None]]
) -> None:
    """`act` may see a turn again after a restart, so it must notice what it has done already."""

    async def see(turn: Turn) -> None:
        await act(turn)
        await store.run(set_setting, "turn ends", name, turn.ended_at)

    store.listen(TURN_ENDED, lambda turn: tasks.spawn(see(turn)))
    for turn in await store.run(_ended_unseen, name):
        tasks.spawn(see(turn))


def _ended_unseen(db: Db, name: str) -> list[Turn]:
    if (seen := get_setting(db, "turn ends", name)) is None:
        set_setting(db, "turn ends", name, time.time())
        return []
    # Turns that end together are seen in any order, so this looks back a little further.
    since = seen - 5
    rows = db.all("SELECT id FROM conversations WHERE updated_at > ? ORDER BY updated_at", since)
    turns = (last_turn(db, row["id"]) for row in rows)
    return [turn for turn in turns if turn and (turn.ended_at or 0) > since]
