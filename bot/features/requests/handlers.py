"""Answering requests: by a click, a form or a typed reply."""

import time
from dataclasses import replace
from functools import partial

from bot.features.requests.cards import FROM_A_LIST, answer_form, request_card
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.feature import Feature, Handler
from bot.framework.scheduler import every
from core.access.people import Account
from core.conversations.notifying import whom_to_notify
from core.conversations.records import Conversation, get_conversation
from core.conversations.stopping import expire_requests
from core.delivery.cards import Card, Text
from core.delivery.directory import until_answered
from core.delivery.events import Reply
from core.delivery.forms import FormErrors
from core.delivery.notices import add_notice, note_card, refusal_card
from core.delivery.outbox import UNDELIVERED
from core.delivery.places import Place
from core.delivery.showings import Priority, Showing, is_shown, show
from core.delivery.surface import DeliveryError
from core.delivery.threads import conversation_at
from core.delivery.withholding import WITHHELD
from core.errors import Refusal
from core.requests.answers import (
    InvalidAnswer,
    answer_in_words,
    answer_request,
    check_choice,
    find_request,
)
from core.requests.rows import Request, get_request, requests_in_state
from core.store import Db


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
    """The card is shown away from its thread, so it names its conversation."""
    store, request = press.app.store, await _fetch_request(press)
    conversation = await store.run(get_conversation, request.conversation_id)
    card = await store.run(request_card, press.app.config, str(request.id), FROM_A_LIST)
    return card and replace(card, blocks=(_whose(conversation), *card.blocks), notify=())


def _whose(conversation: Conversation) -> Text:
    return Text(f"In “{conversation.title}” ({conversation.repo}, `{conversation.id}`)")


async def on_reply(call: Call) -> bool:
    """Words answer the oldest open question, or ask for changes to a plan."""
    app = call.app
    is_answer = call.text and call.message.may_answer
    if call.conversation.status not in ("approval", "question") or not is_answer:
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
        is_owner = person.role and person.id == conversation.owner
        if is_owner or await app.directory.fetch_can_read(person, conversation.place):
            try:
                place = await app.directory.platforms[name].fetch_direct_place(account_id)
            except DeliveryError as error:
                app.directory.note_failure(f"where to reach {key}", error)
                continue
            if place != showing.place:
                await app.store.run(_show_with_name, request, conversation, place)


def _show_with_name(db: Db, request: Request, conversation: Conversation, place: Place) -> None:
    if not is_shown(db, request.key, place):
        name = add_notice(db, Card(blocks=(_whose(conversation),)), conversation.id)
        show(db, name, place, Priority.REQUEST, conversation.id)
    show(db, request.key, place, Priority.REQUEST, conversation.id)


async def start(app: App) -> None:
    def undelivered(showing: Showing) -> None:
        if showing.key.kind == "request":
            app.tasks.spawn(until_answered(partial(_send_directly, app, showing)))

    app.store.listen(UNDELIVERED, undelivered)
    app.store.listen(WITHHELD, undelivered)
    if seconds := app.config.limits.request_seconds:
        every(app, min(seconds, 60), lambda: app.store.run(expire_requests, seconds, time.time()))


FEATURE = Feature(
    handlers=(Handler("answer", press_answer), Handler("show_request", press_show)),
    cards={"request": request_card},
    on_reply=on_reply,
    start=start,
)
