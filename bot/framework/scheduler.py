"""Looking in the store for what is due, and doing it. Nothing about time is kept in memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

from bot.framework.app import App
from core.store import Db, Signal
from core.tasks import wait_for_event

T = TypeVar("T")
Job = Callable[[], Coroutine[Any, Any, object]]
TICK_SECONDS = 10.0
RETRY_SECONDS = 60.0
PATIENCE_SECONDS = 3600.0
"""How long after its time a thing still waits for a platform to say who can read a place."""


def keep_time(
    app: App,
    find_due: Callable[[Db, float], Mapping[str, T]],
    do: Callable[[App, T, float], Awaitable[None]],
    wake_on: Sequence[Signal[Any]] = (),
) -> None:
    """Each due thing gets a task of its own, so that one which hangs or fails holds up no other.

    It stays due, and is tried again, until `do` has recorded it.
    """
    busy: set[str] = set()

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

    _repeat(app, look, lambda: TICK_SECONDS - time.time() % TICK_SECONDS, wake_on)


def every(app: App, seconds: float, job: Job, wake_on: Sequence[Signal[Any]] = ()) -> None:
    """Do the job once the bot has started, then after each such pause or one of the signals.

    A round that fails is logged, and the next one still comes.
    """
    _repeat(app, job, lambda: seconds, wake_on)


def _repeat(app: App, job: Job, pause: Callable[[], float], wake_on: Sequence[Signal[Any]]) -> None:
    woken = asyncio.Event()

    async def repeat() -> None:
        await app.started.wait()
        while True:
            woken.clear()
            await asyncio.wait([app.tasks.spawn(job())])
            await wait_for_event(woken, pause())

    for topic in wake_on:
        app.store.listen(topic, lambda _: woken.set())
    app.tasks.spawn(repeat())
