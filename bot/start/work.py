"""The one way to start a conversation, or a race of them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from bot.framework.app import App
from bot.framework.calls import Task
from bot.start.beside import open_place
from bot.start.defaults import remember_choices
from bot.start.races import enter_race, open_lanes, resolve_rivals
from bot.start.resolve import resolve_start
from core.access.people import Person, Role, require_role
from core.conversations.creating import StartSpec, create_conversation, title_from
from core.conversations.shared_extras import CONTEXT, Carried
from core.conversations.start_keys import Started, record_start, started_with
from core.conversations.turns import Prompt, queue_turn
from core.delivery.intake import Incoming
from core.delivery.places import Place
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.starting.drafts import save_draft
from core.starting.spares import take_spare
from core.store import Db


@dataclass(frozen=True)
class Start:
    person: Person
    place: Place
    """Where it was asked for."""
    task: Task
    key: str | None = None
    """Names a start that a crash could repeat. A repeat makes no second thread or conversation."""
    on_created: Callable[[Db, Started], object] | None = None
    """Called for each conversation, in the transaction that makes it. If it raises, none starts."""
    incoming: Incoming | None = None
    """The message that asked, which that transaction marks as handled."""
    new_thread: bool | None = None
    """Whether to open one beside `place`. By default, if `place` is a channel or is taken."""
    prompt: Prompt | None = None
    """By default, the task's text."""
    title: str = ""
    """By default, made from the task's text."""
    spec: StartSpec | None = None
    """In place of the task's options. With this, a task with no text queues no turn."""
    remembered: bool = False
    """Whether the person's last choices count. Otherwise a script means the same every time."""
    may_race: bool = False
    """Whether `agent=` may name several."""
    draft: bool = False


async def start_work(app: App, start: Start) -> list[Started]:
    """Returns the one conversation that was started, or the rivals of a race."""
    require_role(start.person, Role.MEMBER)
    if not (start.task.text or start.spec):
        raise Refusal("There is no task.", fix="Say what to do, after any options.")
    # A message is never handled again after its commit, so it need not wait for this.
    may_be_done = start.key and not start.incoming
    if may_be_done and (earlier := await app.store.run(started_with, start.key)):
        return earlier
    specs = await _resolve(app, start)
    places = await _open_places(app, start, specs)
    commit = start.incoming.commit if start.incoming else app.store.run
    return await commit(_create_all, app, start, specs, places)


async def _resolve(app: App, start: Start) -> list[StartSpec]:
    if start.spec:
        return [start.spec]
    person, place, task, remembered = start.person, start.place, start.task, start.remembered
    if start.may_race and (
        rivals := await resolve_rivals(app, person, place, task, remembered=remembered)
    ):
        return rivals
    text = task.text if remembered else ""
    return [await resolve_start(app, person, place, task.options, text, remembered=remembered)]


async def _open_places(app: App, start: Start, specs: list[StartSpec]) -> list[Place]:
    place, new_thread = start.place, start.new_thread
    if new_thread is None:
        new_thread = not place.thread or bool(await app.store.run(conversation_at, place))
    lead = f"{start.person.name}: {_title(start)}"
    if len(specs) > 1:
        return await open_lanes(app, place, lead, specs, start.key, reuse=not new_thread)
    return [await open_place(app, place, lead, start.key) if new_thread else place]


def _title(start: Start) -> str:
    return start.title or title_from(start.task.text)


def _create_all(
    db: Db, app: App, start: Start, specs: list[StartSpec], places: list[Place]
) -> list[Started]:
    if earlier := started_with(db, start.key):
        return earlier
    if places[0].thread and conversation_at(db, places[0]):
        raise Refusal("A conversation has just begun in this thread.", fix="Try again.")
    is_race = len(specs) > 1
    if start.remembered:
        chosen = start.task.options.keys()
        kept = chosen & {"repo", "project"} if is_race else chosen
        remember_choices(db, start.person.id, specs[0], kept)
    made = []
    for number, (spec, place) in enumerate(zip(specs, places, strict=True), start=1):
        prompt = _prompt(start, spec, place, in_race=is_race)
        conversation_id = _create(db, app, start, spec, place)
        turn_id = None
        if start.draft:
            save_draft(db, conversation_id, prompt)
        elif prompt.text:
            turn_id = queue_turn(db, conversation_id, prompt, time.time())
        made.append(Started(conversation_id, place, number, turn_id))
    if is_race:
        enter_race(db, app, made)
    for started in made:
        if start.key:
            record_start(db, start.key, started)
        if start.on_created:
            start.on_created(db, started)
    return made


def _create(db: Db, app: App, start: Start, spec: StartSpec, place: Place) -> str:
    # A spare is already set up, on the base, which a fork or a review must not be.
    spare_id = None if start.draft or start.spec else take_spare(db, spec)
    title, now = _title(start), time.time()
    return create_conversation(db, app.config, spec, start.person, place, title, now, spare_id)


def _prompt(start: Start, spec: StartSpec, place: Place, *, in_race: bool) -> Prompt:
    person, text = start.person, start.task.text
    prompt = start.prompt or Prompt(person.id, person.name, text, extras=CONTEXT.entry({}))
    if place != start.place:
        # This thread does not show the message. An edit of it must not change one rival's task.
        prompt = replace(prompt, source=None, message_key=None if in_race else prompt.message_key)
    if spec.skills:
        context = CONTEXT.get(prompt, {}) | Carried(skills=list(spec.skills))
        prompt = replace(prompt, extras=prompt.extras | CONTEXT.entry(context))
    return prompt
