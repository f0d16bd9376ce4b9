"""What is checked before each turn, and the instructions that an agent would otherwise miss."""

import asyncio
import time
from functools import partial
from typing import TYPE_CHECKING

from bot.framework.app import App
from core.agents.traffic import Json
from core.conversations.records import Conversation, Extra
from core.conversations.turns import Turn
from core.delivery.directory import until_answered
from core.delivery.notices import note_card, tell_conversation
from core.engine.gates import (
    admit_by_budget,
    admit_by_settings,
    read_instructions,
    read_settings_files,
    trusters_of,
)
from core.store import Db

if TYPE_CHECKING:
    from core.agents.link import Link

_UNTRIED = Extra[str]("untried")
"""The doubt about the agent's version that the thread was last told of."""


async def within_budget(app: App, conversation: Conversation, turn: Turn) -> bool:
    limits = app.config.limits
    if not (limits.conversation_budget or limits.daily_budget):
        return True
    return await app.store.run(admit_by_budget, app.config, turn, time.time())


async def settings_are_trusted(app: App, conversation: Conversation, turn: Turn) -> bool:
    profile = app.catalog.profile_of(conversation.agent)
    if not profile.obeyed:
        return True
    workspace = conversation.workspace(app.config)
    files = await asyncio.to_thread(read_settings_files, profile, workspace)
    if not files:
        return True
    trusters = set(await app.store.run(trusters_of, conversation.repo, files))
    lapsed = {who for who in trusters if who and not await _is_admin(app, who)}
    return await app.store.run(admit_by_settings, conversation, turn, files, time.time(), lapsed)


async def _is_admin(app: App, person_id: str) -> bool:
    """A no counts only once the platform has said which groups they are in."""
    fetch = partial(app.directory.fetch_person_by_id, person_id)
    return (await fetch()).is_admin or (await until_answered(fetch)).is_admin


async def instructions(
    app: App, conversation: Conversation, turn: Turn, link: "Link"
) -> list[Json]:
    profile = link.agent.profile
    if conversation.session_id or not profile.instructions:
        return []
    texts = await asyncio.to_thread(read_instructions, profile, conversation.workspace(app.config))
    return [{"type": "text", "text": text} for text in texts]


async def warn_of_untried_version(
    app: App, conversation: Conversation, turn: Turn, link: "Link"
) -> list[Json]:
    """Once for each version, and with a prompt, since a spare has no thread to tell."""
    doubt = link.agent.profile.doubt_about(link.version)
    if doubt and doubt != _UNTRIED.get(conversation):
        await app.store.run(_tell_of_doubt, conversation.id, doubt)
    return []


def _tell_of_doubt(db: Db, conversation_id: str, doubt: str) -> None:
    _UNTRIED.set(db, conversation_id, doubt)
    tell_conversation(db, conversation_id, note_card(f"{doubt} Rules see only what it asks."))
