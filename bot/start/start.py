"""A message that is not a command: a new task, or a reply for a conversation's agent."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

from bot.framework.app import App
from bot.framework.calls import Call, Task
from bot.framework.welcome import WELCOME
from bot.start.defaults import remember_choices
from bot.start.options import parse_task
from bot.start.pending import HeldIncoming, fetch_answered, hold
from bot.start.resolve import resolve_start
from core.access.people import Person, Role, require_role
from core.config import Config
from core.conversations.creating import StartSpec, create_conversation, title_from
from core.conversations.records import Conversation
from core.conversations.shared_extras import CONTEXT, Carried
from core.conversations.turns import Prompt, queue_turn, queued_turns
from core.delivery.cards import Card, Text
from core.delivery.events import Message
from core.delivery.places import CONSOLE, Place
from core.delivery.surface import DeliveryError
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.starting.drafts import save_draft, start_draft
from core.starting.spares import take_spare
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
        message_key=message.key if message.id else None,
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
        return await launch_or_hold(
            replace(call, incoming=HeldIncoming(call.app.store, held)), mended
        )
    if not (text := task.text or _in_place_of_words(call)):
        if not task.options:
            await call.say(WELCOME)
            return None
        raise Refusal("There is no task in that message.", fix="Say what to do, or try `!help`.")
    return await launch_or_hold(call, Task(text, task.options))


async def launch_or_hold(call: Call, task: Task) -> Place | None:
    try:
        return await launch(call, Task(task.text, dict(task.options)))
    except Refusal as refusal:
        if call.incoming.handled.is_set():
            raise
        await call.incoming.commit(hold, call.person, call.message, task, refusal)
        return None


async def launch(call: Call, task: Task, *, draft: bool = False) -> Place | None:
    """Returns the conversation's thread; None when a feature took the task over."""
    for feature in () if draft else call.app.registry.features:
        if feature.on_task and await feature.on_task(call, task):
            return None
    app, person, place = call.app, call.person, call.place
    spec = await resolve_start(app, person, place, task.options, task.text)
    prompt = prompt_from(call, task.text)
    if call.here or not place.thread:
        place = await open_place(app, person, place, task.text, call.message)
        prompt = prompt if place == call.place else replace(prompt, source=None)

    def start(db: Db) -> None:
        if place.thread and conversation_at(db, place):
            raise Refusal("A conversation has just begun in this thread.", fix="Try again.")
        remember_choices(db, person.id, spec, task.options)
        begin(db, app.config, spec, person, place, prompt, draft=draft)

    await call.incoming.commit(start)
    return place


async def start_conversation(
    app: App,
    person: Person,
    place: Place,
    task: Task,
    also: Callable[[Db, str], object] | None = None,
) -> str:
    """Start a task that no chat message shows, and return its conversation's id.

    A channel, or a thread that is taken, gets a new thread. `also` is given the id in the
    transaction that makes the conversation; if it raises, nothing starts. The person's last
    choices play no part, so that a script means the same every time.
    """
    require_role(person, Role.MEMBER)
    if not task.text:
        raise Refusal("There is no task.", fix="Say what to do, after any options.")
    spec = await resolve_start(app, person, place, task.options, remembered=False)
    taken = await app.store.run(conversation_at, place)
    if taken or not place.thread:
        place = await open_place(app, person, place, task.text)

    def start(db: Db) -> str:
        prompt = Prompt(person.id, person.name, task.text, extras=CONTEXT.entry({}))
        conversation_id = begin(db, app.config, spec, person, place, prompt)
        if also:
            also(db, conversation_id)
        return conversation_id

    return await app.store.run(start)


async def open_place(
    app: App, person: Person, beside: Place, task: str, cause: Message | None = None
) -> Place:
    """A new thread in that channel; or the channel itself, where there can be no threads."""
    if await holds_one_conversation(app, beside):
        return beside
    opener = Card(blocks=(Text(f"{person.name}: {title_from(task)}"),))
    return await app.open_thread(beside, opener, cause)


async def holds_one_conversation(app: App, place: Place) -> bool:
    platform = app.directory.platforms.get(place.platform)
    if place.thread or platform is None:
        return False
    try:
        return not (await platform.fetch_channel(place.channel)).threads
    except DeliveryError:
        return False


def begin(
    db: Db,
    config: Config,
    spec: StartSpec,
    owner: Person,
    place: Place,
    prompt: Prompt,
    *,
    draft: bool = False,
) -> str:
    now = time.time()
    spare_id = None if draft else take_spare(db, spec)
    conversation_id = create_conversation(
        db, config, spec, owner, place, title_from(prompt.text), now, spare_id
    )
    if spec.skills:
        context = CONTEXT.get(prompt, {}) | Carried(skills=list(spec.skills))
        prompt = replace(prompt, extras=prompt.extras | CONTEXT.entry(context))
    if draft:
        save_draft(db, conversation_id, prompt)
    else:
        queue_turn(db, conversation_id, prompt, now)
    return conversation_id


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
