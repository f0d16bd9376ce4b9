"""Pinning a conversation's agent, restarting it and ending it."""

import time

from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler
from core.access.people import Person
from core.config import Config
from core.conversations.pins import PINNED, can_be_warmed, set_pinned
from core.conversations.records import Conversation
from core.conversations.stopping import stop_conversation
from core.conversations.turns import running_turn
from core.delivery.cards import Button, act
from core.delivery.events import Reply
from core.delivery.notices import note_card, tell_conversation
from core.store import Db


def _after_toggling(app: App, conversation: Conversation) -> str:
    """Given the conversation as it was before."""
    pinned = not PINNED.get(conversation)
    if pinned and can_be_warmed(conversation) and not app.engine.live_agent(conversation.id):
        app.engine.warm(conversation.id)
    if pinned:
        return f"`{conversation.id}` is pinned: its agent is kept running, after restarts too."
    return f"`{conversation.id}` is no longer pinned."


async def pin(call: Call) -> None:
    """Keep this conversation's agent running when it is idle, or stop doing so."""
    conversation = call.conversation
    await call.incoming.commit(set_pinned, conversation.id, not PINNED.get(conversation))
    await call.say(_after_toggling(call.app, conversation))


async def press_pin(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    await press.app.store.run(set_pinned, conversation.id, not PINNED.get(conversation))
    return note_card(_after_toggling(press.app, conversation))


async def press_restart(press: Press) -> Reply:
    app, conversation = press.app, await press.conversation(press.args[0])
    app.catalog.get(conversation.agent)
    text = f"{press.person.name} restarted the agent."
    await app.store.run(tell_conversation, conversation.id, note_card(text))
    await app.engine.end_agent(conversation.id)
    if can_be_warmed(conversation):
        app.engine.warm(conversation.id)
    return None


async def end_agent(app: App, person: Person, conversation_id: str) -> None:
    """Its files stay, and so do the agents that it started and requests that wait without it."""

    def stop(db: Db) -> None:
        if running_turn(db, conversation_id):
            stop_conversation(db, conversation_id, person.name, time.time())
        text = f"{person.name} ended the agent. Its files stay, and a message starts it again."
        tell_conversation(db, conversation_id, note_card(text))

    await app.store.run(stop)
    await app.engine.end_agent(conversation_id)


async def press_end(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    if conversation.state != "running" and not press.app.engine.live_agent(conversation.id):
        return note_card(f"The agent of `{conversation.id}` is not running.")
    await end_agent(press.app, press.person, conversation.id)
    return None


def header_menu(db: Db, config: Config, conversation: Conversation) -> list[Button]:
    return [
        Button("Unpin" if PINNED.get(conversation) else "Pin", act("pin", conversation.id)),
        Button("Restart the agent", act("restart_agent", conversation.id)),
        Button("End the agent", act("end_agent", conversation.id)),
    ]


FEATURE = Feature(
    "Agents",
    commands=(Command("pin", pin),),
    handlers=(
        Handler("pin", press_pin),
        Handler("restart_agent", press_restart),
        Handler("end_agent", press_end),
    ),
)
