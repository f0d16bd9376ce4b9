"""The cards of every thread, and stopping and retrying its turns."""

import time

from bot.features.thread.reply_cards import prompt_card, reply_card
from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler
from core.conversations.prompt_notes import restart_from_recap
from core.conversations.stopping import retry_turn
from core.conversations.turns import get_turn
from core.delivery.cards import Card
from core.delivery.events import Reply
from core.delivery.notices import get_notice, note_card
from core.delivery.showings import CardKey
from core.errors import Refusal
from core.runs.runs import stop_everything
from core.store import Db

_NOTHING_TO_STOP = "Nothing is running here."


async def stop(call: Call) -> None:
    """Stop the agent's turn and any commands, and withdraw its open requests."""
    stopping = (call.conversation.id, call.person.name, time.time())
    if not await call.incoming.commit(stop_everything, *stopping):
        await call.say(_NOTHING_TO_STOP)


async def press_stop(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    stopping = (conversation.id, press.person.name, time.time())
    stopped = await press.app.store.run(stop_everything, *stopping)
    return None if stopped else note_card(_NOTHING_TO_STOP)


async def status(call: Call) -> None:
    """Show the conversation's header card again."""
    if header := await call.app.store.run(call.app.draw, CardKey("header", call.conversation.id)):
        await call.say(Card(header.title, header.blocks, tone=header.tone))


async def press_retry(press: Press) -> Reply:
    turn = await press.app.store.run(get_turn, press.args[0])
    if turn is None:
        raise Refusal("That conversation has been deleted.")
    await press.conversation(turn.conversation_id)

    def retry(db: Db) -> None:
        retry_turn(db, get_turn(db, turn.id) or turn, press.person, time.time())
        if "recap" in press.args:
            restart_from_recap(db, turn.conversation_id)

    await press.app.store.run(retry)
    return None


FEATURE = Feature(
    "In a thread",
    commands=(Command("stop", stop, bare=True), Command("status", status, bare=True)),
    handlers=(Handler("stop", press_stop), Handler("retry", press_retry)),
    cards={
        "reply": reply_card,
        "prompt": prompt_card,
        "notice": lambda db, config, notice_id: get_notice(db, notice_id),
    },
)
