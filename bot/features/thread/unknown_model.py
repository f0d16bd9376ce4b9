"""Choosing again when the agent turns out not to have a task's model, effort or mode."""

import time
from typing import TypedDict

from bot.framework.app import App
from bot.framework.calls import Press
from bot.framework.feature import Feature, Handler
from bot.start.defaults import forget
from core.agents.choices import Offer, match_value
from core.config import Config
from core.conversations.creating import MODE_BY
from core.conversations.records import Extra, find_conversation, get_conversation, patch_choices
from core.conversations.stopping import can_be_retried, retry_turn
from core.conversations.turns import NOT_OFFERED, TURN_ENDED, Turn, get_turn
from core.delivery.cards import Button, act
from core.delivery.events import Reply
from core.delivery.showings import CardKey, Priority, redraw
from core.errors import Refusal
from core.requests.modes import check_mode
from core.store import Db

_MOST_BUTTONS = 8


class Unoffered(TypedDict):
    """The option that failed a turn, and the values that the agent does have for it."""

    turn: int
    name: str
    values: list[str]


_UNOFFERED = Extra[Unoffered]("unoffered")


def _note_unoffered(db: Db, turn: Turn, offers: dict[str, Offer]) -> None:
    conversation = find_conversation(db, turn.conversation_id)
    for name, failure in NOT_OFFERED.items():
        typed = conversation and conversation.choices.get(name)
        values = offers[name].values if name in offers else {}
        if conversation and typed and turn.failure == failure and not match_value(values, typed):
            forget(db, conversation.owner, name, conversation.agent, typed)
            found = Unoffered(turn=turn.id, name=name, values=list(values)[:_MOST_BUTTONS])
            _UNOFFERED.set(db, conversation.id, found)
            redraw(db, CardKey("result", turn.id), Priority.ANSWER)
            return


def _ways_on(db: Db, turn: Turn) -> tuple[str, list[str | None]]:
    """The option, and its values. None is the agent's default."""
    found = _UNOFFERED.get(get_conversation(db, turn.conversation_id))
    if not found or found["turn"] != turn.id or not can_be_retried(turn):
        return "", []
    return found["name"], [None, *found["values"]]


def result_buttons(db: Db, config: Config, turn: Turn) -> list[Button]:
    name, values = _ways_on(db, turn) if turn.outcome == "failed" else ("", [])
    return [
        Button(f"Use {value or f'the usual {name}'}", act("offered", turn.id, number))
        for number, value in enumerate(values)
    ]


async def press_offered(press: Press) -> Reply:
    app = press.app
    turn = await app.store.run(get_turn, press.args[0])
    if turn is None:
        raise Refusal("That conversation has been deleted.")
    conversation = await press.conversation(turn.conversation_id)
    name, values = await app.store.run(_ways_on, turn)
    numbered = {str(number): value for number, value in enumerate(values)}
    if press.args[1] not in numbered:
        raise Refusal("That turn has been taken up already.", fix="Send a message to go on.")
    value = numbered[press.args[1]]
    if name == "mode" and value:
        check_mode(app.config, press.person, app.catalog.get(conversation.agent), value)

    def go_on(db: Db) -> None:
        retry_turn(db, get_turn(db, turn.id) or turn, press.person, time.time())
        patch_choices(db, conversation.id, **{name: value})
        if name == "mode":
            MODE_BY.set(db, conversation.id, press.person.id)

    await app.store.run(go_on)
    return None


async def start(app: App) -> None:
    def turn_ended(turn: Turn) -> None:
        if turn.outcome == "failed" and (agent := app.engine.live_agent(turn.conversation_id)):
            app.tasks.spawn(app.store.run(_note_unoffered, turn, dict(agent.session.offers)))

    app.store.listen(TURN_ENDED, turn_ended)


FEATURE = Feature(handlers=(Handler("offered", press_offered),), start=start)
