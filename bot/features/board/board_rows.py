"""What can be done with a row of the board."""

import time
from dataclasses import replace

from bot.features.board.cards import BACK, request_row_card, row_card
from bot.features.board.views import back_to_board, fetch_extras
from bot.features.changes.release import press_release
from bot.framework.calls import Press
from bot.framework.feature import Feature, Handler
from core.access.people import require_role
from core.access.rights import require_decider
from core.board.controls import then_board
from core.board.marks import mark_read, mark_unread
from core.board.rows import TAGS, find_row, set_on_row
from core.conversations.records import Conversation, no_such_conversation
from core.delivery.cards import Action, Button, Card, Note
from core.delivery.events import Replace, Reply
from core.delivery.forms import Form, FormErrors, FormField

_TITLE_CHARS = 100
_TOLD_IN_THREAD = {
    "restart_agent": "The agent was restarted.",
    "end_agent": "The agent was ended.",
    "diagnostics": "The diagnostics are in its thread.",
}
"""What these do shows nowhere on the board."""


async def _managed(press: Press, verb: str) -> Conversation:
    conversation = await press.conversation(press.args[0])
    require_decider(press.app.config, press.person, conversation, f"{verb} it")
    return conversation


async def press_row(press: Press) -> Reply:
    app, place = press.app, press.click.place
    conversation = await press.conversation(press.args[0])
    if (row := await app.store.run(find_row, press.person.id, conversation.id)) is None:
        raise no_such_conversation(conversation.id)
    card = row_card(row, await fetch_extras(app, [row], place), back=bool(place))
    # A home page stays where it is, and the card opens over it.
    return Replace(card) if place else card


async def press_do(press: Press) -> Reply:
    """Presses another feature's button. The board itself shows that an answer was taken."""
    name, *args = press.args
    handler = press.app.registry.handlers[name]
    require_role(press.person, handler.role)
    click = replace(press.click, action=Action(name, tuple(args)))
    reply = await handler.run(replace(press, click=click))
    if isinstance(reply, Card) and name == "show_request":
        return replace(reply, buttons=then_board(reply.buttons), menu=then_board(reply.menu))
    if name in _TOLD_IN_THREAD and (reply is None or name == "diagnostics"):
        return await _point_to_thread(press, args[0], _TOLD_IN_THREAD[name])
    if reply is None or (isinstance(reply, Card) and name == "answer"):
        return await back_to_board(press)
    if isinstance(reply, Card) and name == "pin" and press.click.place:
        return Replace(replace(reply, buttons=(BACK,)))
    return reply


async def _point_to_thread(press: Press, conversation_id: str, words: str) -> Card:
    conversation = await press.conversation(conversation_id)
    thread = conversation.console if press.click.in_console else conversation.place
    link = Button("Open the thread", url=press.app.directory.link_to(thread))
    return Card(conversation.title, (Note(words),), (link,))


async def press_mark(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    mark = mark_read if press.args[1] == "read" else mark_unread
    await press.app.store.run(mark, press.person.id, conversation.id, time.time())
    return await back_to_board(press)


async def press_tag(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    tag = press.args[1] if press.args[1] in TAGS else ""
    await press.app.store.run(set_on_row, conversation.id, tag=tag)
    return await back_to_board(press)


async def press_archive(press: Press) -> Reply:
    conversation = await _managed(press, "archive")
    await press.app.store.run(set_on_row, conversation.id, archived=press.args[1] == "yes")
    return await back_to_board(press)


async def press_archive_and_release(press: Press) -> Reply:
    """Confirms as any release does, and archives only once the worktree has gone."""
    conversation = await _managed(press, "archive")
    reply = await press_release(press)
    card = reply.card if isinstance(reply, Replace) else reply
    assert isinstance(card, Card)
    if (await press.conversation(conversation.id)).worktree == "released":
        await press.app.store.run(set_on_row, conversation.id, archived=True)
    buttons = tuple(
        replace(each, action=replace(each.action, name=press.click.action.name))
        if each.action and each.action.name == "release"
        else each
        for each in card.buttons
    )
    card = replace(card, buttons=buttons)
    return Replace(card) if isinstance(reply, Replace) else card


async def press_rename(press: Press) -> Reply:
    conversation = await _managed(press, "rename")
    field = FormField("title", "Title", required=True, default=conversation.title)
    form = Form("Rename", press.click.action, (field,), submit="Rename")
    if press.click.values is None:
        return form
    title = " ".join(press.text("title").split())
    if not 0 < len(title) <= _TITLE_CHARS:
        return FormErrors(form, {"title": f"A title has 1 to {_TITLE_CHARS} characters."})
    await press.app.store.run(set_on_row, conversation.id, title=title, title_fixed=True)
    return await back_to_board(press)


FEATURE = Feature(
    handlers=(
        Handler("board_row", press_row),
        Handler("board_do", press_do),
        Handler("board_mark", press_mark),
        Handler("board_tag", press_tag),
        Handler("board_archive", press_archive),
        Handler("board_release", press_archive_and_release),
        Handler("board_rename", press_rename),
    ),
    cards={"request_row": request_row_card},
)
