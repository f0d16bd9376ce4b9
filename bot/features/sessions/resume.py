"""`!resume`: finding a past conversation, or a session that an agent saved, and going on."""

import asyncio
import secrets
import time
from pathlib import Path

from bot.features.sessions.transfer import take_up
from bot.framework.app import App
from bot.framework.calls import Call, Press, Task
from bot.framework.channels import check_channel
from bot.framework.feature import Command, Feature, Handler, Scope
from bot.framework.words import duration
from bot.start.beside import holds_one_conversation
from bot.start.resolve import resolve_start
from bot.start.work import Start, start_work
from core.access.people import Role
from core.agents.catalog import DEMO
from core.board.choices import Choices
from core.board.page import Lens, read_page
from core.board.search import clean_search
from core.board.visibility import fetch_audiences
from core.conversations.creating import title_from
from core.conversations.pins import can_be_warmed
from core.conversations.records import STATUS_LABELS, Conversation, set_session
from core.conversations.start_keys import Started
from core.delivery.cards import Block, Button, Card, Note, Row, Text, act
from core.delivery.events import Reply
from core.delivery.notices import note_card, tell_conversation
from core.delivery.places import CONSOLE, Place
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.installs.saved_sessions import (
    SavedSession,
    fetch_saved_sessions,
    get_offered_session,
    holder_of,
    offer_session,
)
from core.processes.homes import carry_session, private_home
from core.store import Db

_LISTED = 8


async def resume(call: Call) -> None:
    """Search past conversations to go on with. Admins also get the agents' own sessions."""
    app, words = call.app, clean_search(call.text)
    await call.incoming.commit(lambda db: None)
    audiences = await fetch_audiences(app.store, app.directory, call.person)
    choices = Choices(group="time", span="all", archived="shown", search=words)
    page = await app.store.run(read_page, Lens(audiences, choices), _LISTED)
    blocks: list[Block] = [
        _row(app, row.conversation, call.place, row.snippet) for row in page.rows
    ]
    if page.listed > _LISTED:
        blocks.append(Note(f"And {page.listed - _LISTED:,} more. `!resume WORDS` narrows it."))
    nothing = Text("None matches." if words else "There are none yet.")
    await call.whisper(Card("Past conversations", tuple(blocks) or (nothing,)))
    if call.person.is_admin and (saved := await _saved_blocks(app, words, call.place)):
        await call.whisper(Card("The agents' own sessions", tuple(saved)))


def _button(handler: str, which: object, place: Place) -> Button:
    """It names the place, since a private list may have been sent as a direct message."""
    return Button("Resume", act(handler, which, *vars(place).values()))


def _is_live(app: App, conversation: Conversation) -> bool:
    busy = conversation.status in ("running", "approval", "question")
    return busy or conversation.id in app.engine.runners


def _row(
    app: App, conversation: Conversation, place: Place | None = None, snippet: str = ""
) -> Row:
    live = _is_live(app, conversation)
    facts = [f"`{conversation.id}`", conversation.agent, conversation.repo]
    facts += [
        STATUS_LABELS[conversation.status],
        f"{duration(time.time() - conversation.updated_at)} ago",
    ]
    detail = " · ".join([*facts, *(["live in its own thread"] if live else [])])
    buttons = (_button("resume", conversation.id, place),) if place and not live else ()
    link = app.directory.link_to(conversation.place)
    return Row(conversation.title, f"{detail}\n{snippet}".strip(), buttons, url=link)


async def _saved_blocks(app: App, words: str, place: Place) -> list[Block]:
    found: list[SavedSession] = []
    faults: list[Block] = []
    for name in app.catalog.names():  # One at a time: each takes hundreds of megabytes.
        try:
            found += await fetch_saved_sessions(app.engine.services, name) if name != DEMO else []
        except Refusal as refusal:
            faults.append(Note(f"`{name}` was not searched. {refusal.reason}"))
    terms = [term.strip('"“”') for term in words.casefold().split()]
    found = [each for each in found if all(term in each.title.casefold() for term in terms)]
    found.sort(key=lambda each: each.updated, reverse=True)

    def row(db: Db, saved: SavedSession) -> Row:
        if holder := holder_of(db, saved):
            detail, buttons = f"It is conversation `{holder}` now.", []
        else:
            detail = " · ".join(filter(None, [saved.agent, saved.repo, saved.updated[:10]]))
            buttons = [_button("resume_saved", offer_session(db, saved), place)]
        return Row(title_from(app.mask.text(saved.title)), detail, tuple(buttons))

    rows = [await app.store.run(row, saved) for saved in found[:_LISTED]]
    more = [Note(f"And {len(found) - _LISTED:,} more.")] if len(found) > _LISTED else []
    return [*rows, *more, *faults]


