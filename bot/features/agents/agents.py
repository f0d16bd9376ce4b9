"""`!agents`, its buttons, `threadhand agents`, and the offer of a first agent.

Most of this is imported when it is first used, which keeps it out of the daemon's start.
"""

import asyncio
import shutil
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from bot.features.agents.cards import agent_row, draw_job, job_card, listing_notes, order
from bot.framework.app import App
from bot.framework.calls import Call, Press, Task
from bot.framework.feature import Command, Feature, Handler, Scope
from bot.start.work import Start, start_work
from core.access.people import OPERATOR, Person, Role, identify
from core.agents.catalog import DEMO, Fault
from core.agents.profiles import PROFILES
from core.agents.states import list_statuses
from core.config import Config
from core.conversations.records import find_conversation
from core.conversations.transcript import close_reply
from core.conversations.turns import TURN_ENDED, Turn
from core.delivery.cards import Block, Button, Card, Row, Text, act
from core.delivery.events import Replace, Reply
from core.delivery.notices import note_card
from core.delivery.places import Place
from core.delivery.plain import card_text
from core.delivery.showings import CONVERSATION_CHANGED, show
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.installs.fleet import fail_unfinished_jobs, get_job, job_key
from core.store import Db

if TYPE_CHECKING:
    from bot.features.agents.order import Outcome

_OFFERED = ("claude", "codex", "gemini", "opencode")


async def _carry_out(app: App, person: Person, text: str, consent: str = "") -> "Outcome":
    from bot.features.agents.order_table import carry_out

    return await carry_out(app, person, text, consent)


async def agents(call: Call) -> None:
    """List the agents. Admins also install, upgrade, switch, set up and remove them."""
    from bot.features.agents.order import Question, Started

    match await _carry_out(call.app, call.person, call.text):
        case Started(job_id):
            await call.incoming.commit(_show_job, job_id, call.place)
        case Question() as question:
            await call.say(question.card)
        case card:
            await call.say(card)


async def press_order(press: Press) -> Reply:
    from bot.features.agents.order import Question, Started

    agreeing = press.click.action.name == "agents_yes"
    consent, words = (press.args[0], press.args[1:]) if agreeing else ("", press.args)
    try:
        outcome = await _carry_out(press.app, press.person, " ".join(words), consent)
    except Refusal as refusal:
        if not press.click.place and words[0] == "install" and words[-1] in _OFFERED:
            # A home page cannot be answered late, as after a slow registry, so its row says why.
            press.app.catalog.faults[words[-1]] = Fault(str(refusal))
            await press.app.store.signal(CONVERSATION_CHANGED, "")
        raise
    match outcome:
        case Started(job_id) if press.click.place:
            await press.app.store.run(_show_job, job_id, press.click.place)
            return None
        case Started():
            return note_card("That has begun. Its row shows how it is going.")
        case Question() as question:
            return question.card
        case Card() as card:
            return Replace(card) if words[0] == "all" and words[1:] else card


def _show_job(db: Db, job_id: int, place: Place) -> None:
    if conversation_id := conversation_at(db, place):
        close_reply(db, conversation_id)
    show(db, job_key(job_id), place, conversation_id=conversation_id)


async def press_form(press: Press) -> Reply:
    from bot.features.agents import forms

    return await (forms.setup_form if press.args else forms.registry_form)(press)


async def control_list(app: App, args: dict[str, Any]) -> dict[str, Any]:
    from core.agents.fetching import fetch_active_registry, read_cached_registry

    installed, everything = app.catalog.installed, args["everything"]
    if everything:
        listing = await fetch_active_registry(installed)
    else:
        listing = await asyncio.to_thread(read_cached_registry, installed)
    statuses = list_statuses(app.catalog, listing, app.fleet.doing(), everything=everything)
    notes = listing_notes(listing) if everything else []
    return {"agents": [asdict(status) for status in statuses], "notes": notes}


