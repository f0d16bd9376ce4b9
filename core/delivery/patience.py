"""Asking a platform again until it answers. Cards need none of this: the outbox retries them."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from core.delivery.surface import SlowDown, Unavailable

log = logging.getLogger(__name__)
T = TypeVar("T")
_LONGEST_PAUSE = 10.0


async def patiently(ask: Callable[[], Awaitable[T]], seconds: float = math.inf) -> T:
    """Raises the last failure once the time is up."""
    give_up_at, pause = time.monotonic() + seconds, 0.25
    while True:
        try:
            return await ask()
        except (SlowDown, Unavailable) as error:
            if time.monotonic() >= give_up_at:
                raise
            log.info("Will ask again: %r", error)
            await asyncio.sleep(error.seconds if isinstance(error, SlowDown) else pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
