"""The queue of messages that wait for a turn, and going past it."""

import re
from dataclasses import replace

from bot.features.thread.queue_cards import queue_card, queued_card
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler
from bot.start.messages import prompt_from, queue_prompt
from core.access.people import Person
from core.conversations import queueing
from core.conversations.askers import add_askers
from core.conversations.records import get_conversation
from core.conversations.shared_extras import AGENT_COMMAND, AGENT_COMMANDS
from core.conversations.transcript import TranscriptWriter
from core.conversations.turns import Turn
from core.delivery.events import Replace, Reply, Revision, message_key
from core.delivery.forms import rewording_form
from core.errors import Refusal
from core.requests.modes import check_agent_command
from core.store import Db

_ORDER = re.compile(r"(next|up|remove)\s+#?(\d{1,6})\.?", re.IGNORECASE)
_LEADING_COMMAND = re.compile(r"\s*[!！](steer|aside)\b[.:,]?\s*", re.IGNORECASE)
_SIGN_IN = ("login", "logout")


async def show_queue(call: Call) -> None:
    """List the messages that wait; send one next, move it up or remove it."""
    conversation_id = call.conversation.id
    if call.text:
        if not (order := _ORDER.fullmatch(call.text)):
            raise Refusal("That is not a change to the queue.", fix="Try `!queue next 2`.")
        verb, number = order[1].lower(), int(order[2])

        def change(db: Db) -> None:
            waiting = queueing.waiting_messages(db, conversation_id)
            if not 1 <= number <= len(waiting):
                raise Refusal(f"There is no number {number} in the queue.", fix="Try `!queue`.")
            _change(db, call.person, verb, waiting[number - 1].id)

        await call.incoming.commit(change)
    await call.whisper(await call.app.store.run(queue_card, conversation_id))


def _change(db: Db, person: Person, verb: str, turn_id: int) -> None:
    turn = queueing.get_waiting(db, turn_id)
    owner = get_conversation(db, turn.conversation_id).owner
    if person.id not in (turn.author, owner) and not person.is_admin:
        raise Refusal("Only its author, the conversation's owner and admins can change that.")
    if verb == "remove":
        queueing.reword(db, turn.id, None)
    elif verb == "up":
        queueing.move_up(db, turn)
    else:
        queueing.move_to(db, turn, 0)


async def press_queue(press: Press) -> Reply:
    store, (verb, turn_id, *listed) = press.app.store, press.args
    turn = await store.run(queueing.get_waiting, turn_id)
    await press.conversation(turn.conversation_id)
    if verb == "edit":
        return await _edit(press, turn)
    await store.run(_change, press.person, verb, turn.id)
    if verb == "remove" and not listed:
        return None
    card = await store.run(queue_card, turn.conversation_id)
    return Replace(card) if listed else card


async def _edit(press: Press, turn: Turn) -> Reply:
    if press.person.id != turn.author:
        raise Refusal(f"Only {turn.author_name} can edit that, since it goes under their name.")
    if press.click.values is None:
        return rewording_form("Edit the message", press.click.action, "Message", turn.text)
    if not _keeps_its_command(turn, text := press.text("text")):
        raise Refusal("An edit cannot change the command.", fix="Remove it, and send the other.")
    await press.app.store.run(queueing.reword, turn.id, text)
    return None


def _keeps_its_command(turn: Turn, text: str) -> bool:
    """That the agent has the command was checked when it was queued."""
    return not AGENT_COMMAND.get(turn) or text.split()[:1] == turn.text.split()[:1]


async def follow_revision(app: App, revision: Revision) -> None:
    text = revision.text and revision.text.strip()
    if text and (command := _LEADING_COMMAND.match(text)):
        text = text[command.end() :] if command[1].lower() == "steer" else None
    if text and len(text) > app.config.limits.message_chars:
        return

    def revise(db: Db) -> None:
        key = message_key(revision.place, revision.message_id)
        for turn_id in queueing.turns_queued_by(db, key):
            turn = queueing.get_waiting(db, turn_id)
            if AGENT_COMMAND.get(turn):
                typed = (text or "").removeprefix("!")
                queueing.reword(db, turn_id, typed if _keeps_its_command(turn, typed) else None)
            elif text != "":  # A message of files alone has no text.
                queueing.reword(db, turn_id, text)

    await app.store.run(revise)


async def steer(call: Call) -> None:
    """Put a message into the running turn, or at the front of the queue if the agent cannot."""
    if not call.text:
        raise Refusal("There is nothing to steer with.", fix="Try `!steer use the new API`.")
    conversation_id, name = call.conversation.id, call.person.name
    agent = call.app.engine.live_agent(conversation_id)
    turn_id = agent.turn_id if agent else None
    # Files are gathered when a turn starts, so a message that has some needs its own.
    plain = not call.message.attachments and not call.message.quotes
    steered = False
    if agent and turn_id and plain and agent.session.can_steer:
        # First, since the agent may ask permission before it confirms that it has the words.
        await call.app.store.run(add_askers, turn_id, [call.person.id])
        steered = await agent.session.steer(f"From {name}:\n{call.text}")
    if steered:

        def record(db: Db) -> None:
            writer = TranscriptWriter(db, conversation_id, turn_id)
            writer.add_text("notice", f"{name} steered the turn: {call.text}\n")
            writer.finish()

        await call.incoming.commit(record)
    else:
        prompt = prompt_from(call, call.text)
        await call.incoming.commit(queue_prompt, call.app.config, conversation_id, prompt, True)


async def agent_command(call: Call) -> None:
    """Run one of the agent's own slash commands, or list them."""
    conversation = call.conversation
    # Gemini also lists each subcommand, as in `memory show`.
    names = (each.partition(" ")[0] for each in AGENT_COMMANDS.get(conversation, []))
    offered = [each for each in dict.fromkeys(names) if each not in _SIGN_IN]
    typed, _, rest = re.sub(r"\s", " ", call.text, count=1).partition(" ")
    name = next((each for each in offered if each.casefold() == typed.casefold()), None)
    listed = ", ".join(f"`!/{each}`" for each in offered)
    known = f"The agent has {listed}." if offered else "The agent has named no slash commands."
    if not typed:
        await call.say(known)
    elif name is None:
        raise Refusal(f"`!/{typed}` cannot be run here.", fix=known)
    elif name in ("model", "effort"):
        raise Refusal(f"`!/{name}` would not outlast a reload.", fix=f"Use `!{name}`.")
    else:
        prompt = prompt_from(call, f"/{name} {rest}".strip())
        check_agent_command(call.person, prompt.text)
        prompt = replace(prompt, extras=AGENT_COMMAND.entry(True))
        await call.incoming.commit(queue_prompt, call.app.config, conversation.id, prompt)


FEATURE = Feature(
    "In a thread",
    commands=(
        Command("queue", show_queue, "[next|up|remove NUMBER]"),
        Command("steer", steer, "TEXT"),
        Command("/", agent_command, "NAME"),
    ),
    handlers=(Handler("queue", press_queue),),
    cards={"queued": queued_card},
    on_revision=follow_revision,
)
