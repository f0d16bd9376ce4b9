"""Background work that keeps the data folder small, and free of what was deleted."""

import asyncio
import logging
import sqlite3
import time

from bot.features.operations.pruning import prune_store
from bot.framework.app import App
from bot.framework.calls import Press
from bot.framework.feature import Feature, Handler
from bot.framework.scheduler import every
from core.changes.clearing_homes import clear_homes
from core.changes.expiring import keep_longer
from core.changes.releasing import RELEASED
from core.conversations.lookups import is_any_working
from core.conversations.records import DELETED
from core.delivery.events import Reply
from core.delivery.notices import note_card, tell_conversation
from core.delivery.pruning import prune_delivery
from core.processes.homes import remove_scratch_homes
from core.store import Db
from core.store.erasing import ERASURE_DUE, erase_deleted_text, is_erasure_due
from core.workspaces.recoveries import KEPT_DAYS

log = logging.getLogger(__name__)
_ROUND_SECONDS = 900
_DELIVERY_SECONDS = 6 * 3600
_LULL_SECONDS = 3600
"""How long an erasure waits for a moment at which no turn runs."""
_REST_FACTOR = 100
"""An erasure holds up the store, so it may take a hundredth of the time."""


async def press_keep_longer(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])

    def keep(db: Db) -> None:
        keep_longer(db, conversation.id, press.args[1], time.time())
        text = f"{press.person.name} kept it for {KEPT_DAYS} more days."
        tell_conversation(db, conversation.id, note_card(text))

    await press.app.store.run(keep)
    return None


async def _clear_homes(app: App) -> None:
    await clear_homes(app.engine.services)
    await asyncio.to_thread(remove_scratch_homes, app.config)


async def _erase_deleted_text(app: App) -> None:
    if not await app.store.run(is_erasure_due):
        return
    await _wait_for_lull(app)
    began = time.monotonic()
    try:
        await app.store.run_without_transaction(erase_deleted_text)
    except sqlite3.OperationalError as error:
        log.warning("Deleted text stays in the store's file for now: %s", error)
    await asyncio.sleep((time.monotonic() - began) * _REST_FACTOR)


async def _wait_for_lull(app: App) -> None:
    deadline = time.monotonic() + _LULL_SECONDS
    while time.monotonic() < deadline and await app.store.run(is_any_working):
        await asyncio.sleep(5)


async def start(app: App) -> None:
    every(app, _ROUND_SECONDS, lambda: _clear_homes(app), wake_on=[DELETED, RELEASED])
    every(app, _ROUND_SECONDS, lambda: _erase_deleted_text(app), wake_on=[ERASURE_DUE])
    every(app, _ROUND_SECONDS, lambda: app.store.run(prune_store, time.time()))
    every(app, _DELIVERY_SECONDS, lambda: app.store.run(prune_delivery, time.time()))


FEATURE = Feature(handlers=(Handler("keep_released", press_keep_longer),), start=start)
