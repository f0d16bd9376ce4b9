"""Improving a new conversation's title in the background."""

import asyncio
import logging
from typing import TYPE_CHECKING

from bot.framework.app import App
from core.agents.traffic import Json
from core.conversations.records import Conversation
from core.conversations.turns import Turn
from core.errors import Refusal
from core.starting.titles import fetch_title, is_unnamed, offer_title

if TYPE_CHECKING:
    from core.agents.link import Link

log = logging.getLogger(__name__)


async def name_once_at_work(
    app: App, conversation: Conversation, turn: Turn, link: "Link"
) -> list[Json]:
    """By now its own agent has started, so the two do not compete for the machine."""
    if (namer := app.config.naming.agent) and conversation.session_id is None:
        app.tasks.spawn(_name(app, namer, conversation, turn.text))
    return []


def _one_at_a_time(app: App) -> asyncio.Lock:
    return asyncio.Lock()


async def _name(app: App, namer: str, conversation: Conversation, task: str) -> None:
    async with app.part(_one_at_a_time):
        if not await app.store.run(is_unnamed, conversation.id, task):
            return
        try:
            title = await fetch_title(app.engine.services, namer, conversation, task)
        except (Refusal, TimeoutError) as error:
            log.warning("`naming.agent` gave %s no title: %r", conversation.id, error)
        else:
            await app.store.run(offer_title, conversation.id, task, title)
