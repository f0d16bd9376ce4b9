"""Starting a race, from a message, a script or a schedule."""

import re
import secrets
from collections.abc import Callable
from dataclasses import replace

from bot.framework.app import App
from bot.framework.calls import Task
from bot.start.resolve import resolve_start
from bot.start.start import begin, holds_one_conversation, start_conversation
from core.access.people import Person, Role, require_role
from core.conversations.creating import StartSpec, title_from
from core.conversations.shared_extras import CONTEXT, RACE
from core.conversations.turns import Prompt
from core.delivery.cards import Card, Text
from core.delivery.events import Message
from core.delivery.places import Place
from core.delivery.showings import CardKey, show_in_conversation
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.store import Db, Signal

MOST_RIVALS = 8
RACE_ENTERED = Signal[dict[str, str]]("race entered")
"""Signalled with a race's id, by its rival's."""
_ENTRY = re.compile(r"(?P<agent>[^:\s]+)(?:\s*:\s*(?P<times>[1-9]\d{0,5}))?")


def parse_rivals(typed: str) -> list[str]:
    agents: list[str] = []
    for entry in filter(None, map(str.strip, re.split("[,，;]", typed.replace("：", ":")))):
        if not (found := _ENTRY.fullmatch(entry)):
            raise Refusal(
                f"`{entry}` is not an agent, or an agent and how many of it.",
                fix="Write it like `agent=claude:2,codex`.",
            )
        agents += [found["agent"]] * int(found["times"] or 1)
        if len(agents) > MOST_RIVALS:
            raise Refusal(f"A race has at most {MOST_RIVALS} rivals.", fix="Name fewer.")
    return agents


async def resolve_rivals(
    app: App, person: Person, place: Place, task: Task, *, remembered: bool
) -> list[StartSpec]:
    """Empty for a task that is no race. A lone `agent=claude:1` is made plain in its options."""
    agents, specs = parse_rivals(task.options.get("agent", "")), list[StartSpec]()
    if len(agents) == 1:
        task.options["agent"] = agents[0]
    if len(agents) < 2:
        return []
    if shared := [name for name in ("in", "on", "pr") if name in task.options]:
        raise Refusal(
            f"Each rival needs a branch of its own, so a race cannot take `{shared[0]}=`.",
            fix="`branch=` sets where they all start.",
        )
    if await holds_one_conversation(app, place):
        raise Refusal("A race needs threads, and there are none here.", fix="Ask in a channel.")
    for agent in agents:
        app.catalog.get(agent)  # A picker for one of them would end the race.
    for number, agent in enumerate(agents, start=1):
        options = {"worktree": "on", **task.options, "agent": agent}
        if "name" in options:
            options["name"] += f"-{number}"
        text = task.text if remembered else ""
        spec = await resolve_start(app, person, place, options, text, remembered=remembered)
        if not spec.worktree:
            raise Refusal(
                "Each rival needs a git worktree of its own.",
                fix="Race in a git repository, without `worktree=off`.",
            )
        if specs and spec.repo != specs[0].repo:
            raise Refusal("The rivals would be in different repositories.", fix="Add `repo=`.")
        specs.append(spec)
    return specs


async def open_lanes(
    app: App,
    person: Person,
    beside: Place,
    task: Task,
    specs: list[StartSpec],
    *,
    reuse: bool,
    cause: Message | None = None,
) -> list[tuple[StartSpec, Place]]:
    """A thread for each rival. With `reuse`, the first one's is `beside` itself."""
    places = [beside] if reuse else []
    for number, spec in list(enumerate(specs, start=1))[len(places) :]:
        lead = f"{person.name}: {title_from(task.text)} (race, {number}. {spec.agent})"
        places.append(await app.open_thread(beside, Card(blocks=(Text(lead),)), cause))
    return list(zip(specs, places, strict=True))


def begin_race(
    db: Db, app: App, person: Person, lanes: list[tuple[StartSpec, Place]], prompt: Prompt
) -> list[str]:
    if conversation_at(db, lanes[0][1]):
        raise Refusal("A conversation has just begun in this thread.", fix="Try again.")
    race_id, rivals = secrets.token_hex(4), list[str]()
    for number, (spec, place) in enumerate(lanes, start=1):
        entered = replace(spec, extras=spec.extras | RACE.entry(race_id))
        own = prompt if number == 1 else replace(prompt, source=None, message_key=None)
        rivals.append(rival := begin(db, app.config, entered, person, place, own))
        url = app.directory.link_to(place)
        db.insert("rivals", conversation_id=rival, race_id=race_id, number=number, url=url)
        db.signal(RACE_ENTERED, {rival: race_id})
    show_in_conversation(db, CardKey("race", race_id), rivals[0])
    return rivals


async def start_one_or_race(
    app: App, person: Person, channel: Place, task: Task, also: Callable[[Db, list[str]], object]
) -> None:
    """As `start_conversation`, but `also` is given every conversation that the task starts."""
    require_role(person, Role.MEMBER)
    specs = await resolve_rivals(app, person, channel, task, remembered=False) if task.text else []
    if not specs:
        await start_conversation(app, person, channel, task, lambda db, one: also(db, [one]))
        return
    free = bool(channel.thread) and not await app.store.run(conversation_at, channel)
    lanes = await open_lanes(app, person, channel, task, specs, reuse=free)
    prompt = Prompt(person.id, person.name, task.text, extras=CONTEXT.entry({}))
    await app.store.run(lambda db: also(db, begin_race(db, app, person, lanes, prompt)))
