"""Naming agents, pointing at them with `@Name`, and bringing their answers back to each other."""

import re
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from bot.features.teamwork.teams import NAME, fetch_reachable, parse_agent_name
from bot.framework.app import App
from bot.framework.calls import Call, say_in
from bot.framework.feature import Command, Feature
from core.agents.traffic import Json
from core.conversations.records import Conversation
from core.conversations.turns import TURN_ENDED, Turn
from core.delivery.notices import note_card
from core.errors import Refusal
from core.store import Db
from core.teamwork.messages import AGENT_NAME, agent_name_of, deliver_answers

if TYPE_CHECKING:
    from core.agents.link import Link

_POINTER = re.compile(rf"(?<![\w@/.])@({NAME.pattern})(?![\w/-]|\.\w)")
_MOST_POINTERS = 10


async def name_agent(call: Call) -> None:
    """Name this conversation's agent, so that `@Name` in another thread points at it."""
    if not call.text:
        current = agent_name_of(call.conversation)
        known = f"This agent is called {current}. `!name off` forgets that."
        await call.say(known if current else "This agent has no name. Try `!name Reviewer`.")
        return
    name = None if call.text.casefold().rstrip(".") == "off" else parse_agent_name(call.text)
    said = f"This agent is now {name}. In another thread's prompt, `@{name}` points at it."

    def rename(db: Db) -> None:
        AGENT_NAME.set(db, call.conversation.id, name)
        say_in(db, call.place, note_card(said if name else "This agent has no name now."))

    await call.incoming.commit(rename)


async def explain_names(app: App, caller: Conversation, turn: Turn, link: "Link") -> list[Json]:
    typed = {name.casefold(): name for name in _POINTER.findall(turn.text)}
    lines = []
    for name in list(typed.values())[:_MOST_POINTERS]:
        with suppress(Refusal):
            if found := await fetch_reachable(app, caller, name):
                listed = " or ".join(f"{each.id} (working on “{each.title}”)" for each in found[:5])
                lines.append(f"@{name} is another agent, with the id {listed}.")
    text = app.mask.text(f"[{' '.join(lines)} The tool message_agent reaches it.]")
    return [{"type": "text", "text": text}] if lines else []


async def start(app: App) -> None:
    async def deliver() -> None:
        await app.started.wait()
        await app.store.run(deliver_answers, time.time())

    app.store.listen(TURN_ENDED, lambda turn: app.tasks.spawn(deliver()))
    app.tasks.spawn(deliver())


FEATURE = Feature("Agents", commands=(Command("name", name_agent, "[NAME|off]"),), start=start)
