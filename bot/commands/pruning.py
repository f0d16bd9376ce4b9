"""Keeping the records of delivery from growing without end."""

import time

from bot.app import App
from bot.feature import Feature
from bot.scheduler import every
from core.delivery.pruning import prune_delivery

_ROUND_SECONDS = 6 * 3600


async def start(app: App) -> None:
    every(app, _ROUND_SECONDS, lambda: app.store.run(prune_delivery, time.time()))


FEATURE = Feature(start=start)
