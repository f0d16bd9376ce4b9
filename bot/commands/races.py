"""`agent=claude:2,codex`: one task for several agents, a comparison, and keeping one."""

import asyncio
import re
import secrets
import time
from dataclasses import replace
from functools import partial

from bot.app import App
from bot.blueprints import draw_up
from bot.calls import Call, Press
from bot.cards.races import race_card
from bot.defaults import remember_choices
from bot.feature import Feature, Handler
from bot.options import Task
from bot.starting import begin, holds_one_conversation, prompt_from
from core.config import Config
from core.conversations.creating import Blueprint, title_from
from core.conversations.races import keep_rival, measure_rival, race_of
from core.conversations.releasing import check_may_release
from core.conversations.turn_ends import after_turns
from core.conversations.turns import Turn
from core.delivery.cards import Button, Card, Text, act
from core.delivery.events import Reply
from core.delivery.showings import (
    CONVERSATION_CHANGED,
    CardKey,
    Priority,
    redraw,
    show_in_conversation,
)
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.store import Db

MOST_RIVALS = 8
_ENTRY = re.compile(r"(?P<agent>[^:\s]+)(?:\s*:\s*(?P<times>[1-9]\d{0,5}))?")
_TICK_SECONDS = 30
_ENTERED = "race entered"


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


async def start_race(call: Call, task: Task) -> bool:
    agents = parse_rivals(task.options.get("agent", ""))
    if len(agents) == 1:
        task.options["agent"] = agents[0]
    if len(agents) < 2:
        return False
    app, person, race_id = call.app, call.person, secrets.token_hex(4)
    plans = await _draw_up_rivals(call, task, agents)
    places = [call.place] if call.place.thread and not call.here else []
    for number, plan in list(enumerate(plans, start=1))[len(places) :]:
        lead = f"{person.name}: {title_from(task.text)} (race, {number}. {plan.agent})"
        places.append(await app.open_thread(call.place, Card(blocks=(Text(lead),))))
    prompt, links = prompt_from(call, task.text), list(map(app.directory.link_to, places))

    def start(db: Db) -> None:
        if conversation_at(db, places[0]):
            raise Refusal("A conversation has just begun in this thread.", fix="Try again.")
        remember_choices(db, person.id, plans[0], task.options.keys() & {"repo", "project"})
        for number, (plan, place, url) in enumerate(zip(plans, places, links, strict=True), 1):
            entered = replace(plan, extras=plan.extras | {"race": race_id})
            own = prompt if place == call.place else replace(prompt, source=None, message_key=None)
            rival = begin(db, app.config, entered, person, place, own)
            db.insert("rivals", conversation_id=rival, race_id=race_id, number=number, url=url)
            db.signal(_ENTERED, {rival: race_id})
            if number == 1:
                show_in_conversation(db, CardKey("race", race_id), rival)

    await call.incoming.commit(start)
    return True


async def _draw_up_rivals(call: Call, task: Task, agents: list[str]) -> list[Blueprint]:
    app, plans = call.app, list[Blueprint]()
    if shared := [name for name in ("in", "on", "pr") if name in task.options]:
        raise Refusal(
            f"Each rival needs a branch of its own, so a race cannot take `{shared[0]}=`.",
            fix="`branch=` sets where they all start.",
        )
    if await holds_one_conversation(app, call.place):
        raise Refusal("A race needs threads, and there are none here.", fix="Ask in a channel.")
    for agent in agents:
        app.catalog.get(agent)  # A picker for one of them would end the race.
    for number, agent in enumerate(agents, start=1):
        options = {"worktree": "on", **task.options, "agent": agent}
        if "name" in options:
            options["name"] += f"-{number}"
        plan = await draw_up(app, call.person, call.place, options)
        if not plan.worktree:
            raise Refusal(
                "Each rival needs a git worktree of its own.",
                fix="Race in a git repository, without `worktree=off`.",
            )
        if plans and plan.repo != plans[0].repo:
            raise Refusal("The rivals would be in different repositories.", fix="Add `repo=`.")
        plans.append(plan)
    return plans


async def press_keep(press: Press) -> Reply:
    app, conversation = press.app, await press.conversation(press.args[0])
    check_may_release(app.config, conversation, press.person)
    await app.store.run(keep_rival, conversation.id, press.person.name, time.time())
    return None


async def press_compare(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    # Who may read one rival's thread may not always read the channel of the others.
    await press.app.fetch_conversation(press.person, conversation.id)
    key = CardKey("race", conversation.extras.get("race", ""))
    return await press.app.store.run(press.app.draw, key)


def _result_buttons(db: Db, config: Config, turn: Turn) -> list[Button]:
    is_open = db.value(
        "SELECT count(kept_by) = 0 AND count(*) FROM rivals WHERE race_id = ?",
        race_of(db, turn.conversation_id),
    )
    return [Button("Compare", act("compare", turn.conversation_id))] if is_open else []


async def start(app: App) -> None:
    rows = await app.store.run(Db.all, "SELECT conversation_id, race_id FROM rivals")
    races = {row["conversation_id"]: row["race_id"] for row in rows}

    def refresh(conversation_id: str) -> None:
        if race_id := races.get(conversation_id):
            app.tasks.spawn(app.store.run(redraw, CardKey("race", race_id), Priority.PROGRESS))

    async def keep_time() -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            for conversation_id, runner in app.engine.runners.items():
                if runner.seat.working:
                    refresh(conversation_id)

    app.store.listen(_ENTERED, races.update)
    app.store.listen(CONVERSATION_CHANGED, refresh)
    app.tasks.spawn(keep_time())
    await after_turns(app.store, app.tasks, "races", partial(measure_rival, app.engine.services))


FEATURE = Feature(
    handlers=(Handler("keep", press_keep), Handler("compare", press_compare)),
    cards={"race": race_card},
    result_buttons=_result_buttons,
    on_task=start_race,
    start=start,
)
