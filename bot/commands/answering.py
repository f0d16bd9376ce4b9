"""Answering requests."""

import time

from bot.calls import Press
from bot.cards.requests import request_card
from bot.feature import Feature, Handler
from core.access.people import Person
from core.config import Config
from core.delivery.events import Reply
from core.errors import Refusal
from core.requests.answerers import check_may_answer, too_late
from core.requests.approvals import action_of, choices_for
from core.requests.rows import Answer, get_request, settle_request
from core.store import Db


def answer_request(db: Db, config: Config, person: Person, request_id: str, choice_id: str) -> None:
    request = get_request(db, request_id)
    if request is None:
        raise Refusal("That request's conversation has been deleted.")
    check_may_answer(db, config, request, person)
    choice = next(c for c in choices_for(request.body["options"]) if c.id == choice_id)
    answer = Answer(person.id, person.name, choice.id, choice.label)
    if not settle_request(db, request, answer, action_of(request).summary, time.time()):
        raise too_late(request)


async def press_answer(press: Press) -> Reply:
    await press.app.store.run(answer_request, press.app.config, press.person, *press.args)
    return None


FEATURE = Feature(handlers=(Handler("answer", press_answer),), cards={"request": request_card})
