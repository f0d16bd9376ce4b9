"""`agent=claude:2,codex`: one task for several agents, a comparison, and keeping one."""

import time
from functools import partial

from bot.features.races.cards import race_card
from bot.framework.app import App
from bot.framework.calls import Press
from bot.framework.feature import Feature, Handler
from bot.framework.scheduler import every
from bot.start.races import RACE_ENTERED
from core.access.rights import require_decider
from core.config import Config
from core.conversations.shared_extras import RACE
from core.conversations.turn_events import subscribe
from core.conversations.turns import Turn
from core.delivery.cards import Button, act
from core.delivery.events import Reply
from core.delivery.showings import (
    CONVERSATION_CHANGED,
    CardKey,
    Priority,
    redraw,
)
from core.shipping.races import (
    is_in_open_race,
    keep_rival,
    measure_rival,
    races_by_conversation,
)
from core.store import Db

_TICK_SECONDS = 30


async def press_keep(press: Press) -> Reply:
    app, conversation = press.app, await press.conversation(press.args[0])
    require_decider(app.config, press.person, conversation)
    await app.store.run(keep_rival, conversation.id, press.person.name, time.time())
    return None


async def press_compare(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    # Who may read one rival's thread may not always read the channel of the others.
    await press.app.fetch_conversation(press.person, conversation.id)
    key = CardKey("race", RACE.get(conversation, ""))
    return await press.app.store.run(press.app.draw, key)


def result_buttons(db: Db, config: Config, turn: Turn) -> list[Button]:
    is_open = is_in_open_race(db, turn.conversation_id)
    return [Button("Compare", act("compare", turn.conversation_id))] if is_open else []


async def start(app: App) -> None:
    races = await app.store.run(races_by_conversation)

    def refresh(conversation_id: str) -> None:
        if race_id := races.get(conversation_id):
            app.tasks.spawn(app.store.run(redraw, CardKey("race", race_id), Priority.PROGRESS))

    async def refresh_running() -> None:
        for conversation_id, runner in app.engine.runners.items():
            if runner.slot.working:
                refresh(conversation_id)

    app.store.listen(RACE_ENTERED, races.update)
    app.store.listen(CONVERSATION_CHANGED, refresh)
    every(app, _TICK_SECONDS, refresh_running)
    await subscribe(app.store, app.tasks, "races", partial(measure_rival, app.engine.services))


FEATURE = Feature(
    handlers=(Handler("keep", press_keep), Handler("compare", press_compare)),
    cards={"race": race_card},
    start=start,
)
