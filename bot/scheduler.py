"""Looking in the store for what is due, and doing it. Nothing about time is kept in memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from bot.app import App
from core.store import Db
from core.tasks import wait_for_event

T = TypeVar("T")
TICK_SECONDS = 10.0
RETRY_SECONDS = 60.0
PATIENCE_SECONDS = 3600.0
"""How long after its time a thing still waits for a platform to say who can read a place."""


def keep_time(
    app: App,
    find_due: Callable[[Db, float], Mapping[str, T]],
    do: Callable[[App, T, float], Awaitable[None]],
    wake_on: str = "",
) -> None:
    """Each due thing gets a task of its own, so that one which hangs or fails holds up no other.

    It stays due, and is tried again, until `do` has recorded it. `wake_on` is a signal's topic.
    """
    busy: set[str] = set()
    woken = asyncio.Event()

    async def attend(key: str, item: T, now: float) -> None:
        try:
            await do(app, item, now)
        finally:
            busy.discard(key)

    async def look() -> None:
        # Taken before the query: what ends during it may still be found due.
        skipped, now = set(busy), time.time()
        for key, item in (await app.store.run(find_due, now)).items():
            if key not in skipped:
                busy.add(key)
                app.tasks.spawn(attend(key, item, now))

    async def tick() -> None:
        await app.started.wait()
        while True:
            woken.clear()
            await asyncio.wait([app.tasks.spawn(look())])
            await wait_for_event(woken, TICK_SECONDS - time.time() % TICK_SECONDS)

    if wake_on:
        app.store.listen(wake_on, lambda _: woken.set())
    app.tasks.spawn(tick())
