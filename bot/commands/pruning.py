"""Keeping the records of delivery from growing without end."""

import asyncio
import time

from bot.app import App
from bot.feature import Feature
from core.delivery.pruning import prune_delivery

_ROUND_SECONDS = 6 * 3600


async def _keep_pruning(app: App) -> None:
    await app.started.wait()
    while True:
        await asyncio.wait([app.tasks.spawn(app.store.run(prune_delivery, time.time()))])
        await asyncio.sleep(_ROUND_SECONDS)


async def start(app: App) -> None:
    app.tasks.spawn(_keep_pruning(app))


FEATURE = Feature(start=start)
