"""Showing the board, and choosing what it shows."""

import time
from dataclasses import replace
from typing import Any

from bot.features.board.views import (
    back_to_board,
    fetch_board,
    fetch_lens,
    fetch_offset_before,
    fetch_posted,
    start,
)
from bot.framework.app import App
from bot.framework.calls import Call, Press, say_in
from bot.framework.feature import Command, Feature, Handler, Scope
from core.access.people import OPERATOR
from core.board.choices import OPTIONS, WIDEST, Choices, choose, get_choices
from core.board.marks import mark_all_read
from core.board.page import read_page
from core.board.posted import PostedBoard, add_posted_board, posted_boards, remove_posted_board
from core.board.rows import BoardRow
from core.board.search import SEARCH_CHARS, clean_search
from core.delivery.cards import Card
from core.delivery.events import Reply
from core.delivery.forms import Form, FormErrors, FormField
from core.delivery.notices import note_card, replace_notice
from core.delivery.places import Place
from core.delivery.showings import CardKey
from core.errors import Refusal
from core.store import Db

_MOST_POSTED = 20
_WORDS = {
    "mine": {"whose": "mine", "only": "any"},
    "all": {"whose": "everyone", "span": "all", "only": "any"},
}


async def board(call: Call) -> None:
    """Show your board, or search it. `here` posts one that keeps itself current; `off` ends it."""
    word = call.text.casefold().rstrip(".!")
    if word in ("here", "off"):
        await _post(call, end=word == "off")
        return
    changes = (
        {"search": "", **_WORDS[word]} if word in _WORDS else {"search": clean_search(call.text)}
    )
    await call.incoming.commit(choose, call.person.id, **changes)
    await call.whisper(await fetch_board(call.app, call.person, call.place))


async def _post(call: Call, *, end: bool) -> None:
    place, person_id = call.place, call.person.id if call.message.direct else None
    if place.platform not in call.app.outboxes:
        raise Refusal("The console's home page is a board that keeps itself current.")
    if place.thread == call.message.id:
        place = Place(place.platform, place.channel)
    card = None if end else await fetch_posted(call.app, place, person_id)
    if not await call.incoming.commit(_replace_posted, place, person_id, card) and end:
        raise Refusal("No board is being kept current here.", fix="`!board here` posts one.")


def _replace_posted(db: Db, place: Place, person_id: str | None, card: Card | None) -> bool:
    old = remove_posted_board(db, place)
    if old:
        why = "This board has moved further down." if card else "This board was ended."
        replace_notice(db, CardKey("notice", old), note_card(why))
    if card:
        key = say_in(db, place, card)
        add_posted_board(db, PostedBoard(place, person_id, int(key.id)))
        # Their messages may be long deleted, so the oldest give way.
        for board in posted_boards(db)[:-_MOST_POSTED]:
            _replace_posted(db, board.place, None, None)
    return bool(old)


async def _choose(press: Press, **changes: Any) -> Reply:
    await press.app.store.run(choose, press.person.id, **changes)
    return await back_to_board(press)


async def press_choose(press: Press) -> Reply:
    name, value = press.args
    if value not in OPTIONS.get(name, ()) and (name, value) != ("search", ""):
        raise Refusal("That is not one of the board's choices.", fix="Open the board again.")
    return await _choose(press, **{name: value})


async def press_show_all(press: Press) -> Reply:
    return await _choose(press, search="", **WIDEST)


async def press_page(press: Press) -> Reply:
    offset = int(press.args[0])
    if "back" in press.args:
        offset = await fetch_offset_before(press.app, press.person, press.click.place, offset)
    return await _choose(press, offset=offset)


async def press_search(press: Press) -> Reply:
    last = (await press.app.store.run(get_choices, press.person.id)).search
    hint = f'Words, or "a phrase", of up to {SEARCH_CHARS} characters.'
    field = FormField("words", "Search for", default=last, hint=hint)
    form = Form("Search the board", press.click.action, (field,), submit="Search")
    if press.click.values is None:
        return form
    try:
        return await _choose(press, search=clean_search(press.text("words")))
    except Refusal as refusal:
        return FormErrors(form, {"words": str(refusal)})


async def press_read_all(press: Press) -> Reply:
    await press.app.store.run(mark_all_read, press.person.id, time.time())
    return await back_to_board(press)


async def control_board(app: App, args: dict[str, Any]) -> dict[str, Any]:
    """A script gets what it asks for, whatever the operator last chose in the console."""
    choices = Choices(**args["choices"] | {"search": clean_search(args["search"])})
    lens = await fetch_lens(app, await app.directory.fetch_person(OPERATOR))
    page = await app.store.run(read_page, replace(lens, choices=choices), args["limit"])
    past_the_end = page.offset != choices.offset
    return {
        "running": page.running,
        "needs_answer": page.waiting,
        "total": page.listed,
        "hidden": page.hidden,
        "conversations": [
            {"group": section.group.name, **_as_json(app, row)}
            for section in page.sections * (not past_the_end)
            for row in section.rows
        ],
    }


def _as_json(app: App, row: BoardRow) -> dict[str, Any]:
    conversation = row.conversation
    plain = ("id", "status", "owner", "owner_name", "agent", "repo", "created_at", "updated_at")
    own = ("mark", "tag", "archived", "pinned", "background", "checkout", "branch", "snippet")
    return {
        **{name: getattr(conversation, name) for name in plain},
        **{name: getattr(row, name) for name in own},
        "title": app.mask.text(conversation.title),
        "status_label": row.status,
        "folder": str(conversation.folder),
        "added": row.churn[0],
        "removed": row.churn[1],
        "request": row.request
        and {"id": row.request.id, "title": app.mask.text(row.request.title)},
    }


FEATURE = Feature(
    "Anywhere",
    commands=(
        Command(
            "board", board, "[WORDS | mine | all | here | off]", scope=Scope.ANYWHERE, bare=True
        ),
    ),
    handlers=(
        Handler("board", back_to_board),
        Handler("board_choose", press_choose),
        Handler("board_show_all", press_show_all),
        Handler("board_page", press_page),
        Handler("board_search", press_search),
        Handler("board_read_all", press_read_all),
    ),
    controls={"board": control_board},
    home=fetch_board,
    start=start,
)
