"""A message that is not a command: a new task, or a reply for a conversation's agent."""

import time
from collections.abc import Callable
from dataclasses import replace

from bot.app import App
from bot.blueprints import draw_up
from bot.calls import Call
from bot.options import Task, parse_task
from bot.table import features
from core.access.people import Person, Role, require_role
from core.config import Config
from core.conversations.creating import Blueprint, create_conversation, title_from
from core.conversations.turns import Prompt, queue_turn, queued_turns
from core.delivery.cards import Card, Text
from core.delivery.places import CONSOLE, Place
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.store import Db


def prompt_from(call: Call, text: str) -> Prompt:
    source = None if call.place.platform == CONSOLE else call.place
    return Prompt(call.person.id, call.person.name, text, "person", call.message.key, source)


async def start_task(call: Call) -> None:
    task = parse_task(call.text)
    if not task.text:
        raise Refusal("There is no task in that message.", fix="Say what to do, or try `!help`.")
    for feature in features():
        if feature.on_task and await feature.on_task(call, task):
            return
    app, place = call.app, call.place
    plan = await draw_up(app, call.person, place, task.options)
    prompt = prompt_from(call, task.text)
    if not place.thread and not call.message.direct:
        opener = Card(blocks=(Text(f"{call.person.name}: {title_from(task.text)}"),))
        place = await app.open_thread(place, opener)
        prompt = replace(prompt, source=None)
    await call.incoming.commit(begin, app.config, plan, call.person, place, prompt)


async def start_conversation(
    app: App,
    person: Person,
    place: Place,
    task: Task,
    also: Callable[[Db, str], object] | None = None,
) -> str:
    """Start a task that no chat message shows, and return its conversation's id.

    A channel, or a thread that is taken, gets a new thread. `also` is given the id in the
    transaction that makes the conversation; if it raises, nothing starts.
    """
    require_role(person, Role.MEMBER)
    if not task.text:
        raise Refusal("There is no task.", fix="Say what to do, after any options.")
    plan = await draw_up(app, person, place, task.options)
    if not place.thread or await app.store.run(conversation_at, place):
        opener = Card(blocks=(Text(f"{person.name}: {title_from(task.text)}"),))
        place = await app.open_thread(place, opener)

    def start(db: Db) -> str:
        prompt = Prompt(person.id, person.name, task.text)
        conversation_id = begin(db, app.config, plan, person, place, prompt)
        if also:
            also(db, conversation_id)
        return conversation_id

    return await app.store.run(start)


def begin(
    db: Db, config: Config, plan: Blueprint, owner: Person, place: Place, prompt: Prompt
) -> str:
    now = time.time()
    conversation_id = create_conversation(
        db, config, plan, owner, place, title_from(prompt.text), now
    )
    queue_turn(db, conversation_id, prompt, now)
    return conversation_id


async def follow_up(call: Call) -> None:
    for feature in features():
        if feature.on_reply and await feature.on_reply(call):
            return
    if call.text:
        prompt = prompt_from(call, call.text)
        await call.incoming.commit(queue_prompt, call.app.config, call.conversation.id, prompt)


def queue_prompt(
    db: Db, config: Config, conversation_id: str, prompt: Prompt, first: bool = False
) -> int:
    if len(queued_turns(db, conversation_id)) >= config.limits.queue:
        raise Refusal(
            f"{config.limits.queue} messages already wait here, so that one was not queued.",
            fix="Send it again when the agent has caught up.",
        )
    return queue_turn(db, conversation_id, prompt, time.time(), first=first)
