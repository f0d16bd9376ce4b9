"""What starting a race adds to starting a conversation: its rivals, their threads and its card."""

import re
import secrets

from bot.framework.app import App
from bot.framework.calls import Task
from bot.start.beside import holds_one_conversation
from bot.start.resolve import resolve_start
from core.access.people import Person
from core.conversations.creating import StartSpec
from core.conversations.start_keys import Started
from core.delivery.cards import Card, Text
from core.delivery.places import Place
from core.delivery.showings import CardKey, show_in_conversation
from core.errors import Refusal
from core.shipping.races import add_rival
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
    app: App, beside: Place, lead: str, specs: list[StartSpec], key: str | None, *, reuse: bool
) -> list[Place]:
    """A thread for each rival. With `reuse`, the first one's is `beside` itself."""
    places = [beside] if reuse else []
    for number, spec in list(enumerate(specs, start=1))[len(places) :]:
        opener = Card(blocks=(Text(f"{lead} (race, {number}. {spec.agent})"),))
        own_key = f"{key}#{number}" if key and number > 1 else key
        places.append(await app.open_thread(beside, opener, own_key))
    return places


def enter_race(db: Db, app: App, rivals: list[Started]) -> None:
    race_id = secrets.token_hex(4)
    for rival in rivals:
        add_rival(db, race_id, rival.id, rival.number, app.directory.link_to(rival.place))
        db.signal(RACE_ENTERED, {rival.id: race_id})
    show_in_conversation(db, CardKey("race", race_id), rivals[0].id)
