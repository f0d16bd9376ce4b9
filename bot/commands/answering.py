"""Answering requests: by a click, a form, a typed reply or the command line."""

import logging
import time
from dataclasses import replace
from typing import Any

from bot.app import App
from bot.calls import Call, Press
from bot.cards.requests import FROM_A_LIST, answer_form, request_card
from bot.feature import Feature, Handler
from core.access.people import OPERATOR, Account, identify
from core.conversations.records import get_conversation
from core.delivery.events import Reply
from core.delivery.forms import FormErrors
from core.delivery.notices import note_card, refusal_card
from core.delivery.outbox import UNDELIVERED
from core.delivery.plain import card_text
from core.delivery.showings import Priority, Showing, show
from core.delivery.surface import DeliveryError
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.requests.answerers import whom_to_notify
from core.requests.answers import (
    NOTE,
    InvalidAnswer,
    answer_in_words,
    answer_request,
    check_choice,
    find_request,
)
from core.requests.choices import choices_for
from core.requests.rows import Request, get_request, open_requests, requests_in_state
from core.store import Db

log = logging.getLogger(__name__)


async def _fetch_request(press: Press) -> Request:
    store = press.app.store
    request = await store.run(find_request, press.args[0])
    # Its owner may be answering in a direct message because the channel has gone.
    if (await store.run(get_conversation, request.conversation_id)).owner != press.person.id:
        await press.conversation(request.conversation_id)
    return request


async def press_answer(press: Press) -> Reply:
    store, config, person = press.app.store, press.app.config, press.person
    request, (_, choice_id, *marks) = await _fetch_request(press), press.args
    choice = await store.run(check_choice, config, person, request, choice_id)
    if choice.needs and press.click.values is None:
        return answer_form(request, choice, *marks)
    try:
        answer = await store.run(
            answer_request, config, person, request.id, choice_id, press.values, time.time()
        )
    except InvalidAnswer as invalid:
        if not choice.needs:
            raise
        return FormErrors(answer_form(request, choice, *marks), invalid.errors)
    return note_card(f"You answered: {answer.label}.") if FROM_A_LIST in marks else None


async def press_show(press: Press) -> Reply:
    request = await _fetch_request(press)
    card = await press.app.store.run(request_card, press.app.config, str(request.id), FROM_A_LIST)
    return card and replace(card, notify=())


async def on_reply(call: Call) -> bool:
    """Words answer the oldest open question, or ask for changes to a plan."""
    app = call.app
    if call.conversation.status not in ("approval", "question") or not call.text:
        return False
    waiting = await app.store.run(requests_in_state, call.conversation.id, "open")
    request = next((each for each in waiting if each.kind in ("question", "plan")), None)
    if request is None:
        return False
    try:
        await call.incoming.commit(
            answer_in_words, app.config, call.person, request.id, call.text, time.time()
        )
    except InvalidAnswer:
        raise
    except Refusal as refusal:
        await call.whisper(refusal_card(Refusal(f"Your reply is queued. {refusal}")))
        return False
    if call.message.attachments:
        await call.whisper("An answer carries no files. Send them again in a message of their own.")
    return True


async def _send_directly(app: App, showing: Showing) -> None:
    """A thread would not take a request's card, so those who can answer get it themselves."""
    request = await app.store.run(get_request, showing.key.id)
    in_thread = await app.store.run(conversation_at, showing.place)
    if request is None or request.state != "open" or not in_thread:
        return
    conversation = await app.store.run(get_conversation, request.conversation_id)
    for key in await app.store.run(whom_to_notify, app.config, request):
        name, _, account_id = key.partition(":")
        if name not in app.outboxes or ":" in account_id:
            continue
        person = await app.directory.fetch_person(Account(name, account_id))
        is_owner = person.id == conversation.owner
        if is_owner or await app.directory.fetch_can_read(person, conversation.place):
            try:
                place = await app.directory.platforms[name].fetch_direct_place(account_id)
            except DeliveryError as error:
                log.warning("Could not reach %s about request %s: %r", key, request.id, error)
                continue
            if place != showing.place:
                await app.store.run(show, request.key, place, Priority.REQUEST, conversation.id)


async def start(app: App) -> None:
    def undelivered(showing: Showing) -> None:
        if showing.key.kind == "request":
            app.tasks.spawn(_send_directly(app, showing))

    app.store.listen(UNDELIVERED, undelivered)


async def list_requests(app: App, args: dict[str, Any]) -> list[dict[str, Any]]:
    def describe(db: Db, request: Request) -> dict[str, Any]:
        card = app.draw(db, request.key)
        assert card
        return {
            "id": request.id,
            "conversation": request.conversation_id,
            "kind": request.kind,
            "title": app.mask.text(request.title),
            "text": card_text(card),
            "answers": {choice.id: choice.label for choice in choices_for(request)},
            "created_at": request.created_at,
        }

    def gather(db: Db) -> list[dict[str, Any]]:
        requests = _named(db, args["request"]) if args["request"] else open_requests(db)
        return [describe(db, request) for request in requests]

    return await app.store.run(gather)


def _named(db: Db, name: str) -> list[Request]:
    """A conversation's open requests, or the one with this number."""
    name = name.strip("#` ").lower()
    return requests_in_state(db, name, "open") or [find_request(db, name)]


async def answer_as_operator(app: App, args: dict[str, Any]) -> str:
    config, person = app.config, identify(app.config, OPERATOR)
    wanted = (args["choice"] or "").strip().casefold()

    def answer(db: Db) -> str:
        request, *others = _named(db, args["request"])
        if others:
            numbers = ", ".join(str(each.id) for each in (request, *others))
            raise Refusal("Several requests are open there.", fix=f"Name one of {numbers}.")
        if not wanted:
            return answer_in_words(db, config, person, request.id, args["text"], time.time()).label
        choices = choices_for(request)
        names = {"allow": choices[0]} if request.kind == "approval" and choices[0].agrees else {}
        names |= {"reject": next(each for each in choices if not each.agrees)}
        names = {each.id: each for each in choices if not each.id.isdecimal()} | names
        names |= {each.label.casefold(): each for each in choices}
        if not (choice := names.get(wanted)) or (args["text"] and choice.needs != "note"):
            listed = ", ".join(f'"{each.label}"' for each in choices)
            raise Refusal(
                f"Its answers are {listed}.",
                fix="Name one; `--text` goes alone, or with an answer that takes a note.",
            )
        typed = {NOTE: args["text"] or ""}
        return answer_request(db, config, person, request.id, choice.id, typed, time.time()).label

    return await app.store.run(answer)


FEATURE = Feature(
    handlers=(Handler("answer", press_answer), Handler("show_request", press_show)),
    cards={"request": request_card},
    controls={"requests": list_requests, "answer": answer_as_operator},
    on_reply=on_reply,
    start=start,
)