async def _free_place(press: Press, title: str) -> Place:
    """Where the list was asked for, or a new thread beside it."""
    app, place = press.app, Place(*press.args[1:4])
    if not await app.directory.fetch_can_read(press.person, place):
        raise Refusal(
            "You cannot read the place where this was asked.", fix="Send `!resume` again."
        )
    await check_channel(app, place)
    is_free = place.thread and not await app.store.run(conversation_at, place)
    if is_free or await holds_one_conversation(app, place):
        return place
    return await app.open_thread(place, note_card(f"{press.person.name} resumes: {title}"))


def _pointer(app: App, conversation: Conversation) -> Card:
    return Card("That is live already, so it was not started again", (_row(app, conversation),))


async def press_resume(press: Press) -> Reply:
    app = press.app
    conversation = await app.fetch_conversation(press.person, press.args[0])
    if _is_live(app, conversation):
        return _pointer(app, conversation)
    place = await _free_place(press, conversation.title)
    await app.store.run(take_up, conversation, place, press.person)
    if can_be_warmed(conversation):
        app.engine.warm(conversation.id)
    return None


async def press_resume_saved(press: Press) -> Reply:
    """It goes on in the folder where it began, which is the only one that every agent accepts."""
    app, person = press.app, press.person
    if not (saved := await app.store.run(get_offered_session, press.args[0])):
        raise Refusal("That session is no longer on offer.", fix="Send `!resume` again.")
    if holder := await app.store.run(holder_of, saved):
        conversation = await app.fetch_conversation(person, holder)
        return Card("That session is a conversation already", (_row(app, conversation),))
    options = {"agent": saved.agent, "repo": saved.repo, "project": saved.project or "."}
    # Not the channel's settings: a base branch there would force a worktree.
    nowhere = Place(CONSOLE, "")
    spec = await resolve_start(
        app, person, nowhere, options | {"worktree": "off"}, remembered=False
    )
    carried = None if spec.isolation == "host" else await _carry(app, saved)
    title = title_from(app.mask.text(saved.title))
    place = await _free_place(press, title)

    def attach(db: Db, started: Started) -> None:
        if holder_of(db, saved):
            raise Refusal("That session has just been resumed.")
        set_session(db, started.id, saved.session_id)
        text = "The agent has this session's history. Close it in your terminal, and reply here."
        tell_conversation(db, started.id, note_card(text))
        if carried:
            carried.rename(private_home(app.config, started.id))

    start = Start(
        person, place, Task(""), on_created=attach, new_thread=False, title=title, spec=spec
    )
    (started,) = await start_work(app, start)
    app.engine.warm(started.id)
    return None


async def _carry(app: App, saved: SavedSession) -> Path:
    """A HOME for an isolated agent, holding a copy of that one session."""
    agent = app.catalog.get(saved.agent)
    home = private_home(app.config, f"resuming-{secrets.token_hex(4)}")
    state = (*agent.profile.state, *agent.settings.state)
    own = Path(agent.settings.env.get("HOME") or Path.home())
    if await asyncio.to_thread(carry_session, state, saved.session_id, own, home):
        return home
    raise Refusal(
        f"{agent.label} does not keep that session in a file of its own, so it cannot be brought"
        " into isolation without all the others.",
        fix="Resume it in a terminal, or start a new conversation.",
    )


FEATURE = Feature(
    "Agents",
    commands=(Command("resume", resume, "[WORDS]", scope=Scope.ANYWHERE),),
    handlers=(
        Handler("resume", press_resume),
        Handler("resume_saved", press_resume_saved, Role.ADMIN),
    ),
)
