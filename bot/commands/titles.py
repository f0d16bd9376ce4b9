"""Improving a new conversation's title in the background."""

import asyncio
import logging
from typing import TYPE_CHECKING

from bot.app import App
from bot.feature import Feature
from core.agents.traffic import Json
from core.conversations.records import Conversation
from core.conversations.turns import Turn
from core.errors import Refusal
from core.starting.titles import fetch_title, is_unnamed, offer_title

if TYPE_CHECKING:
    from core.agents.link import Link

log = logging.getLogger(__name__)


async def start(app: App) -> None:
    if not (namer := app.config.naming.agent):
        return
    one_at_a_time = asyncio.Lock()

    async def name(conversation: Conversation, task: str) -> None:
        async with one_at_a_time:
            if not await app.store.run(is_unnamed, conversation.id, task):
                return
            try:
                title = await fetch_title(app.engine.services, namer, conversation, task)
            except (Refusal, TimeoutError) as error:
                log.warning("`naming.agent` gave %s no title: %r", conversation.id, error)
            else:
                await app.store.run(offer_title, conversation.id, task, title)

    async def once_at_work(conversation: Conversation, turn: Turn, link: "Link") -> list[Json]:
        """By now its own agent has started, so the two do not compete for the machine."""
        if conversation.session_id is None:
            app.tasks.spawn(name(conversation, turn.text))
        return []

    app.hooks.context.append(once_at_work)


FEATURE = Feature(start=start)
