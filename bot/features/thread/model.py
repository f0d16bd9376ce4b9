"""Choosing a conversation's model, effort, mode and agent."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.framework.app import App
from bot.framework.calls import Call, Press, say_in
from bot.framework.feature import Command, Feature, Handler
from core.access.people import Person
from core.agents.choices import match_value
from core.conversations.agent_options import get_offered, remember_offers
from core.conversations.creating import MODE_BY
from core.conversations.records import Conversation, patch_choices, update_conversation
from core.conversations.switching import check_switch, switch_agent
from core.delivery.cards import Button, Card, Note, Text, act
from core.delivery.events import Reply
from core.delivery.notices import note_card, tell_conversation
from core.delivery.posts import digest_of
from core.errors import Refusal, code_list
from core.requests.modes import check_mode, mode_meant
from core.shipping.races import rivals_of
from core.store import Db

_MENU_ENTRIES = 25


def _command(name: str, summary: str) -> Command:
    async def run(call: Call) -> None:
        values = await _values(call.app, call.conversation, name)
        typed, chosen = call.text.strip("`\"'“”‘’."), call.conversation.choices.get(name, "")
        if name == "mode":
            agent = call.app.catalog.get(call.conversation.agent)
            typed = mode_meant(agent, typed)
            chosen = chosen or agent.settings.mode or mode_meant(agent, "default")
        if not typed:
            await call.say(_menu(call.conversation, name, values, chosen))
        elif value := match_value(values, typed):
            await _choose(
                call.app, call.person, call.conversation, name, value, call.incoming.commit
            )
        else:
            listed = code_list(values)
            raise Refusal(f"There is no {name} `{call.text}` here.", fix=f"Choose from {listed}.")

    run.__doc__ = summary
    return Command(name, run, "[NAME]")


async def _values(app: App, conversation: Conversation, name: str) -> dict[str, str]:
    """Those that the agent offers; in a race, those that every rival's does."""
    offered = []
    for each in await app.store.run(rivals_of, conversation):
        values = await app.store.run(get_offered, each, name)
        if values is None:
            raise Refusal(
                f"`{each.agent}` has not started yet, so what it offers is not known.",
                fix="Try again when it has.",
            )
        offered.append(values)
    common = {v: label for v, label in offered[0].items() if all(v in each for each in offered)}
    if not common:
        who = f"`{conversation.agent}` offers" if len(offered) == 1 else "The rivals share"
        raise Refusal(f"{who} no choice of {name}.")
    return common


def _short(value: str) -> str:
    """A model's id can be longer than a button has room for."""
    return digest_of(Card(value))


def _menu(conversation: Conversation, name: str, values: dict[str, str], chosen: str) -> Card:
    now = values.get(chosen) or (conversation.model if name == "model" else "") or "the default"
    listed = list(values.items())[:_MENU_ENTRIES]
    entries = [
        Button(label, act("choose", conversation.id, name, _short(v))) for v, label in listed
    ]
    more = code_list(list(values)[_MENU_ENTRIES:])
    return Card(
        blocks=(
            Text(f"The {name} is {now}."),
            *([Note(f"`!{name} NAME` also takes {more}.")] if more else []),
        ),
        menu=tuple(entries),
        menu_label=f"Choose the {name}",
    )


async def press_choose(press: Press) -> Reply:
    conversation_id, name, short = press.args
    conversation = await press.conversation(conversation_id)
    values = await _values(press.app, conversation, name)
    if not (value := next((each for each in values if _short(each) == short), None)):
        raise Refusal(f"That {name} is no longer offered.", fix=f"`!{name}` lists those that are.")
    await _choose(press.app, press.person, conversation, name, value, press.app.store.run)
    return None


async def _choose(
    app: App,
    person: Person,
    conversation: Conversation,
    name: str,
    value: str,
    commit: Callable[[Callable[[Db], None]], Awaitable[None]],
) -> None:
    rivals = await app.store.run(rivals_of, conversation)
    for each in rivals if name == "mode" else ():
        check_mode(app.config, person, app.catalog.get(each.agent), value)
    for each in rivals:
        # An agent that refuses does so here, before the choice is kept for all later turns.
        if agent := app.engine.live_agent(each.id):
            kept = {k: v for k, v in each.choices.items() if (name, k) != ("model", "effort")}
            session, chosen = agent.session, replace(each, choices=kept | {name: value})
            await session.configure(chosen.choices)
            await app.store.run(remember_offers, chosen, session.link.agent.profile, session.offers)

    def choose(db: Db) -> None:
        for each in rivals:
            label = (get_offered(db, each, name) or {}).get(value, value)
            patch_choices(db, each.id, **{name: value})
            if name == "mode":
                MODE_BY.set(db, each.id, person.id)
            if name == "model":
                # Each model has efforts of its own.
                patch_choices(db, each.id, effort=None)
                update_conversation(db, each.id, model=label)
            tell_conversation(db, each.id, note_card(f"{person.name} set the {name} to {label}."))

    await commit(choose)


async def choose_agent(call: Call) -> None:
    """Go on with another agent, in the same worktree and from a recap."""
    app, conversation = call.app, call.conversation
    if not call.text:
        others = code_list(app.catalog.names())
        await call.say(f"The agent is `{conversation.agent}`. `!agent NAME` takes {others}.")
        return
    name = app.catalog.get(call.text.strip("`\"'“”‘’.")).name
    await app.store.run(check_switch, conversation, name)
    await app.engine.end_agent(conversation.id)

    def switch(db: Db) -> None:
        said = f"`{name}` takes over from `{conversation.agent}`, with a recap and the same files."
        say_in(db, call.place, note_card(said))
        switch_agent(db, conversation.id, name, call.person, time.time())

    await call.incoming.commit(switch)


FEATURE = Feature(
    "In a thread",
    commands=(
        _command("model", "Choose among the models that this agent offers."),
        _command("effort", "Choose how hard the model thinks."),
        _command("mode", "Choose the agent's mode, such as plan. Wider modes are for admins."),
        Command("agent", choose_agent, "[NAME]"),
    ),
    handlers=(Handler("choose", press_choose),),
)