async def control_order(app: App, args: dict[str, Any]) -> dict[str, Any]:
    from bot.features.agents.order import Question, Started

    match await _carry_out(app, identify(app.config, OPERATOR), args["text"], args["consent"]):
        case Started(job_id):
            return {"job": job_id}
        case Question() as question:
            return {"question": question.text, "consent": question.consent}
        case card:
            return {"text": card_text(app.mask(card))}


async def control_job(app: App, args: dict[str, Any]) -> dict[str, Any]:
    job = await app.store.run(get_job, args["job"])
    assert job
    return {"phase": job.phase, "ended": job.has_ended, "text": card_text(app.mask(draw_job(job)))}


async def _offer_an_agent(app: App, person: Person) -> list[Block]:
    """For the top of a home page, while the demo is all that there is."""
    if await asyncio.to_thread(app.catalog.present) != [DEMO]:
        return []
    from bot.features.agents.settings import fetch_statuses

    blocks: list[Block] = [Text("No coding agent was found on this machine.")]
    if person.is_admin:
        begun = {status.name: status for status in await fetch_statuses(app) if not status.source}
        for name in dict.fromkeys([*_OFFERED, *begun]):
            if name in begun:
                blocks.append(agent_row(begun[name]))
            else:
                install = (order("Install", "install", name),)
                profile, fault = PROFILES[name], app.catalog.fault_of(name).text
                blocks.append(Row(profile.label, fault, install, url=profile.site))
        blocks.append(Row("Another agent", "", (order("Browse the registry", "all"),)))
    about = "A scripted agent, with no model and no account: a plan, a question and an approval."
    return [
        *blocks,
        Row("Demo (scripted)", about, (Button("Try the demo", act("try_demo"), "primary"),)),
    ]


async def press_demo(press: Press) -> Reply:
    app = press.app
    task = Task("Show me how this works", {"agent": DEMO, "project": "."})
    place = await press.fetch_home_place()
    (started,) = await start_work(app, Start(press.person, place, task))
    link = app.directory.link_to(started.place)
    words, buttons = Text("The demo has started."), (Button("Open it", url=link),)
    return Card(blocks=(words,), buttons=buttons, signpost=True)


def result_buttons(db: Db, config: Config, turn: Turn) -> list[Button]:
    if not turn.sign_in_url.startswith("https://"):
        return []
    return [Button("The agent's site", url=turn.sign_in_url)]


async def start(app: App) -> None:
    for name in app.config.agents:
        if app.config.agents[name].process == "shared":
            from bot.features.agents.settings import parse_process

            parse_process(app.config, name, "shared")
    catalog = app.catalog
    orphans = await asyncio.to_thread(catalog.installed.orphans)
    await app.store.run(fail_unfinished_jobs)

    async def note_sign_in(turn: Turn) -> None:
        if conversation := await app.store.run(find_conversation, turn.conversation_id):
            if turn.outcome == "done":
                catalog.faults.pop(conversation.agent, None)
            else:
                catalog.faults[conversation.agent] = Fault(turn.detail, signed_out=True)
                catalog.login.forget()
                app.fleet.replace_agents(conversation.agent, own_processes_too=False)

    def on_turn_end(turn: Turn) -> None:
        if turn.failure == "signed_out" or (turn.outcome == "done" and catalog.faults):
            app.tasks.spawn(note_sign_in(turn))

    async def tidy() -> None:
        await catalog.login.read()
        await app.started.wait()  # By then nothing of the last daemon's still writes there.
        for folder in orphans:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    app.store.listen(TURN_ENDED, on_turn_end)
    app.tasks.spawn(tidy())


FEATURE = Feature(
    "Agents",
    commands=(Command("agents", agents, "[all | VERB NAME]", scope=Scope.ANYWHERE),),
    handlers=(
        *(Handler(name, press_order, Role.ADMIN) for name in ("agents", "agents_yes")),
        Handler("agents_setup_form", press_form, Role.ADMIN),
        Handler("agents_registry_form", press_form, Role.ADMIN),
        Handler("try_demo", press_demo),
    ),
    cards={"agent_job": job_card},
    controls={"agents": control_list, "agents_order": control_order, "agents_job": control_job},
    home_notice=_offer_an_agent,
    start=start,
)
