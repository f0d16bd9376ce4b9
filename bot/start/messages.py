"""A message that is not a command: a new task, or a reply for a conversation's agent."""

import time
from contextlib import suppress
from dataclasses import asdict, replace

from bot.framework.calls import Call, Task
from bot.framework.welcome import WELCOME
from bot.start.options import parse_task
from bot.start.pending import HeldIncoming, fetch_answered, hold
from bot.start.work import Start, start_work
from core.config import Config
from core.conversations.records import Conversation
from core.conversations.shared_extras import CONTEXT, Carried
from core.conversations.turns import Prompt, queue_turn, queued_turns
from core.delivery.places import CONSOLE, Place
from core.errors import Refusal
from core.starting.drafts import start_draft
from core.store import Db

_NOT_OPTIONS = (
    "That went to the agent as you wrote it: options are read only when a conversation starts."
    " Here, use `!agent`, `!model`, `!effort` or `!mode`; `!new` starts another."
)


def prompt_from(call: Call, text: str) -> Prompt:
    """With what the message carries, as references: they are fetched when its turn comes."""
    message, place = call.message, call.place
    in_chat = bool(message.id) and place.platform != CONSOLE
    context = Carried(place=place.key)
    if message.attachments:
        context["attachments"] = [asdict(attachment) for attachment in message.attachments]
    if message.quotes:
        context["quotes"] = [asdict(quote) for quote in message.quotes]
    if in_chat and not call.here and place.thread not in ("", message.id):
        context["before"] = message.id
    return Prompt(
        call.person.id,
        call.person.name,
        text or _in_place_of_words(call),
        message_key=call.key,
        source=place if in_chat else None,
        extras=CONTEXT.entry(context),
    )


def _in_place_of_words(call: Call) -> str:
    if names := [attachment.name for attachment in call.message.attachments]:
        return f"See {', '.join(names)}."
    return "See what is quoted." if call.message.quotes else ""


async def start_task(call: Call) -> Place | None:
    """Start what the message asks, or keep it and ask what is missing. Says where it started."""
    try:
        task = parse_task(call.text)
    except Refusal as refusal:
        await call.incoming.commit(hold, call.person, call.message, Task(call.text), refusal)
        return None
    if answered := await fetch_answered(call):
        held, mended = answered
        return await start_or_hold(
            replace(call, incoming=HeldIncoming(call.app.store, held)), mended
        )
    if not (text := task.text or _in_place_of_words(call)):
        if not task.options:
            await call.say(WELCOME)
            return None
        raise Refusal("There is no task in that message.", fix="Say what to do, or try `!help`.")
    return await start_or_hold(call, Task(text, task.options))


async def start_or_hold(call: Call, task: Task) -> Place | None:
    try:
        return await start_for(call, Task(task.text, dict(task.options)))
    except Refusal as refusal:
        if call.incoming.handled.is_set():
            raise
        await call.incoming.commit(hold, call.person, call.message, task, refusal)
        return None


async def start_for(call: Call, task: Task, *, draft: bool = False) -> Place | None:
    """Start the task of a message or a form. Returns its thread; None for a race."""
    start = Start(
        call.person,
        call.place,
        task,
        key=call.key,
        incoming=call.incoming,
        new_thread=bool(call.here) or not call.place.thread,
        prompt=prompt_from(call, task.text),
        remembered=True,
        may_race=not draft,
        draft=draft,
    )
    first, *rivals = await start_work(call.app, start)
    return None if rivals else first.place


async def follow_up(call: Call) -> None:
    for feature in call.app.registry.features:
        if feature.on_reply and await feature.on_reply(call):
            return
    app, here, task = call.app, call.conversation, Task(call.text)
    with suppress(Refusal):
        task = parse_task(call.text)
    if task.text and _asks_for_elsewhere(app.config, here, task.options):
        fixed = Refusal("Where this conversation runs is fixed, so that was not sent to its agent.")
        await call.incoming.commit(hold, call.person, call.message, task, fixed, "Start separately")
    elif (prompt := prompt_from(call, call.text)).text:
        await call.incoming.commit(queue_prompt, app.config, here.id, prompt)
        if task.options.keys() - {"skill", "repo"}:
            await call.whisper(_NOT_OPTIONS)


def _asks_for_elsewhere(config: Config, here: Conversation, options: dict[str, str]) -> bool:
    """Only what cannot be prose counts."""
    others = {name.casefold() for name in config.repos if name != here.repo}
    switch = "on" if here.worktree == "off" else "off"
    return (
        options.get("repo", "").casefold() in others
        or options.get("worktree", "").lower() == switch
    )


def queue_prompt(
    db: Db, config: Config, conversation_id: str, prompt: Prompt, first: bool = False
) -> int:
    if len(queued_turns(db, conversation_id)) >= config.limits.queue:
        raise Refusal(
            f"{config.limits.queue} messages already wait here, so that one was not queued.",
            fix="Send it again when the agent has caught up.",
        )
    start_draft(db, conversation_id, prompt.author, prompt.author_name, time.time())
    return queue_turn(db, conversation_id, prompt, time.time(), first=first)
