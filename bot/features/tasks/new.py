"""Starting by form, drafts, and settling a task that was kept."""

import time
from contextlib import suppress
from dataclasses import replace

from bot.features.tasks.cards import draft_card, held_card
from bot.features.tasks.new_form import new_form
from bot.framework.app import App
from bot.framework.calls import Call, Press, Task, say_in
from bot.framework.feature import Command, Feature, Handler, Scope
from bot.start.beside import holds_one_conversation
from bot.start.defaults import get_defaults
from bot.start.messages import start_for, start_or_hold, start_task
from bot.start.options import OPTION_NAMES, Unclear, parse_options, parse_task
from bot.start.pending import GONE, Held, HeldIncoming, get_held, let_go
from bot.start.resolve import choose_agent, choose_repo
from core.conversations.creating import title_from
from core.conversations.records import Conversation, find_conversation, update_conversation
from core.delivery.cards import Button, Card, Text, act
from core.delivery.events import Message, Reply
from core.delivery.forms import FormErrors, rewording_form
from core.delivery.intake import Incoming
from core.delivery.notices import note_card
from core.delivery.places import Place
from core.delivery.threads import conversation_at, unbind_thread
from core.errors import Refusal
from core.starting.drafts import get_draft, reword_draft, start_draft
from core.store import Db

NEW_BUTTON = Button("New conversation", act("new"), "primary")
_STARTED = "That draft has been started already."


async def new(call: Call) -> None:
    """Start another conversation: with a task at once, else by a form that can save a draft."""
    if call.text or call.message.attachments:
        if link := _link_if_elsewhere(call.app, call.place, await start_task(call)):
            await call.whisper(link)
        return
    words = "Choose the repository, the agent and the rest in a form, or save a draft."
    leaving = call.here and await holds_one_conversation(call.app, call.place)
    if leaving:
        words = (
            f"Your next message starts a new conversation. `!continue {call.conversation.id}`"
            f" comes back to the last one. {words}"
        )

    def offer(db: Db) -> None:
        if leaving:
            unbind_thread(db, call.place)
        say_in(db, call.place, Card(blocks=(Text(words),), buttons=(NEW_BUTTON,)))

    await call.incoming.commit(offer)


async def press_new(press: Press) -> Reply:
    """Opens the form and takes it back, for a new task or for one that was kept."""
    app = press.app
    held = await _own_held(press) if press.args else None
    call = await _call_for(press, held)
    known = held.task if held else await _usual_task(call)
    form = new_form(app.config, app.catalog.names(), press.click.action, known)
    if press.click.values is None:
        return form
    field = "more"
    try:
        options = parse_options(press.text("more"))
        field = "task"
        task = _read_task(press.text("task").replace("\r\n", "\n") or known.text)
        filled = {name: press.text(name) for name in OPTION_NAMES if press.text(name)}
        if not held and "in" in options:
            filled.pop("repo", None)
        task.options = filled | options | task.options
        place = await start_for(call, task, draft=press.text("when") == "draft")
    except Refusal as refusal:
        if isinstance(refusal, Unclear):
            on_form = any(each.name == refusal.option for each in form.fields)
            field = refusal.option if on_form else "more"
        return FormErrors(form, {field: str(refusal).replace("`", "")})
    return _link_if_elsewhere(app, press.click.place, place)


def _read_task(text: str) -> Task:
    task = parse_task(text)
    if not task.text:
        raise Refusal("There is no task.", fix="Say what to do.")
    return task


async def _usual_task(call: Call) -> Task:
    app, options = call.app, {}
    usual = await app.store.run(get_defaults, call.person.id, call.place)
    with suppress(Refusal):
        options["agent"] = choose_agent(app, None, usual)
        options["repo"] = choose_repo(app.config, call.place, {}, usual, options["agent"])
    return Task("", options)


async def press_pick(press: Press) -> Reply:
    held = await _own_held(press)
    numbered = {str(number): value for number, value in enumerate(held.problem.choices)}
    if not press.args[1:]:
        task = held.task if held.task.options else _read_task(held.task.text)
    elif press.args[1] in numbered:
        task = held.with_choice(numbered[press.args[1]])
    else:
        raise Refusal("That is not one of the choices.")
    place = await start_or_hold(await _call_for(press, held), task)
    return _link_if_elsewhere(press.app, press.click.place, place)


async def press_discard(press: Press) -> Reply:
    await press.app.store.run(let_go, (await _own_held(press)).id)
    return None


async def press_start(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    person, store = press.person, press.app.store
    started = await store.run(start_draft, conversation.id, person.id, person.name, time.time())
    return None if started else note_card(_STARTED)


async def press_edit(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    if (draft := await press.app.store.run(get_draft, conversation.id)) is None:
        raise Refusal(_STARTED)
    if press.person.id != draft.author:
        raise Refusal(f"Only {draft.author_name} can edit that, since they wrote it.")
    form = rewording_form("Edit the draft", press.click.action, "Task", draft.text)
    if press.click.values is None:
        return form
    if not (text := press.text("text").replace("\r\n", "\n")):
        return FormErrors(form, {"text": "Say what to do."})

    def reword(db: Db) -> None:
        if not reword_draft(db, conversation.id, text):
            raise Refusal(_STARTED)
        if conversation.title == title_from(draft.text):
            update_conversation(db, conversation.id, title=title_from(text))

    await press.app.store.run(reword)
    return None


async def _own_held(press: Press) -> Held:
    held = await press.app.store.run(get_held, press.args[0])
    if held is None:
        raise Refusal(GONE)
    if held.person != press.person.id:
        raise Refusal("That task is someone else's.", fix="Mention the bot with one of your own.")
    return held


async def _call_for(press: Press, held: Held | None) -> Call:
    """A click as the message that it stands for. One that nobody typed has no id."""
    app, author = press.app, press.click.author
    if held:
        # After an edit, the thread no longer shows what the agent is asked.
        edited = press.click.values and press.text("task") not in ("", held.task.text)
        shown = replace(held.message, id="") if edited and _starts_thread(held) else held.message
        incoming: Incoming = HeldIncoming(app.store, replace(held, message=shown))
    else:
        place = press.click.place or await press.fetch_home_place()
        incoming = Incoming(app.store, Message("", place, author, "", time.time(), addressed=True))
    here = await app.store.run(_conversation_in, incoming.message.place)
    return Call(app, press.person, incoming, here, incoming.message.text)


def _starts_thread(held: Held) -> bool:
    return held.message.place.thread in ("", held.message.id)


def _conversation_in(db: Db, place: Place) -> Conversation | None:
    return find_conversation(db, conversation_at(db, place) or "")


def _link_if_elsewhere(app: App, asked_in: Place | None, place: Place | None) -> Card | None:
    if place is None or place == asked_in:
        return None
    link = Button("Open it", url=app.directory.link_to(place))
    words = Text("The new conversation has a thread of its own.")
    return Card(blocks=(words,), buttons=(link,), signpost=True)


FEATURE = Feature(
    "Starting work",
    commands=(Command("new", new, "[OPTIONS] [TASK]", scope=Scope.ANYWHERE),),
    handlers=(
        Handler("new", press_new),
        Handler("held_pick", press_pick),
        Handler("held_drop", press_discard),
        Handler("draft_start", press_start),
        Handler("draft_edit", press_edit),
    ),
    cards={"held": held_card, "draft": draft_card},
)
