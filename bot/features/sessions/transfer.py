"""Taking a conversation to another thread, to a terminal or to another person."""

import shlex
import time
from urllib.parse import quote

from bot.framework.calls import Call, say_in
from bot.framework.feature import Command, Feature, Scope
from bot.start.beside import holds_one_conversation
from core.access.people import Person, accounts_of
from core.board.taken_up import note_taken_up
from core.conversations.records import Conversation, update_conversation
from core.conversations.transcript import close_reply, said_in_turn
from core.conversations.turns import last_turn, running_turn
from core.delivery.cards import Block, Card, Code, Markdown, Note, Text
from core.delivery.notices import note_card, tell_conversation
from core.delivery.places import Place
from core.delivery.showings import CardKey, Priority, show
from core.delivery.threads import bind_thread, threads_of
from core.engine.session_files import carry_to_terminal
from core.errors import Refusal
from core.requests.rows import requests_in_state
from core.store import Db
from core.workspaces.git_access import git_access

_MOST_THREADS = 10
_LAST_WORDS = 1500


async def continue_here(call: Call) -> None:
    """Take up a conversation in this thread. It goes on in its other threads too."""
    if not call.text:
        raise Refusal("Which conversation?", fix="Try `!continue ID`; the id is on its header.")
    app, place = call.app, call.place
    conversation = await app.fetch_conversation(call.person, call.text.rstrip("."))
    if call.here and (place.thread or call.here.id == conversation.id):
        raise Refusal(
            f"This thread already holds conversation `{call.here.id}`.",
            fix="Send `!continue` as a new message that mentions the bot.",
        )
    if not place.thread and not await holds_one_conversation(app, place):
        opener = note_card(f"{call.person.name} continues `{conversation.id}` here.")
        place = await app.open_thread(place, opener, call.key)
    await call.incoming.commit(take_up, conversation, place, call.person)


def take_up(db: Db, conversation: Conversation, place: Place, person: Person) -> None:
    if len(threads_of(db, conversation.id)) >= _MOST_THREADS:
        raise Refusal(
            f"That conversation is in {_MOST_THREADS} threads, which is the limit.",
            fix="Go on in one of those.",
        )
    close_reply(db, conversation.id)
    told = f"{person.name} took this up in another thread ({place.platform}). Both show it."
    tell_conversation(db, conversation.id, note_card(told))
    bind_thread(db, place, conversation.id, time.time())
    show(db, CardKey("header", conversation.id), place, conversation_id=conversation.id)
    if place != conversation.place:
        note_taken_up(db, place, conversation.id, person)
        say_in(db, place, note_card("Those who can read where this began see what is said here."))
    turn = last_turn(db, conversation.id)
    if turn and (said := said_in_turn(db, turn.id)):
        end = said if len(said) <= _LAST_WORDS else f"…{said[-_LAST_WORDS:]}"
        say_in(db, place, Card(blocks=(Note("The agent last said:"), Markdown(end))))
    for request in requests_in_state(db, conversation.id, "open"):
        show(db, request.key, place, Priority.REQUEST, conversation.id)


async def handoff(call: Call) -> None:
    """Release the agent, and show how to carry on in an editor or a terminal."""
    app, conversation = call.app, call.conversation
    _require_owner(call)
    if await app.store.run(running_turn, conversation.id):
        raise Refusal("A turn is running.", fix="Let it end or `!stop` it, then hand off.")
    if not conversation.folder.is_dir():
        raise Refusal("There is no worktree now.", fix="Send the agent a message to get it back.")
    await app.engine.end_agent(conversation.id)
    async with git_access(app.engine.services, conversation):
        folder = conversation.workspace(app.config).cwd
    line = f"cd {shlex.quote(str(folder))}"
    if resume := await carry_to_terminal(app.engine.services, conversation):
        line += f" && {resume}"
    blocks: list[Block] = [
        Text(f"The agent is released. Its folder is `{folder}`."),
        Text(f"In an editor: `vscode://file{quote(str(folder))}`"),
        Code(line, "sh"),
        Note("A message here brings the agent back, so leave the terminal first."),
    ]
    if not resume:
        blocks.append(Note("Its session cannot be resumed there. `!export` gives the transcript."))
    if conversation.isolation != "host":
        blocks.append(Note("A terminal is not isolated, and the agent wrote that folder's files."))
    await call.say(Card("Handed off", tuple(blocks)))


async def hand_over(call: Call) -> None:
    """Make another member the owner, who answers its requests."""
    app, conversation = call.app, call.conversation
    _require_owner(call)
    if len(call.message.mentions) != 1:
        raise Refusal("Name one person.", fix="Mention them, as in `!owner @name`.")
    heir = await app.directory.fetch_person(call.message.mentions[0])
    if not heir.role:
        raise Refusal(
            f"{heir.name} has no access to this bot.",
            fix=f"An admin can add `{heir.account.key}` to `access.members`.",
        )
    if not await app.directory.fetch_can_read(heir, conversation.place):
        raise Refusal(f"{heir.name} cannot read where this began.", fix="Invite them there first.")

    def transfer(db: Db) -> None:
        update_conversation(
            db, conversation.id, Priority.STATUS, owner=heir.id, owner_name=heir.name
        )
        close_reply(db, conversation.id)
        told = Text(f"{call.person.name} handed this conversation to {heir.name}.")
        notify = tuple(accounts_of(app.config, heir.id))
        tell_conversation(db, conversation.id, Card(blocks=(told,), notify=notify))

    await call.incoming.commit(transfer)


def _require_owner(call: Call) -> None:
    if call.person.id != call.conversation.owner and not call.person.is_admin:
        raise Refusal(f"That is for its owner, {call.conversation.owner_name}, and for admins.")


FEATURE = Feature(
    "In a thread",
    commands=(
        Command("continue", continue_here, "ID", scope=Scope.ANYWHERE),
        Command("handoff", handoff),
        Command("owner", hand_over, "@PERSON"),
    ),
)
